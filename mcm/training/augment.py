"""Augmentation that depends only on the seed, the pass over the data and the frame."""

from random import Random

import albumentations as A
import cv2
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
        # For other hospitals' frames: other distances, light and focus.
        strong = [
            A.SquareSymmetry(p=1),
            A.Affine(
                scale=(0.5, 1.4),
                rotate=(-45, 45),
                translate_percent=(-0.12, 0.12),
                balanced_scale=True,
                border_mode=cv2.BORDER_REFLECT_101,  # a far polyp stays among tissue
                p=0.7,
            ),
            A.ColorJitter(brightness=0.4, contrast=0.4, saturation=0.4, hue=0.08, p=0.8),
            A.GaussianBlur(sigma_limit=(0.3, 1.5), p=0.2),
        ]
        steps = {"paper": paper, "strong": strong, "none": []}[recipe.augmentation]
        self.transform = A.Compose(steps, strict=True)

    def __call__(self, image: Pixels, mask: Pixels, lap: int, row: int) -> tuple[Pixels, Pixels]:
        # `set_random_seed` would seed each transform alike, and both flips would fire together.
        generator = np.random.default_rng([self.seed, lap, row])
        self.transform.set_random_state(generator, Random(int(generator.integers(2**63))))
        result = self.transform(image=image, mask=mask)
        return result["image"], np.ascontiguousarray(result["mask"])
