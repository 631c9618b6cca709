"""Leaks that a split cannot know of: those that a fine-tuned model brings from its parent."""

from mcm.data.prepared import PreparedIndex
from mcm.data.split import Role
from mcm.models.description import ModelDescription


def inherited_leaks(model: ModelDescription, index: PreparedIndex) -> set[int]:
    """The held-out rows that share a group with a frame that the model saw in another split."""
    frames = list(zip(index.split.frames, index.image_digests, strict=True))

    def groups_among(seen: tuple[str, ...], own_role: Role) -> set[str]:
        foreign = set(seen) - {image for frame, image in frames if frame.role == own_role}
        return {frame.group for frame, image in frames if image in foreign}

    trained = groups_among(model.trained_on, "train")
    # Validation frames pick the checkpoint, so to a test frame they are part of training.
    spoilt = {"val": trained, "test": trained | groups_among(model.selected_on, "val")}
    return {
        row for row, (frame, _) in enumerate(frames) if frame.group in spoilt.get(frame.role, ())
    }
