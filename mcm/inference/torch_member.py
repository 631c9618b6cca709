"""A stored model, run by PyTorch."""

import threading
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from mcm.devices import fastest_precision, pick_device
from mcm.inference.onednn_linear import onednn_linear
from mcm.models.build import as_maps
from mcm.models.description import ModelDescription
from mcm.models.normalise import Normalise
from mcm.models.store import load_model

FLIPS = ([2], [3], [2, 3])

# An accelerator takes one batch at a time, however many threads prepare them.
_accelerator = threading.Lock()
_packing = threading.Lock()  # or each thread would make its own copy of the weights


class FramesToProbabilities(nn.Module):
    """The network with its normalisation and sigmoid. `mcm export` writes this same module."""

    def __init__(self, network: nn.Module, description: ModelDescription) -> None:
        super().__init__()
        self.normalise = Normalise(description.preprocessing)
        self.flips = FLIPS if description.cell.network.flips else ()
        self.network = network

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        """(B, S, S, 3) uint8 to (B, S, S) float32."""
        images = self.normalise(frames)
        logits = as_maps(self.network(images))[-1]
        if self.flips:
            views = [as_maps(self.network(images.flip(axes)))[-1].flip(axes) for axes in self.flips]
            logits = torch.stack([logits, *views]).mean(0)
        return logits[:, 0].sigmoid()


class TorchMember:
    """Exact means fp32: in bf16 or TF32 a mask's edge moves, and its routes would disagree."""

    def __init__(self, folder: Path, device: str) -> None:
        self.device = pick_device(device)
        network, self.description = load_model(folder)
        self.module = FramesToProbabilities(network, self.description)
        self.module.eval().requires_grad_(False).to(self.device)
        self.batch_size = 1 if self.device.type == "cpu" else 8
        self._exact_linear = cache(partial(onednn_linear, network))
        # A ViT is nearly all matrix products, which such a CPU does much faster in int8 and bf16.
        is_vit = self.description.cell.network.architecture == "vit"
        self._gains_from_less = is_vit and fastest_precision(self.device) == "bf16"
        # In int8 one frame's products are too brief to pay for their calls and their packing.
        self.inexact_batch_size = max(self.batch_size, 4 if self._gains_from_less else 1)

    @torch.inference_mode()
    def __call__(self, frames: NDArray[np.uint8], *, exact: bool = True) -> NDArray[np.float32]:
        if self.device.type == "cpu":
            reduced = self._gains_from_less and not exact
            with _packing:
                linear = nullcontext if reduced else self._exact_linear()
            with linear(), torch.autocast("cpu", torch.bfloat16, enabled=reduced):
                return self.module(torch.tensor(frames)).numpy()
        with _accelerator, torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            return self.module(torch.tensor(frames, device=self.device)).cpu().numpy()

    def keep_to_one_core(self) -> None:
        if torch.get_num_threads() > 1:  # setting it empties the thread's cache of kernels
            torch.set_num_threads(1)
