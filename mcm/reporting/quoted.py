"""The paper's own figures, from quoted.yaml. They only ever fill columns labelled as quoted."""

from functools import cache
from pathlib import Path

from ruamel.yaml import YAML

from mcm.records import Settings

ByMethod = dict[str, tuple[float, ...]]


class QuotedScores(Settings):
    comparison: ByMethod = {}
    extended: ByMethod = {}
    wilcoxon: dict[str, ByMethod] = {}
    ablation: ByMethod = {}


class QuotedDataset(QuotedScores):
    title: str
    split: tuple[int, int, int]
    recipe: tuple[int, int, int, float]


class Paper(Settings):
    datasets: dict[str, QuotedDataset]  # by `known_as`
    methods: dict[str, str]  # each built-in variant's name in print
    channels: tuple[int, ...]
    components: dict[str, tuple[str, str]]


@cache
def paper() -> Paper:
    return Paper.model_validate(YAML(typ="safe").load(Path(__file__).with_suffix(".yaml")))
