"""What a network is built from."""

from typing import Literal

from pydantic import Field

from mcm.records import Settings


class NetworkConfig(Settings):
    architecture: Literal["unet", "unetpp", "pranet", "caranet", "sfa", "vit"] = "unetpp"
    width: int = Field(32, ge=4, le=256, multiple_of=4)  # of the top level; it doubles per level
    deep_supervision: bool = False
    ccm: bool = False
    transformer: Literal["none", "all", "encoder", "decoder"] = "none"
    transformer_from_level: int = Field(0, ge=0, le=4)  # shallower blocks get no transformer
    backbone: str | None = None  # a timm name
    backbone_file: str | None = None  # its weights as safetensors, in place of a download
    flips: bool = False  # a prediction averages the logits of the frame and its three flips
    # The rest applies to `vit` alone.
    backbone_size: int = Field(224, ge=32, le=1024)  # the ViT sees the input shrunk to this side
    backbone_blocks: int | None = Field(None, ge=1)  # it keeps only its first blocks
    frozen_blocks: int = Field(0, ge=0)  # these, and the embeddings before them, do not learn
    frozen_mlps: bool = False  # nor does any block's MLP

    @property
    def passes(self) -> int:
        """Through the network, for one prediction."""
        return 4 if self.flips else 1
