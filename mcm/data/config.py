"""What a split is made from, and what is prepared from it."""

from typing import Literal

from pydantic import Field

from mcm.records import Name, Settings, StepConfig

ProtocolName = Literal["grouped", "paper", "given"]


class SplitSettings(Settings):
    """An entry of `splits` in params.yaml."""

    protocol: ProtocolName = "grouped"
    datasets: tuple[Name, ...] = Field(min_length=1)
    folds: int | None = Field(None, ge=2)  # grouped k-fold: k ...
    fold: int | None = Field(None, ge=0)  # ... and the part that this split tests on


class DatasetVersion(Settings):
    hash: str  # DVC's hash of the raw folder
    synthetic: bool = False
    known_as: str | None = None  # the public dataset that its content matches


class PrepareConfig(StepConfig):
    split: Name
    datasets: dict[Name, DatasetVersion]
    sizes: tuple[int, ...]
