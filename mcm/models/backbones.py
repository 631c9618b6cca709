"""Pretrained encoders, from timm by name or from a local file. Never random under such a name."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any, cast

import timm
import torch
import torch.nn.functional as F
from huggingface_hub import constants as hub
from safetensors import SafetensorError
from safetensors.torch import load_file
from timm.models import FeatureListNet, VisionTransformer
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from mcm.errors import UserError
from mcm.models.backbone_names import DEFAULT_VIT, backbone_name
from mcm.models.config import NetworkConfig
from mcm.models.off_main_thread import once_off_main_thread

STAGES, STRIDES = (-3, -2, -1), [8, 16, 32]
# Below this the deepest stage is one pixel, on which BatchNorm cannot train a batch of one.
SMALLEST_SIDE = 64
LONGEST_HUB_WAIT = 24 * 3600


def fetch_backbone(config: NetworkConfig) -> None:
    """Refuse now, before any training, if the backbone's weights cannot be had."""
    if backbone_name(config):
        (TokenBackbone if config.architecture == "vit" else Backbone)(config, pretrained=True)


def bound_hub_timeouts() -> None:
    """Behind a mirror they may be set to decades, which overflows the hub client's connect."""
    hub.HF_HUB_ETAG_TIMEOUT = min(hub.HF_HUB_ETAG_TIMEOUT, LONGEST_HUB_WAIT)
    hub.HF_HUB_DOWNLOAD_TIMEOUT = min(hub.HF_HUB_DOWNLOAD_TIMEOUT, LONGEST_HUB_WAIT)


def backbone_licence(name: str) -> str | None:
    """Of the pretrained weights, as timm lists it."""
    listed = timm.get_pretrained_cfg(name)
    return listed.license if listed else None


class Backbone(nn.Module):
    """A convolutional encoder's features at strides 8, 16 and 32."""

    def __init__(self, config: NetworkConfig, pretrained: bool) -> None:
        super().__init__()
        name, options = str(backbone_name(config)), {"features_only": True, "out_indices": STAGES}
        fix = "Set network.backbone to a convolutional timm model, such as resnet50.a1_in1k."
        encoder = cast(FeatureListNet, _untrained(name, options, fix))
        channels_first = getattr(encoder, "output_fmt", "NCHW") == "NCHW"
        if encoder.feature_info.reduction() != STRIDES or not channels_first:
            raise UserError(f"'{name}' gives no feature maps at strides 8, 16 and 32. {fix}")
        if pretrained:
            _pretrain(encoder, name, options, config.backbone_file)
        self.encoder = encoder
        self.channels: list[int] = encoder.feature_info.channels()

    def forward(self, images: Tensor) -> list[Tensor]:
        height, width = images.shape[-2:]
        if min(height, width) < SMALLEST_SIDE:
            size = max(height, SMALLEST_SIDE), max(width, SMALLEST_SIDE)
            images = F.interpolate(images, size, mode="bilinear")
        return self.encoder(images)


class TokenBackbone(nn.Module):
    """A ViT's tokens as one feature map: those of its last kept block, and of two blocks before."""

    def __init__(self, config: NetworkConfig, pretrained: bool) -> None:
        super().__init__()
        name, options = str(backbone_name(config)), {"dynamic_img_size": True, "num_classes": 0}
        fix = f"Set network.backbone to one of timm's plain ViTs, such as {DEFAULT_VIT}."
        vit = _untrained(name, options, fix)
        if type(vit) is not VisionTransformer:
            raise UserError(f"'{name}' is not a plain ViT. {fix}")
        kept = config.backbone_blocks or len(vit.blocks)
        if not config.frozen_blocks <= kept <= len(vit.blocks):
            raise UserError(
                f"'{name}' has {len(vit.blocks)} blocks. Keep network.backbone_blocks (now {kept}) "
                f"within that, and network.frozen_blocks (now {config.frozen_blocks}) within those."
            )
        mlps = [part for key, part in vit.blocks.named_modules() if key.endswith(".mlp")]
        if config.frozen_mlps and not mlps:
            raise UserError(f"'{name}' has no separate MLPs. Set network.frozen_mlps to false.")
        if pretrained:
            _pretrain(vit, name, options, config.backbone_file)
        self.patch: int = vit.patch_embed.patch_size[0]
        self.largest_side = config.backbone_size
        side = self._side(self.largest_side)
        vit.set_input_size((side, side))  # or every pass would resample the position encoding
        self.taps = vit.prune_intermediate_layers(sorted({max(0, kept - 3), kept - 1}))
        if config.frozen_blocks:
            vit.requires_grad_(False)
            for learning in (vit.blocks[config.frozen_blocks :], vit.norm):
                learning.requires_grad_(True)
        if config.frozen_mlps:
            nn.ModuleList(mlps).requires_grad_(False)
        self.vit = vit
        self.channels: int = vit.embed_dim * len(self.taps)

    def _side(self, pixels: int) -> int:
        """In whole patches: at least two, so that BatchNorm can train on a batch of one."""
        return max(2, round(min(pixels, self.largest_side) / self.patch)) * self.patch

    def forward(self, images: Tensor) -> Tensor:
        height, width = map(self._side, images.shape[2:])
        if (height, width) != images.shape[2:]:
            images = F.interpolate(images, (height, width), mode="bilinear")
        reduced = torch.is_autocast_enabled("cpu") and torch.get_autocast_dtype("cpu")
        with _cpu_vit()() if images.is_cpu and reduced is torch.bfloat16 else nullcontext():
            taps = self.vit.forward_intermediates(
                images, self.taps, norm=True, output_fmt="NLC", intermediates_only=True
            )
        tokens = torch.cat(cast(list[Tensor], taps), 2)  # (B, patches, C)
        return tokens.unflatten(1, (height // self.patch, -1)).permute(0, 3, 1, 2)


@once_off_main_thread
def _cpu_vit() -> type[TorchFunctionMode]:
    from mcm.models.cpu_vit import CpuVit

    return CpuVit


def _untrained(name: str, options: dict[str, Any], fix: str) -> nn.Module:
    # This also keeps out timm's `hf-hub:` names, which download even for an untrained model.
    if ":" in name or not timm.is_model(name):
        raise UserError(f"timm has no model '{name}'. {fix}")
    try:
        return timm.create_model(name, pretrained=False, **options)
    except (RuntimeError, IndexError, AssertionError, TypeError) as error:
        raise UserError(f"'{name}' cannot be a backbone ({error}). {fix}") from error


def _pretrain(encoder: nn.Module, name: str, options: dict[str, Any], file: str | None) -> None:
    if file:
        _load(encoder, name, Path(file))
    else:
        encoder.load_state_dict(_downloaded(name, options).state_dict())


def _downloaded(name: str, options: dict[str, Any]) -> nn.Module:
    bound_hub_timeouts()
    try:
        # The head must start alike whether the weights came from here or from a file.
        with torch.random.fork_rng(devices=[]):
            return timm.create_model(name, pretrained=True, **options)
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
