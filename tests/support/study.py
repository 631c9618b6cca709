"""Tiny cells and studies that really run."""

from mcm.records import StepConfig
from mcm.runtime import Runtime
from mcm.steps import train
from mcm.study.analysis import Analysis, Comparison
from mcm.study.catalog import builtin_variant
from mcm.study.cell import Cell
from mcm.study.design import StudyDesign
from mcm.study.outputs import Outputs
from mcm.study.params import Variant
from tests.support.data import prepared_phantoms

CPU = Runtime(device="cpu", workers=0)


def tiny_cell(variant="mcm", *, split="phantoms_grouped", seed=0, **recipe):
    tiny = {"size": 32, "epochs": 2, "optimizer": "adamw", "lr": 1e-2, "precision": "fp32"}
    overrides = Variant.model_validate({"network": {"width": 4}, "recipe": tiny | recipe})
    settings = builtin_variant(variant).overridden_by(overrides)
    return Cell(split=split, variant=variant, seed=seed, **dict(settings))


def tiny_study(folder, variants=("unetpp", "mcm"), seeds=(0,), frames=24, **recipe):
    """Prepare, train and evaluate each cell under `folder`. The first variant is the baseline."""
    from mcm.data.prepared import Prepared
    from mcm.steps import evaluate

    outputs = Outputs(folder / "outputs")
    made = prepared_phantoms(folder / "data", frames=frames, sizes=(recipe.get("size", 32),))
    split = Prepared(made).index.split.name
    prepared = outputs.prepare(split)
    prepared.parent.mkdir(parents=True)
    made.rename(prepared)
    cells = [tiny_cell(v, split=split, seed=seed, **recipe) for v in variants for seed in seeds]
    for cell in cells:
        train.run(cell, prepared, outputs.train(cell.name), state=folder / "state", runtime=CPU)
        model, out = outputs.model(cell.name), outputs.evaluate(cell.name)
        evaluate.run(StepConfig(), prepared, model, out, runtime=CPU)
    comparisons = tuple(Comparison(candidate=v, reference=variants[0]) for v in variants[1:])
    analysis = Analysis(baseline=variants[0], comparisons=comparisons)
    return StudyDesign(name="tiny", cells=tuple(cells), analysis=analysis), outputs
