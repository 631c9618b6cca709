"""A stored model with random weights. It costs as much to run as a trained one."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from mcm.data.resize import resize_image
from mcm.models.build import as_maps, build_network
from mcm.models.config import NetworkConfig
from mcm.models.description import ModelDescription, Preprocessing
from mcm.models.normalise import Normalise
from mcm.models.store import NETWORK_PREFIX, save_model
from mcm.study.cell import Cell
from mcm.training.config import Recipe

POLYP_SHARE = 0.2


@torch.no_grad()
def save_untrained_model(
    folder: Path, config: NetworkConfig, size: int, example: NDArray[np.uint8], seed: int = 0
) -> None:
    """A U-Net or U-Net++, its head set to find polyp in part of `example` and not in all of it."""
    torch.manual_seed(seed)
    network = build_network(config, pretrained=False)
    preprocessing = Preprocessing(size=size)
    frame = Normalise(preprocessing)(torch.tensor(resize_image(example, size))[None])
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    network(frame)  # gives BatchNorm its statistics
    logits = as_maps(network.eval()(frame))[-1]
    head = network.get_submodule("heads")[-1]  # type: ignore[index]
    head.bias -= logits.quantile(1 - POLYP_SHARE)
    description = ModelDescription(
        cell=Cell(
            split="none", variant="untrained", seed=seed, network=config, recipe=Recipe(size=size)
        ),
        cell_hash="untrained",
        preprocessing=preprocessing,
        protocol="grouped",
        datasets={},
        synthetic=True,
        precision="fp32",
        parameters=sum(parameter.numel() for parameter in network.parameters()),
        best_epoch=0,
        val_dice=None,
        trained_on=(),
        selected_on=(),
    )
    save_model(folder, description, network.state_dict(prefix=NETWORK_PREFIX))
