"""A stored model, run by PyTorch."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from mcm.devices import pick_device
from mcm.models.description import Preprocessing
from mcm.models.normalise import Normalise
from mcm.models.store import load_model
from mcm.runtime import Runtime


class FramesToProbabilities(nn.Module):
    """The network with its normalisation and sigmoid. `mcm export` writes this same module."""

    def __init__(self, network: nn.Module, preprocessing: Preprocessing) -> None:
        super().__init__()
        self.normalise = Normalise(preprocessing)
        self.network = network

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        """(B, S, S, 3) uint8 to (B, S, S) float32."""
        logits = self.network(self.normalise(frames))
        final = logits if isinstance(logits, torch.Tensor) else logits[-1]
        return final[:, 0].sigmoid()


class TorchMember:
    """Always fp32: in bf16 a mask's edge moves, and the routes to a mask would disagree."""

    def __init__(self, folder: Path, runtime: Runtime) -> None:
        self.device = pick_device(runtime.device)
        network, self.description = load_model(folder)
        self.module = FramesToProbabilities(network, self.description.preprocessing).eval()
        self.module.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.batch_size = 1 if self.device.type == "cpu" else 16

    @torch.inference_mode()
    def __call__(self, frames: NDArray[np.uint8]) -> NDArray[np.float32]:
        return self.module(torch.tensor(frames, device=self.device)).cpu().numpy()
