"""The optimiser and its learning-rate schedule."""

import math
from collections.abc import Iterable

import torch
from torch import nn

from mcm.training.config import Recipe


def build_optimizer(
    parameters: Iterable[nn.Parameter], recipe: Recipe, device: torch.device
) -> torch.optim.Optimizer:
    on_cuda = device.type == "cuda"
    # A CUDA graph would freeze a plain number.
    lr = torch.tensor(recipe.lr, device=device) if on_cuda else recipe.lr
    if recipe.optimizer == "sgd":
        sgd = torch.optim.SGD(
            parameters, lr, momentum=recipe.momentum, weight_decay=recipe.weight_decay, fused=True
        )
        # Fused SGD leaves its buffers unwritten if fp16's scaler skips the first step.
        for parameter in sgd.param_groups[0]["params"]:
            sgd.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
        return sgd
    adam = torch.optim.Adam if recipe.optimizer == "adam" else torch.optim.AdamW
    return adam(parameters, lr, weight_decay=recipe.weight_decay, fused=True, capturable=on_cuda)


def learning_rate(recipe: Recipe, epoch: int) -> float:
    """For an epoch counted from 1; the cosine is torch's `CosineAnnealingLR` over all epochs."""
    if recipe.schedule == "constant":
        return recipe.lr
    remaining = (1 + math.cos(math.pi * (epoch - 1) / recipe.epochs)) / 2
    return recipe.min_lr + (recipe.lr - recipe.min_lr) * remaining


def set_learning_rate(optimizer: torch.optim.Optimizer, lr: float) -> None:
    for group in optimizer.param_groups:
        if isinstance(group["lr"], torch.Tensor):
            group["lr"].fill_(lr)
        else:
            group["lr"] = lr
