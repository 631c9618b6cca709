"""CaraNet (Lou et al., 2022): PraNet's outline, with context modules and axial attention."""

from itertools import accumulate

import torch
from torch import Tensor, nn

from mcm.models.backbones import Backbone
from mcm.models.config import NetworkConfig
from mcm.models.partial_decoder import PartialDecoder, resized_like, reverse_attention

WIDTH = 32


def _bare(inputs: int, outputs: int, kernel: int, dilation: int = 1, groups: int = 1) -> nn.Module:
    padding = kernel // 2 * dilation
    return nn.Conv2d(inputs, outputs, kernel, 1, padding, dilation, groups, bias=False)


def _activation(channels: int) -> nn.Module:
    return nn.Sequential(nn.BatchNorm2d(channels, eps=1e-3), nn.PReLU(channels))


def _unit(inputs: int, outputs: int, dilation: int = 1, groups: int = 1) -> nn.Module:
    return nn.Sequential(_bare(inputs, outputs, 3, dilation, groups), _activation(outputs))


class ContextBranch(nn.Module):
    """A chain of three units, whose outputs are all kept: 8 channels to 2 + 2 + 4."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.chain = nn.ModuleList(
            _unit(inputs, outputs, dilation, groups=2)
            for inputs, outputs in ((8, 2), (2, 2), (2, 4))
        )

    def forward(self, x: Tensor) -> Tensor:
        outputs = []
        for unit in self.chain:
            x = unit(x)
            outputs.append(x)
        return torch.cat(outputs, 1)


class ContextModule(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.narrow = nn.Sequential(_activation(WIDTH), _unit(WIDTH, 8))
        self.branches = nn.ModuleList(map(ContextBranch, (1, 3, 5, 9)))
        self.fuse = nn.Sequential(_activation(WIDTH), _bare(WIDTH, WIDTH, 1))

    def forward(self, x: Tensor) -> Tensor:
        narrow = self.narrow(x)
        running_sums = accumulate(branch(narrow) for branch in self.branches)
        return x + self.fuse(torch.cat(list(running_sums), 1))


class AxisAttention(nn.Module):
    """Whole rows (axis 2) or columns (axis 3) attend to each other, by one matrix per image."""

    def __init__(self, axis: int) -> None:
        super().__init__()
        self.axis = axis
        self.query = _bare(WIDTH, 4, 1)
        self.key = _bare(WIDTH, 4, 1)
        self.value = _bare(WIDTH, WIDTH, 1)
        self.scale = nn.Parameter(torch.zeros(1))

    def forward(self, x: Tensor) -> Tensor:
        # (B, the axis, C, the other axis)
        query, key, value = (f(x).movedim(self.axis, 1) for f in (self.query, self.key, self.value))
        affinity = (query.flatten(2) @ key.flatten(2).transpose(1, 2)).sigmoid()
        attended = (affinity @ value.flatten(2)).reshape(value.shape)
        return x + self.scale * attended.movedim(1, self.axis)


class CaraNet(nn.Module):
    def __init__(self, config: NetworkConfig, pretrained: bool) -> None:
        super().__init__()
        self.backbone = Backbone(config, pretrained)
        self.reducers = nn.ModuleList(_unit(inputs, WIDTH) for inputs in self.backbone.channels)
        self.decoder = PartialDecoder(WIDTH, lambda channels: _bare(channels, channels, 3))
        self.contexts = nn.ModuleList(
            nn.Sequential(
                ContextModule(),
                _bare(WIDTH, WIDTH, 1),
                _bare(WIDTH, WIDTH, 3),
                AxisAttention(axis=2),
                AxisAttention(axis=3),
            )
            for _ in self.reducers
        )
        self.residuals = nn.ModuleList(
            nn.Sequential(_unit(WIDTH, WIDTH), _unit(WIDTH, WIDTH), _unit(WIDTH, 1))
            for _ in self.reducers
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        """Four maps of logits at the input's size, the final one last."""
        stages = [f(stage) for f, stage in zip(self.reducers, self.backbone(images), strict=True)]
        contexts = [f(stage) for f, stage in zip(self.contexts, stages, strict=True)]
        maps = reverse_attention(self.decoder(*stages), contexts, self.residuals)
        return [resized_like(logits, images) for logits in maps]
