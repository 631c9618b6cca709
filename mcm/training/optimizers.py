"""The optimiser and its learning-rate schedule."""

import math
from functools import partial
from itertools import chain

import torch
from torch import nn
from torch.optim import Optimizer

from mcm.training.config import Recipe

WARM_UP_SHARE = 0.08  # of the steps, under `warm_cosine` and `trapezoid`
FALLING_SHARE = 0.5  # under `trapezoid`


def build_optimizer(trained: nn.Module, recipe: Recipe, device: torch.device) -> Optimizer:
    on_cuda = device.type == "cuda"
    by_share: dict[float, list[nn.Parameter]] = {}
    for name, parameter in trained.named_parameters():
        if parameter.requires_grad:
            share = recipe.backbone_lr_share if "backbone" in name.split(".") else 1.0
            by_share.setdefault(share, []).append(parameter)
    # A CUDA graph would freeze a plain number.
    rate = partial(torch.tensor, device=device) if on_cuda else float
    groups = [
        {"params": parameters, "share": share, "lr": rate(recipe.lr * share)}
        for share, parameters in by_share.items()
    ]
    if recipe.optimizer == "sgd":
        sgd = torch.optim.SGD(
            groups, momentum=recipe.momentum, weight_decay=recipe.weight_decay, fused=True
        )
        # Fused SGD leaves its buffers unwritten if fp16's scaler skips the first step.
        for parameter in chain(*by_share.values()):
            sgd.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
        return sgd
    adam = torch.optim.Adam if recipe.optimizer == "adam" else torch.optim.AdamW
    return adam(groups, weight_decay=recipe.weight_decay, fused=True, capturable=on_cuda)


def learning_rates(recipe: Recipe, epoch: int, steps: int) -> list[float]:
    """For each step of an epoch counted from 1. `cosine` is torch's `CosineAnnealingLR`."""
    if recipe.schedule == "constant":
        return [recipe.lr] * steps
    if recipe.schedule == "cosine":
        return [annealed(recipe, (epoch - 1) / recipe.epochs)] * steps
    done = [(epoch - 1 + (step + 0.5) / steps) / recipe.epochs for step in range(steps)]
    return [min(recipe.lr * share / WARM_UP_SHARE, annealed(recipe, share)) for share in done]


def annealed(recipe: Recipe, share_done: float) -> float:
    if recipe.schedule == "trapezoid":
        remaining = min(1, (1 - share_done) / FALLING_SHARE)
    else:
        remaining = (1 + math.cos(math.pi * share_done)) / 2
    return recipe.min_lr + (recipe.lr - recipe.min_lr) * remaining


def set_learning_rate(optimizer: Optimizer, lr: float) -> None:
    for group in optimizer.param_groups:
        if isinstance(group["lr"], torch.Tensor):
            group["lr"].fill_(lr * group["share"])
        else:
            group["lr"] = lr * group["share"]
