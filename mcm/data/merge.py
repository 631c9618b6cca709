"""Adding audited frames to a stored dataset."""

import shutil
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import numpy as np

from mcm.data.audit import Audit
from mcm.data.dataset import Dataset
from mcm.data.listing import all_files
from mcm.data.manifest import Frame, Manifest
from mcm.data.public import known_as
from mcm.data.words import plain
from mcm.errors import UserError
from mcm.files import atomic_folder


@dataclass
class Changes:
    copies: dict[str, Path] = field(default_factory=dict)  # stored path: the user's file
    superseded: list[str] = field(default_factory=list)  # stored masks that give way to copies
    added: list[str] = field(default_factory=list)
    renamed: list[str] = field(default_factory=list)  # added under a new id, as theirs was taken
    new_masks: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        parts = [f"{len(self.added)} frame(s) added"]
        if self.renamed:
            parts.append(f"{len(self.renamed)} under a new id, such as {self.renamed[0]}")
        if self.new_masks:
            parts.append(f"{len(self.new_masks)} mask(s) replaced, such as {self.new_masks[0]}'s")
        return "; ".join(parts) + "."


def merge(stored: Dataset | None, audit: Audit) -> tuple[Dataset, Changes]:
    """A frame with the name and the pixels of a stored one updates it. Any other is new."""
    frames = list(stored.manifest.frames) if stored else []
    signatures = list(stored.signatures) if stored else []
    taken = {plain(frame.id) for frame in frames}
    unclaimed = defaultdict(list)
    for row, frame in enumerate(frames):
        unclaimed[_identity(frame)].append(row)
    changes = Changes()
    for frame, inspected in zip(audit.dataset.manifest.frames, audit.frames, strict=True):
        if rows := unclaimed[_identity(frame)]:
            row = max(rows, key=lambda row: frames[row].id == frame.id)
            rows.remove(row)
            if frame.mask_digest != frames[row].mask_digest:
                changes.superseded.append(frames[row].mask)
                frames[row] = _with_mask_of(frame, frames[row])
                changes.copies[frames[row].mask] = inspected.pair.mask
                changes.new_masks.append(frames[row].id)
            frames[row] = _with_labels_of(frame, frames[row])
            continue
        while plain(frame.id) in taken:
            frame = _renamed(frame, f"{frame.id}~{frame.image_digest[:8]}")
        if frame.id != inspected.pair.id:
            changes.renamed.append(frame.id)
        taken.add(plain(frame.id))
        frames.append(frame)
        signatures.append(inspected.signature)
        changes.copies |= {frame.image: inspected.pair.image, frame.mask: inspected.pair.mask}
        changes.added.append(frame.id)
    manifest = Manifest(known_as=known_as(frame.public for frame in frames), frames=tuple(frames))
    return Dataset(manifest, np.stack(signatures)), changes


def store(dataset: Dataset, changes: Changes, folder: Path) -> None:
    """Copy the files byte for byte. The folder changes all at once, or not at all."""
    gone = {*changes.copies.values(), *(folder / name for name in changes.superseded)}
    present = all_files(folder) if folder.exists() else []
    kept = {file.relative_to(folder).as_posix(): file for file in present if file not in gone}
    listed = {name: folder / name for name in dataset.manifest.files()}
    if lost := [
        file for name, file in listed.items() if not (name in changes.copies or file.exists())
    ]:
        raise UserError(f"{lost[0]} is missing. Restore it with `dvc checkout`.")
    with atomic_folder(folder) as partial:
        for name, source in (kept | listed | changes.copies).items():
            (partial / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, partial / name)
        dataset.save(partial)


def _identity(frame: Frame) -> tuple[str, str]:
    name = PurePosixPath(frame.id).name.removesuffix(f"~{frame.image_digest[:8]}")
    return plain(name), frame.image_digest


def _renamed(frame: Frame, new_id: str) -> Frame:
    image, mask = (PurePosixPath(name).suffix for name in (frame.image, frame.mask))
    paths = {"image": f"images/{new_id}{image}", "mask": f"masks/{new_id}{mask}"}
    return frame.model_copy(update={"id": new_id, **paths})


def _with_mask_of(new: Frame, old: Frame) -> Frame:
    update = _renamed(new, old.id).model_dump(include={"mask", "mask_digest", "inverted"})
    return old.model_copy(update=update)


def _with_labels_of(new: Frame, old: Frame) -> Frame:
    labels = new.model_dump(include={"groups", "role", "public", "public_video"})
    test_sets = tuple(sorted({*old.test_sets, *new.test_sets}))
    stated = {key: value for key, value in labels.items() if value}
    return old.model_copy(update={**stated, "test_sets": test_sets})
