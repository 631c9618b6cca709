"""The baseline for `mcm_fast`: segmentation_models.pytorch's ResNet-18 U-Net, given a time limit.

It gets all that a careful user would give it: cached frames, the paper's augmentation, the fastest
precision, channels-last memory, and a cosine schedule that ends with the time.
"""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from mcm.data.prepared import Prepared
from mcm.errors import UserError
from mcm.files import atomic_folder
from mcm.inference.encode import probabilities_png
from mcm.models.backbones import bound_hub_timeouts
from mcm.steps import prepare
from mcm.study.cell import Cell
from mcm.training.batches import Chunks, default_workers, training_batches
from mcm.training.config import Recipe
from mcm.training.graphs import own_stream
from mcm.training.learner import Learner
from mcm.training.optimizers import annealed, set_learning_rate
from mcm.workspace.layout import Workspace
from mcm.workspace.plan import Plan

ENCODER = "tu-resnet18.tv_in1k"  # torchvision's weights, which are smp's default, through timm
RECIPE = Recipe(size=224, epochs=10**6, batch_size=8, optimizer="adamw", lr=3e-4, min_lr=0)


def measure(out: Path, minutes: float, device: torch.device) -> dict[str, Any]:
    """Train on the study's split, and write its test frames' maps as `out/DATASET/FRAME.png`."""
    if out.exists():
        raise UserError(f"{out} exists. Give a new folder with --out.")
    workspace = Workspace.find()
    plan = Plan(workspace)
    split, *others = plan.params.study.splits
    if others:
        raise UserError("The baseline trains on one split, and this study has several.")
    config = plan.prepare_config(split).model_copy(update={"sizes": (RECIPE.size,)})
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "prepared"
        prepare.run(config, workspace.raw, workspace.split_file(split), folder)
        data = Prepared(folder)
        if not data.rows("test"):
            raise UserError(f"Split {split} has no test frames. Use `--protocol grouped` or given.")
        with own_stream(device):
            return _train_and_predict(data, out, minutes, device)


def _train_and_predict(
    data: Prepared, out: Path, minutes: float, device: torch.device
) -> dict[str, Any]:
    cell = Cell(split=data.index.split.name, variant="smp", recipe=RECIPE)
    torch.manual_seed(cell.seed)
    learner = Learner(cell, _network(), device)
    frames, seconds = _train(cell, learner, data, minutes * 60)
    with atomic_folder(out) as folder:
        for name, png in _test_maps(learner, data):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(png)
    epochs = frames / len(data.rows("train"))
    return {"seconds": seconds, "epochs": epochs, "precision": learner.precision}


def _network() -> nn.Module:
    try:
        import segmentation_models_pytorch as smp
    except ModuleNotFoundError as error:
        raise UserError("This baseline needs `pip install segmentation-models-pytorch`.") from error
    bound_hub_timeouts()
    try:
        network = smp.Unet(ENCODER, encoder_weights=True)
    except Exception as error:  # the hub's client raises many kinds, with no common base
        raise UserError(f"Cannot download {ENCODER} ({error!s:.200}). Go online.") from error
    return network.to(memory_format=torch.channels_last)


def _train(cell: Cell, learner: Learner, data: Prepared, limit: float) -> tuple[int, float]:
    chunks = Chunks(cell, data.folder, data.rows("train"))
    frames, seconds, start = 0, 0.0, time.perf_counter()
    learner.trained.train()
    for batch in training_batches(chunks, 1, learner.device, default_workers(learner.device)):
        set_learning_rate(learner.optimizer, annealed(RECIPE, seconds / limit))
        learner.step(batch)
        frames, seconds = frames + len(batch.frames), time.perf_counter() - start
        if seconds >= limit:
            break
    return frames, seconds


@torch.no_grad()
def _test_maps(learner: Learner, data: Prepared) -> Iterator[tuple[str, bytes]]:
    learner.trained.eval()
    for row in data.rows("test"):
        frame = data.index.split.frames[row]
        pixels = torch.from_numpy(np.array(data.images(RECIPE.size)[row : row + 1]))
        logits = learner.maps(learner.normalise(pixels.to(learner.device)))[-1]
        probabilities = logits[0, 0].sigmoid().cpu().numpy()
        yield f"{frame.dataset}/{frame.frame}.png", probabilities_png(probabilities)
