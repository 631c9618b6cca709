"""Augmentation that depends only on the seed, the epoch and the frame."""

from random import Random

import albumentations as A
import numpy as np
from numpy.typing import NDArray

from mcm.training.config import Recipe

Pixels = NDArray[np.uint8]


class Augmenter:
    def __init__(self, recipe: Recipe, seed: int) -> None:
        self.seed = seed
        paper = [
            A.RandomRotate90(p=0.5),
            A.HorizontalFlip(p=0.5),
            A.VerticalFlip(p=0.5),
            A.ColorJitter(brightness=0.3, contrast=0.3, saturation=0.3, hue=0.05, p=0.5),
        ]
        self.transform = A.Compose({"paper": paper, "none": []}[recipe.augmentation], strict=True)

    def __call__(self, image: Pixels, mask: Pixels, epoch: int, row: int) -> tuple[Pixels, Pixels]:
        # `set_random_seed` would seed each transform alike, and both flips would fire together.
        generator = np.random.default_rng([self.seed, epoch, row])
        self.transform.set_random_state(generator, Random(int(generator.integers(2**63))))
        result = self.transform(image=image, mask=mask)
        return result["image"], np.ascontiguousarray(result["mask"])
