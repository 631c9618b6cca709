"""How a network is trained. The defaults are the paper's, with Table 2's Kvasir-SEG row."""

from typing import Literal

from pydantic import Field, PositiveFloat

from mcm.records import Settings

Precision = Literal["fp32", "bf16", "fp16"]

GROWING_SHARE = 0.7  # of the epochs; the rest are at full size
SIZE_STEP = 28  # whole patches of the ViT, and whole pixels at the decoder's stride of 4


class Recipe(Settings):
    size: int = Field(96, ge=32, le=2048)
    epochs: int = Field(100, ge=1)
    epoch_frames: int | None = Field(None, ge=1)  # by default, each training frame once
    batch_size: int = Field(8, ge=1)
    optimizer: Literal["sgd", "adam", "adamw"] = "sgd"
    lr: float = Field(1e-3, gt=0)
    backbone_lr_share: float = Field(1.0, gt=0)  # a backbone learns at this share of the rate
    min_lr: float = Field(1e-5, ge=0)
    schedule: Literal["cosine", "constant", "warm_cosine", "trapezoid"] = "cosine"
    momentum: float = Field(0.9, ge=0, lt=1)
    weight_decay: float = Field(1e-4, ge=0)
    augmentation: Literal["paper", "strong", "none"] = "paper"
    scales: tuple[PositiveFloat, ...] = Field((1.0,), min_length=1)  # one step at each, per batch
    first_size: int | None = Field(None, ge=32)  # training frames grow from this side to `size`
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    start_from: str | None = None  # a stored model's folder, to fine-tune

    def frames_per_epoch(self, training_frames: int) -> int:
        return self.epoch_frames or training_frames

    def size_in(self, epoch: int) -> int:
        """The side of the training frames, in an epoch counted from 1."""
        growing = int(GROWING_SHARE * self.epochs)
        if self.first_size is None or self.first_size >= self.size or epoch > growing:
            return self.size
        side = self.first_size + (self.size - self.first_size) * (epoch - 1) / growing
        return min(self.size, max(2, round(side / SIZE_STEP)) * SIZE_STEP)

    def work(self, epochs: int) -> float:
        """What the first `epochs` cost, counted in epochs at full size."""
        if self.first_size is None:
            return epochs
        return sum((self.size_in(epoch + 1) / self.size) ** 2 for epoch in range(epochs))
