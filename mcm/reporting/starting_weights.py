"""Where a method's first weights came from, when its name alone would mislead."""

from collections.abc import Iterator

from mcm.data.prepared import PreparedIndex
from mcm.models.backbone_names import PUBLISHED_BACKBONES, backbone_name
from mcm.models.description import ModelDescription
from mcm.study.cell import Cell


def inherited_leaks(model: ModelDescription, index: PreparedIndex) -> set[tuple[str, str]]:
    """Reported frames that the split keeps apart, yet whose group a parent model had seen."""
    split = index.split
    # Under `paper` the reported frames pick the checkpoint anyway.
    seen = {*model.trained_on, *(model.selected_on if split.reported_role == "test" else ())}
    frames = zip(split.frames, index.image_digests, strict=True)
    groups = {frame.group for frame, digest in frames if digest in seen}
    return {
        (frame.dataset, frame.frame)
        for frame in split.frames
        if frame.role == split.reported_role and frame.group in groups and not frame.leaked
    }


def weight_caveats(cell: Cell, where: str, leaks: int) -> Iterator[str]:
    name, network = cell.variant, cell.network
    backbone = backbone_name(network)
    if backbone != (published := PUBLISHED_BACKBONES.get(network.architecture)):
        yield f"Variant {name} is on {backbone}, in place of {published}."
    if cell.recipe.start_from:
        yield (
            f"On {where}, variant {name} is fine-tuned from {cell.recipe.start_from}. Beyond the "
            f"leak count, {leaks:,} reported frames share a group with frames that model had seen."
        )
    elif backbone and network.backbone_file:
        yield (
            f"Variant {name} has its backbone's weights from {network.backbone_file}. What they "
            "were trained on is unknown, so the leak count does not cover them."
        )
