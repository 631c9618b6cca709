"""Which backbone a network uses. Apart from backbones.py, since timm takes seconds to load."""

from mcm.models.config import NetworkConfig

PUBLISHED_BACKBONES = {"pranet": "res2net50d.in1k", "caranet": "res2net101d.in1k"}


def backbone_name(config: NetworkConfig) -> str | None:
    published = PUBLISHED_BACKBONES.get(config.architecture)
    return published and (config.backbone or published)
