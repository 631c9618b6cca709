"""A network with its loss and optimiser, on a device."""

import threading
from collections.abc import Callable
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional as F

from mcm.allocator import keep_freed_memory
from mcm.devices import DTYPES, fastest_precision
from mcm.losses.build import build_loss
from mcm.models.build import as_maps, build_network
from mcm.models.description import Preprocessing
from mcm.models.normalise import Normalise
from mcm.models.store import load_model
from mcm.study.cell import Cell
from mcm.training import distributed
from mcm.training.batches import Batch
from mcm.training.graphs import GraphedStep
from mcm.training.optimizers import build_optimizer

LARGE_MAP_BYTES = (
    2_500_000  # per channel of a batch; from here, holes in the heap would cost gigabytes
)

_global_generator = threading.Lock()


def initial_network(cell: Cell) -> nn.Module:
    with _global_generator:
        torch.default_generator.manual_seed(cell.seed)
        if cell.recipe.start_from is None:
            return build_network(cell.network, pretrained=True)
        # Built afresh, since the cell may freeze other layers than its parent did.
        network = build_network(cell.network, pretrained=False)
        network.load_state_dict(load_model(Path(cell.recipe.start_from))[0].state_dict())
        return network


class Learner:
    def __init__(self, cell: Cell, network: nn.Module, device: torch.device) -> None:
        recipe = cell.recipe
        self.device = device
        self.scales = recipe.scales
        self.precision = (
            fastest_precision(device) if recipe.precision == "auto" else recipe.precision
        )
        self.preprocessing = Preprocessing(size=recipe.size)
        self.normalise = Normalise(self.preprocessing).to(device)
        self.network = network
        self.loss = build_loss(cell.loss)
        self.trained = nn.ModuleDict({"network": self.network, "loss": self.loss}).to(device)
        self.forward = distributed.shared(self.network)
        self.optimizer = build_optimizer(self.trained, recipe, device)
        self.scaler = torch.GradScaler(device.type, enabled=self.precision == "fp16")
        self.loss_sum = torch.zeros((), device=device)  # read once an epoch: a read stalls a GPU
        self.step: Callable[[Batch], None] = self._step
        if device.type == "cpu":
            map_bytes = recipe.batch_size * recipe.size**2 * DTYPES[self.precision].itemsize
            keep_freed_memory(large_blocks=map_bytes < LARGE_MAP_BYTES)
        if device.type == "cuda":
            torch.backends.cudnn.benchmark = True
            if not distributed.is_shared():
                self.step = GraphedStep(self._step)

    def maps(self, images: torch.Tensor) -> list[torch.Tensor]:
        """The network's logits for normalised images, in fp32."""
        reduced = self.precision != "fp32"
        dtype = DTYPES[self.precision] if reduced else None
        with torch.autocast(self.device.type, dtype, enabled=reduced, cache_enabled=False):
            return [logits.float() for logits in as_maps(self.forward(images))]

    def _step(self, batch: Batch) -> None:
        original = self.normalise(batch.frames), batch.masks.float(), batch.distances
        for scale in self.scales:
            images, masks, distances = (_rescale(part, scale) for part in original)
            self.optimizer.zero_grad()
            loss = self.loss(self.maps(images), masks, distances)
            self.scaler.scale(loss).backward()
            self.scaler.step(self.optimizer)
            self.scaler.update()
            self.loss_sum += loss.detach() * (len(images) / len(self.scales))

    def is_finite(self) -> bool:
        values = [
            value for value in self.trained.state_dict().values() if value.is_floating_point()
        ]
        return bool(nn.utils.get_total_norm([self.loss_sum, *values]).isfinite())


def _rescale(maps: torch.Tensor, scale: float) -> torch.Tensor:
    if scale == 1:
        return maps
    side = max(1, round(maps.shape[-1] * scale / 32)) * 32  # a backbone's full stride
    return F.interpolate(maps, (side, side), mode="bilinear")
