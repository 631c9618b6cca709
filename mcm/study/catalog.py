"""The built-in variants and studies, which are data in the YAML files beside this one."""

from functools import cache
from importlib import resources
from typing import Any

from ruamel.yaml import YAML

from mcm.data.config import ProtocolName
from mcm.errors import UserError, nearest
from mcm.records import Name
from mcm.study.params import StudyGrid, Variant


class StudyTemplate(StudyGrid):
    about: str
    datasets: tuple[Name, ...] = ()  # where the study brings its own
    protocol: ProtocolName = "grouped"
    folds: int | None = None
    one_split: bool = False  # of all datasets together, rather than one of each


@cache
def _entries(kind: str) -> dict[str, Any]:
    return YAML(typ="safe").load(resources.files("mcm.study").joinpath(f"{kind}.yaml").read_bytes())


def builtin_variant_names() -> list[str]:
    return list(_entries("variants"))


def builtin_variant(name: str) -> Variant:
    if name not in _entries("variants"):
        raise UserError(f"There is no variant '{name}'. {nearest(name, _entries('variants'))}")
    return Variant.model_validate(_entries("variants")[name])


def builtin_study(name: str) -> StudyTemplate:
    if name not in _entries("studies"):
        raise UserError(f"There is no study '{name}'. {nearest(name, _entries('studies'))}")
    return StudyTemplate.model_validate(_entries("studies")[name])
