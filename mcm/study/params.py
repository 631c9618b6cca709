"""The shape of params.yaml."""

from typing import Any

from pydantic import Field, NonNegativeInt

from mcm.data.config import SplitSettings
from mcm.losses.config import LossConfig
from mcm.models.config import NetworkConfig
from mcm.records import Name, Settings
from mcm.study.analysis import Analysis
from mcm.training.config import Recipe


class Variant(Settings):
    network: NetworkConfig = NetworkConfig()
    loss: LossConfig = LossConfig()
    recipe: Recipe = Recipe()

    def overridden_by(self, other: "Variant") -> "Variant":
        """This variant, with the keys that were written out in `other`."""
        merged: dict[str, Any] = self.model_dump()
        for section, values in other.model_dump(exclude_unset=True).items():
            merged[section] |= values
        return Variant.model_validate(merged)


class DatasetEntry(Settings):
    synthetic: bool = False
    known_as: str | None = None  # kvasir_seg, cvc_clinicdb, cvc_colondb or etis_larib
    recipe: Recipe = Recipe()  # its row of Table 2


class StudyGrid(Settings):
    """What a study in the catalogue and the study in params.yaml have in common."""

    note: str = ""
    variants: tuple[Name, ...] = Field(min_length=1)
    seeds: tuple[NonNegativeInt, ...] = Field((0,), min_length=1)
    use_dataset_recipes: bool = False
    own_recipe: tuple[Name, ...] = ()  # variants that a dataset's recipe leaves alone
    settings: Variant = Variant()
    analysis: Analysis = Analysis()


class Study(StudyGrid):
    name: Name
    splits: tuple[Name, ...] = Field(min_length=1)


class Params(Settings):
    study: Study
    datasets: dict[Name, DatasetEntry] = {}
    splits: dict[Name, SplitSettings] = {}
    variants: dict[Name, Variant] = {}
