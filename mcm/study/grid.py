"""From params.yaml to the study's cells."""

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import product

from mcm.errors import UserError, nearest
from mcm.study.catalog import builtin_variant, builtin_variant_names
from mcm.study.cell import Cell
from mcm.study.params import Params, Variant

MAX_CELLS = 2000


def cells_of(params: Params) -> list[Cell]:
    """In the order of DVC's matrix. They still lack `source` and `weights`."""
    _check_names(params)
    study = params.study
    cells = []
    for split, variant in product(study.splits, study.variants):
        settings = _resolve(params, split, variant)
        _check_fit(variant, settings)
        cells += [Cell(split=split, variant=variant, seed=s, **dict(settings)) for s in study.seeds]
    return cells


def _resolve(params: Params, split: str, name: str) -> Variant:
    """The study overrides the dataset's recipe, which overrides the variant's."""
    variant = builtin_variant(name) if name in builtin_variant_names() else Variant()
    variant = variant.overridden_by(params.variants.get(name, Variant()))
    if params.study.use_dataset_recipes and name not in params.study.own_recipe:
        first, *others = (params.datasets[d].recipe for d in params.splits[split].datasets)
        if any(recipe != first for recipe in others):
            raise UserError(
                f"params.yaml: the datasets of split {split} have different recipes. "
                "Set study.use_dataset_recipes to false."
            )
        variant = variant.overridden_by(Variant(recipe=first))
    return variant.overridden_by(params.study.settings)


def _check_fit(name: str, variant: Variant) -> None:
    if (variant.network.architecture == "sfa") != (variant.loss.name == "sfa"):
        raise UserError(
            f"params.yaml: variant {name} pairs network.architecture "
            f"{variant.network.architecture} with loss.name {variant.loss.name}. "
            "The sfa network and the sfa loss only work together."
        )


def _check_names(params: Params) -> None:
    study = params.study
    axes = {"splits": study.splits, "variants": study.variants, "seeds": study.seeds}
    for axis, values in axes.items():
        [(value, times)] = Counter(values).most_common(1)
        if times > 1:
            raise UserError(f"params.yaml: study.{axis} lists {value} twice. Remove one.")
    if len(study.splits) * len(study.variants) * len(study.seeds) > MAX_CELLS:
        raise UserError(f"params.yaml: the study has over {MAX_CELLS} cells. Divide it.")
    _require("study.splits", study.splits, params.splits)
    variants = {*builtin_variant_names(), *params.variants}
    _require("study.variants", study.variants, variants)
    _require("study.own_recipe", study.own_recipe, variants)
    for split in study.splits:
        _require(f"splits.{split}.datasets", params.splits[split].datasets, params.datasets)
    study.analysis.check_names(study.variants)


def _require(key: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise UserError(
                f"params.yaml: {key} names '{name}', which is unknown there. {nearest(name, known)}"
            )
