"""How a network is trained. The defaults are the paper's, with Table 2's Kvasir-SEG row."""

from typing import Literal

from pydantic import Field, PositiveFloat

from mcm.records import Settings

Precision = Literal["fp32", "bf16", "fp16"]


class Recipe(Settings):
    size: int = Field(96, ge=32, le=2048)
    epochs: int = Field(100, ge=1)
    batch_size: int = Field(8, ge=1)
    optimizer: Literal["sgd", "adam", "adamw"] = "sgd"
    lr: float = Field(1e-3, gt=0)
    min_lr: float = Field(1e-5, ge=0)
    schedule: Literal["cosine", "constant"] = "cosine"
    momentum: float = Field(0.9, ge=0, lt=1)
    weight_decay: float = Field(1e-4, ge=0)
    augmentation: Literal["paper", "none"] = "paper"
    scales: tuple[PositiveFloat, ...] = Field((1.0,), min_length=1)  # one step at each, per batch
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    start_from: str | None = None  # a stored model's folder, to fine-tune
