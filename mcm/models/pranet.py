"""PraNet (Fan et al., MICCAI 2020): a global map, refined by reverse attention."""

import torch
from torch import Tensor, nn

from mcm.models.backbones import Backbone
from mcm.models.config import NetworkConfig
from mcm.models.partial_decoder import PartialDecoder, resized_like, reverse_attention

WIDTH = 32


def _unit(inputs: int, outputs: int, kernel: int | tuple[int, int], dilation: int = 1) -> nn.Module:
    """A convolution and BatchNorm. It has no activation."""
    rows, columns = (kernel, kernel) if isinstance(kernel, int) else kernel
    padding = (rows // 2 * dilation, columns // 2 * dilation)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=padding, dilation=dilation, bias=False),
        nn.BatchNorm2d(outputs),
    )


class ReceptiveFieldBlock(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList([_unit(inputs, WIDTH, 1)])
        self.branches.extend(
            nn.Sequential(
                _unit(inputs, WIDTH, 1),
                _unit(WIDTH, WIDTH, (1, reach)),
                _unit(WIDTH, WIDTH, (reach, 1)),
                _unit(WIDTH, WIDTH, 3, dilation=reach),
            )
            for reach in (3, 5, 7)
        )
        self.fuse = _unit(4 * WIDTH, WIDTH, 3)
        self.shortcut = _unit(inputs, WIDTH, 1)

    def forward(self, x: Tensor) -> Tensor:
        branches = torch.cat([branch(x) for branch in self.branches], 1)
        return (self.fuse(branches) + self.shortcut(x)).relu()


def _residual(inputs: int, width: int, *, depth: int, kernel: int, last_kernel: int) -> nn.Module:
    hidden = [nn.Sequential(_unit(width, width, kernel), nn.ReLU()) for _ in range(depth)]
    return nn.Sequential(_unit(inputs, width, 1), *hidden, _unit(width, 1, last_kernel))


class PraNet(nn.Module):
    def __init__(self, config: NetworkConfig, pretrained: bool) -> None:
        super().__init__()
        self.backbone = Backbone(config, pretrained)
        shallow, middle, deep = self.backbone.channels
        self.fields = nn.ModuleList(map(ReceptiveFieldBlock, self.backbone.channels))
        self.decoder = PartialDecoder(WIDTH, lambda channels: _unit(channels, channels, 3))
        self.residuals = nn.ModuleList(
            [
                _residual(shallow, 64, depth=2, kernel=3, last_kernel=3),
                _residual(middle, 64, depth=2, kernel=3, last_kernel=3),
                _residual(deep, 256, depth=3, kernel=5, last_kernel=1),
            ]
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        """Four maps of logits at the input's size, the final one last."""
        stages = self.backbone(images)
        fields = [field(stage) for field, stage in zip(self.fields, stages, strict=True)]
        maps = reverse_attention(self.decoder(*fields), stages, self.residuals)
        return [resized_like(logits, images) for logits in maps]
