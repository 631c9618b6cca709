"""The network of `mcm_fast` and `mcm_best`: a pretrained ViT under a light U-Net decoder.

Departures from a U-Net:
- the ViT finds the polyp on a coarse grid, and three small convolutions supply its edges;
- the ViT may see a smaller frame than they do, and may be cut short;
- the logits are made at a quarter of the input's size, and enlarged.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mcm.models.backbones import TokenBackbone
from mcm.models.ccm import CCM
from mcm.models.config import NetworkConfig
from mcm.models.transformer import MATransformerBlock

PRIOR_LOGIT = -2.0  # polyps cover about an eighth of a frame
LOGIT_GAIN = 3.0  # a run of few steps cannot grow the head's weights that far


def _unit(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def _node(inputs: int, outputs: int, *, ccm: bool = False) -> nn.Sequential:
    mixing = CCM(inputs) if ccm else nn.Identity()
    return nn.Sequential(mixing, _unit(inputs, outputs, 1), _unit(outputs, outputs))


def _joined(skip: Tensor, deeper: Tensor) -> Tensor:
    return torch.cat([skip, F.interpolate(deeper, skip.shape[2:], mode="bilinear")], 1)


class _Head(nn.Conv2d):
    def __init__(self, channels: int) -> None:
        super().__init__(channels, 1, 1)
        self.bias = nn.Parameter(torch.tensor([PRIOR_LOGIT / LOGIT_GAIN]))

    def logits(self, features: Tensor, size: torch.Size) -> Tensor:
        return F.interpolate(LOGIT_GAIN * self(features).float(), size, mode="bilinear")


class ViTUNet(nn.Module):
    def __init__(self, config: NetworkConfig, pretrained: bool) -> None:
        super().__init__()
        width = config.width
        self.backbone = TokenBackbone(config, pretrained)
        self.down4 = nn.Sequential(_unit(3, width // 2, 3, 2), _unit(width // 2, width, 3, 2))
        self.down8 = _unit(width, width, 3, 2)
        self.bottom = _node(self.backbone.channels, 2 * width)
        if config.transformer != "none":
            self.bottom.append(MATransformerBlock(2 * width))
        self.up8 = _node(3 * width, 2 * width, ccm=config.ccm)
        self.up4 = _node(3 * width, width, ccm=config.ccm)
        self.head = _Head(width)
        self.coarse_head = _Head(2 * width) if config.deep_supervision else None

    def forward(self, images: Tensor) -> Tensor | list[Tensor]:
        """The logits; in training with deep supervision, those of the ViT's grid before them."""
        stride4 = self.down4(images)
        coarse = self.bottom(self.backbone(images))
        x = self.up8(_joined(self.down8(stride4), coarse))
        logits = self.head.logits(self.up4(_joined(stride4, x)), images.shape[2:])
        if self.coarse_head is None or not self.training:
            return logits
        return [self.coarse_head.logits(coarse, images.shape[2:]), logits]
