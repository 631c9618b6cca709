"""Pretrained encoders, from timm by name or from a local file. Never random under such a name."""

from pathlib import Path
from typing import cast

import timm
import torch
import torch.nn.functional as F
from safetensors import SafetensorError
from safetensors.torch import load_file
from timm.models import FeatureListNet
from torch import Tensor, nn

from mcm.errors import UserError
from mcm.models.backbone_names import backbone_name
from mcm.models.config import NetworkConfig

STRIDES = [8, 16, 32]
# Below this the deepest stage is one pixel, on which BatchNorm cannot train a batch of one.
SMALLEST_SIDE = 64


def fetch_backbone(config: NetworkConfig) -> None:
    """Refuse now, before any training, if the backbone's weights cannot be had."""
    if backbone_name(config):
        Backbone(config, pretrained=True)


class Backbone(nn.Module):
    """An encoder's features at strides 8, 16 and 32."""

    def __init__(self, config: NetworkConfig, pretrained: bool) -> None:
        super().__init__()
        name = str(backbone_name(config))
        self.encoder = _untrained(name)
        self.channels: list[int] = self.encoder.feature_info.channels()
        if pretrained and config.backbone_file:
            _load(self.encoder, name, Path(config.backbone_file))
        elif pretrained:
            self.encoder = _downloaded(name)

    def forward(self, images: Tensor) -> list[Tensor]:
        height, width = images.shape[-2:]
        if min(height, width) < SMALLEST_SIDE:
            size = max(height, SMALLEST_SIDE), max(width, SMALLEST_SIDE)
            images = F.interpolate(images, size, mode="bilinear")
        return self.encoder(images)


def _create(name: str, pretrained: bool) -> FeatureListNet:
    encoder = timm.create_model(name, pretrained, features_only=True, out_indices=(-3, -2, -1))
    return cast(FeatureListNet, encoder)


def _untrained(name: str) -> FeatureListNet:
    fix = "Set network.backbone to a convolutional timm model, such as resnet50.a1_in1k."
    # This also keeps out timm's `hf-hub:` names, which download even for an untrained model.
    if ":" in name or not timm.is_model(name):
        raise UserError(f"timm has no model '{name}'. {fix}")
    try:
        encoder = _create(name, pretrained=False)
    except (RuntimeError, IndexError, AssertionError) as error:
        raise UserError(f"'{name}' cannot be a backbone ({error}). {fix}") from error
    channels_first = getattr(encoder, "output_fmt", "NCHW") == "NCHW"
    if encoder.feature_info.reduction() != STRIDES or not channels_first:
        raise UserError(f"'{name}' gives no feature maps at strides 8, 16 and 32. {fix}")
    return encoder


def _downloaded(name: str) -> FeatureListNet:
    try:
        # The head must start alike whether the weights came from here or from a file.
        with torch.random.fork_rng(devices=[]):
            return _create(name, pretrained=True)
    except Exception as error:  # the hub's client raises many kinds, with no common base
        cause = " ".join(str(error).split())[:200]
        raise UserError(
            f"Cannot get the pretrained weights of '{name}' ({cause}). Set network.backbone_file "
            "to a copy of its model.safetensors, or network.backbone to another timm model."
        ) from error


def _load(encoder: nn.Module, name: str, file: Path) -> None:
    """Strictly: timm's own loader leaves some families random where a file lacks their weights."""
    fix = f"Set network.backbone_file to the model.safetensors of timm's '{name}'."
    try:
        stored = {_plain(key): tensor for key, tensor in load_file(file).items()}
    except (OSError, SafetensorError) as error:
        raise UserError(f"Cannot read {file} as safetensors ({error}). {fix}") from error
    weights = {}
    for key, tensor in encoder.state_dict().items():
        found = stored.get(_plain(key), tensor if key.endswith("num_batches_tracked") else None)
        if found is None or found.shape != tensor.shape:
            raise UserError(f"{file} has no {key} of shape {tuple(tensor.shape)}. {fix}")
        weights[key] = found
    encoder.load_state_dict(weights)


def _plain(key: str) -> str:
    """timm's feature extractors wrap a model, or flatten its `stages.0` to `stages_0`."""
    return key.removeprefix("model.").replace(".", "_")
