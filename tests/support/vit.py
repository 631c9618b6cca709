"""A tiny ViT backbone, read from a file so that nothing is downloaded."""

import timm
import torch
from safetensors.torch import save_file

from mcm.models.config import NetworkConfig

VIT = "test_vit2"  # 8 blocks, patches of 16, made for 160²


def vit_weights(folder):
    file = folder / "model.safetensors"
    torch.manual_seed(0)
    save_file(timm.create_model(VIT, init_values=0.5).state_dict(), file)
    return file


def vit_config(file, **changes):
    small = {"backbone": VIT, "backbone_file": str(file), "backbone_size": 64, "width": 4}
    return NetworkConfig(architecture="vit", **small | changes)
