"""The baseline's training: eager fp32 steps, on files that it decodes anew every epoch."""

from collections.abc import Callable
from pathlib import Path

import albumentations as A
import cv2
import numpy as np
import torch
from scipy.ndimage import distance_transform_edt
from torch.utils.data import DataLoader, Dataset

from mcm.bench.plain_network import PlainNetwork
from mcm.losses.moa import MOALoss
from mcm.study.cell import Cell

Pair = tuple[Path, Path]
Sample = tuple[torch.Tensor, torch.Tensor, torch.Tensor]


class PlainTrainer:
    """With `compiled`, the same under autocast and `torch.compile`."""

    def __init__(self, cell: Cell, device: torch.device, *, compiled: bool = False) -> None:
        recipe = cell.recipe
        self.device = device
        self.compiled = compiled
        self.network = PlainNetwork(cell.network).to(device)
        self.forward = torch.compile(self.network) if compiled else self.network
        self.loss = MOALoss(cell.loss).to(device)
        self.optimizer = torch.optim.SGD(
            [*self.network.parameters(), *self.loss.parameters()],
            recipe.lr,
            momentum=recipe.momentum,
            weight_decay=recipe.weight_decay,
        )

    def logits(self, images: torch.Tensor) -> torch.Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.compiled):
            return self.forward(images.to(self.device)).float()

    def step(self, images: torch.Tensor, masks: torch.Tensor, distances: torch.Tensor) -> None:
        self.optimizer.zero_grad()
        self.loss(self.logits(images), masks.to(self.device), distances.to(self.device)).backward()
        self.optimizer.step()


class Files(Dataset[Sample]):
    def __init__(self, pairs: list[Pair], size: int, *, training: bool) -> None:
        self.pairs = pairs
        self.training = training
        random = [A.RandomRotate90(p=0.5), A.HorizontalFlip(), A.VerticalFlip()]
        random.append(A.ColorJitter(0.3, 0.3, 0.3, 0.05))
        # Resizing first is the cheaper order.
        self.transform = A.Compose([A.Resize(size, size), *random * training, A.Normalize()])

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, index: int) -> Sample:
        image_file, mask_file = self.pairs[index]
        result = self.transform(
            image=cv2.imread(str(image_file), cv2.IMREAD_COLOR_RGB),
            mask=cv2.imread(str(mask_file), cv2.IMREAD_GRAYSCALE),
        )
        mask = result["mask"] > 127
        distance = np.zeros(mask.shape)
        if self.training:
            distance = distance_transform_edt(~mask) - distance_transform_edt(mask)
        arrays = result["image"].transpose(2, 0, 1).copy(), mask[None], distance[None]
        image, masks, distances = (torch.from_numpy(array).float() for array in arrays)
        return image, masks, distances


def plain_epoch(
    cell: Cell, train: list[Pair], val: list[Pair], device: torch.device, *, compiled: bool
) -> Callable[[], float]:
    trainer, recipe = PlainTrainer(cell, device, compiled=compiled), cell.recipe
    training = DataLoader(Files(train, recipe.size, training=True), recipe.batch_size, shuffle=True)
    validation = DataLoader(Files(val, recipe.size, training=False), recipe.batch_size)

    def epoch() -> float:
        trainer.network.train()
        for batch in training:
            trainer.step(*batch)
        trainer.network.eval()
        dice = []
        with torch.no_grad():
            for images, masks, _ in validation:
                predicted, truth = trainer.logits(images) > 0, masks.to(device)
                dice.append(2 * (predicted * truth).sum((2, 3)) / (predicted + truth).sum((2, 3)))
        return torch.cat(dice).nanmean().item()

    return epoch
