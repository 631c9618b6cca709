"""What a split is made from, and what is prepared from it."""

from typing import Literal, Self

from pydantic import Field, model_validator

from mcm.records import Name, Settings, StepConfig

ProtocolName = Literal["grouped", "paper", "given"]


class SplitSettings(Settings):
    """An entry of `splits` in params.yaml."""

    protocol: ProtocolName = "grouped"
    datasets: tuple[Name, ...] = Field(min_length=1)
    folds: int | None = Field(None, ge=2)  # grouped k-fold: k ...
    fold: int | None = Field(None, ge=0)  # ... and the part that this split tests on

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(set(self.datasets)) < len(self.datasets):
            raise ValueError("name each dataset once")
        if self.folds is None and self.fold is None:
            return self
        if self.protocol != "grouped":
            raise ValueError("`folds` and `fold` need `protocol: grouped`")
        if self.folds is None or self.fold is None or self.fold >= self.folds:
            raise ValueError("give both `folds` and `fold`, with `fold` from 0 to `folds` - 1")
        return self


class DatasetVersion(Settings):
    hash: str  # DVC's hash of the raw folder
    synthetic: bool = False
    known_as: str | None = None  # the public dataset that its content matches


class PrepareConfig(StepConfig):
    split: Name
    datasets: dict[Name, DatasetVersion]
    sizes: tuple[int, ...]
