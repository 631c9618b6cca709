"""One training step of `mcm` on random frames, beside the baseline's."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from mcm.bench.isolated import Setup, isolated_turns
from mcm.devices import fastest_precision
from mcm.models.description import Preprocessing
from mcm.models.normalise import Normalise
from mcm.study.catalog import builtin_variant
from mcm.study.cell import Cell
from mcm.study.params import Variant
from mcm.study.validation import validate
from mcm.training.estimate import random_batch
from mcm.training.graphs import WARM_UP_STEPS, own_stream
from mcm.training.learner import Learner, initial_network


def bench_cell(variant: str, width: int, **recipe: Any) -> Cell:
    overrides = validate(Variant, {"network": {"width": width}, "recipe": recipe}, "mcm bench")
    settings = builtin_variant(variant).overridden_by(overrides)
    return Cell(split="bench", variant=variant, **dict(settings))


def _product(cell: Cell, device: torch.device) -> Callable[[], None]:
    own_stream(device).__enter__()  # for the life of this process
    learner = Learner(cell, initial_network(cell), device)
    step = partial(learner.step, random_batch(cell.recipe.batch_size, cell.recipe.size, device))
    for _ in range(WARM_UP_STEPS if device.type == "cuda" else 0):
        step()
    return step


def _baseline(cell: Cell, device: torch.device) -> Callable[[], None]:
    from mcm.bench.plain_training import PlainTrainer

    batch = random_batch(cell.recipe.batch_size, cell.recipe.size, device)
    images = Normalise(Preprocessing(size=cell.recipe.size)).to(device)(batch.frames).contiguous()
    return partial(PlainTrainer(cell, device).step, images, batch.masks.float(), batch.distances)


def measure(
    device: torch.device, *, size: int, batch_size: int, width: int, rounds: int, baseline: bool
) -> dict[str, Any]:
    default = fastest_precision(device)
    cell = partial(bench_cell, "mcm", width, size=size, batch_size=batch_size)
    setups: dict[str, Setup] = {
        precision: partial(_product, cell(precision=precision), device)
        for precision in ("fp32", default)
    }
    results = isolated_turns(
        {**setups, "baseline": partial(_baseline, cell(), device)} if baseline else setups, rounds
    )
    for name in setups if baseline else ():
        results[name]["speedup"] = results["baseline"]["median"] / results[name]["median"]
        results[name]["memory_share"] = results[name]["peak_gb"] / results["baseline"]["peak_gb"]
    return {
        "precision": default,
        "step_seconds": results[default]["median"],
        "seconds": results,
    }
