"""An SFA-like network, after the description of Fang et al. (MICCAI 2019).

No code or widths were published, so these are ours:
- five levels of `width` to 16 × `width` channels, as in our U-Net;
- selective kernels reach 3, 5 and 7 pixels by dilating a 3×3, as in SKNet;
- the extra up-concatenation gives each decoder level the next deeper encoder level too.
"""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mcm.models.config import NetworkConfig
from mcm.models.partial_decoder import resized_like

LEVELS = 5


def _unit(inputs: int, outputs: int, dilation: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=dilation, dilation=dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class SelectiveKernel(nn.Module):
    """Each channel takes its own softmax-weighted mix of three receptive fields."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(_unit(channels, channels, dilation) for dilation in (1, 2, 3))
        hidden = max(channels // 8, 16)
        self.select = nn.Sequential(
            nn.Linear(channels, hidden), nn.ReLU(), nn.Linear(hidden, 3 * channels)
        )

    def forward(self, x: Tensor) -> Tensor:
        small, medium, large = (branch(x) for branch in self.branches)
        scores = self.select((small + medium + large).mean((2, 3))).unflatten(1, (3, -1))
        weights = scores.softmax(1).to(small.dtype)[..., None, None]  # (B, 3, C, 1, 1)
        return small * weights[:, 0] + medium * weights[:, 1] + large * weights[:, 2]


def _block(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(_unit(inputs, outputs), SelectiveKernel(outputs))


class Decoder(nn.Module):
    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        # At the deepest step the decoder's input is the deeper encoder level, and is not repeated.
        self.blocks = nn.ModuleList(
            _block(here + deeper * (1 if deeper == widths[-1] else 2), here)
            for here, deeper in pairwise(widths)
        )
        self.head = nn.Conv2d(widths[0], 1, 1)

    def forward(self, levels: list[Tensor]) -> Tensor:
        decoded: list[Tensor] = []
        for level in reversed(range(len(self.blocks))):
            skip = levels[level]
            deeper = [resized_like(x, skip) for x in (levels[level + 1], *decoded)]
            decoded = [self.blocks[level](torch.cat([skip, *deeper], 1))]
        return self.head(decoded[0])


class BoundaryOfArea(nn.Module):
    """A two-level U-Net that outlines a map of probabilities."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.top = _unit(1, width)
        self.bottom = nn.Sequential(nn.MaxPool2d(2), _unit(width, 2 * width))
        self.head = nn.Sequential(_unit(3 * width, width), nn.Conv2d(width, 1, 1))

    def forward(self, area: Tensor) -> Tensor:
        top = self.top(area)
        return self.head(torch.cat([top, resized_like(self.bottom(top), top)], 1))


class SFA(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        widths = [config.width * 2**level for level in range(LEVELS)]
        self.encoder = nn.ModuleList(_block(*pair) for pair in pairwise([3, *widths]))
        self.area = Decoder(widths)
        self.boundary = Decoder(widths)
        self.boundary_of_area = BoundaryOfArea(config.width)

    def forward(self, images: Tensor) -> list[Tensor]:
        """Logits of the boundary, of the predicted area's boundary, and of the area."""
        levels = [self.encoder[0](images)]
        for block in self.encoder[1:]:
            levels.append(block(F.max_pool2d(levels[-1], 2, ceil_mode=True)))
        area = self.area(levels)
        return [self.boundary(levels), self.boundary_of_area(area.sigmoid()), area]
