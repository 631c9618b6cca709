"""Decode a split's frames once, into the cache that later steps map from disk."""

import os
import sys
from functools import partial
from pathlib import Path

from mcm.data.config import PrepareConfig
from mcm.data.images import pixel_digest, read_image
from mcm.data.listing import is_litter
from mcm.data.manifest import Frame, Manifest
from mcm.data.masks import read_mask, size_fault
from mcm.data.parallel import in_threads
from mcm.data.prepared import INDEX_FILE, PreparedIndex
from mcm.data.prepared_writer import PreparedRow, pack_mask, write_arrays
from mcm.data.resize import resize_image, resize_mask
from mcm.data.split import Split, SplitFrame
from mcm.errors import UserError
from mcm.files import atomic_folder


def run(config: PrepareConfig, raw: Path, split_file: Path, out: Path) -> None:
    whole = Split.load(split_file)
    stored = _stored_frames(whole, raw)
    frames = tuple(frame for frame in whole.frames if frame.role != "excluded")
    sizes = sorted(set(config.sizes))
    rows = in_threads(partial(_prepare_frame, stored=stored, raw=raw, sizes=sizes), frames)
    with atomic_folder(out) as folder:
        digests = write_arrays(folder, rows, len(frames), sizes)
        PreparedIndex(
            source=config.source,
            split=whole.model_copy(update={"frames": frames}),
            datasets=config.datasets,
            image_digests=digests,
        ).save(folder / INDEX_FILE)


def _stored_frames(split: Split, raw: Path) -> dict[tuple[str, str], Frame]:
    listed = {(frame.dataset, frame.frame) for frame in split.frames}
    stored: dict[tuple[str, str], Frame] = {}
    for dataset in sorted({dataset for dataset, _ in listed}):
        manifest = Manifest.of(raw / dataset)
        stored |= {(dataset, frame.id): frame for frame in manifest.frames}
        _warn_of_unlisted_images(manifest, raw / dataset)
    if differing := listed ^ stored.keys():
        raise UserError(
            f"Split '{split.name}' and its data differ in {len(differing)} frame(s), such as "
            f"{'/'.join(min(differing))}. Run `dvc checkout`, or `mcm use` to extend the split."
        )
    return stored


def _warn_of_unlisted_images(manifest: Manifest, folder: Path) -> None:
    present = sum(
        not is_litter(name) for _, _, names in os.walk(folder / "images") for name in names
    )
    if present > len(manifest.frames):
        print(
            f"warning: {present - len(manifest.frames)} image(s) were put in {folder} by hand, and "
            f"are not used. Add them with: mcm data add {folder.name} {folder}",
            file=sys.stderr,
        )


def _prepare_frame(
    frame: SplitFrame, stored: dict[tuple[str, str], Frame], raw: Path, sizes: list[int]
) -> PreparedRow:
    files = stored[frame.dataset, frame.frame]
    image = read_image(raw.joinpath(frame.dataset, files.image), audited=True)
    mask_file = raw.joinpath(frame.dataset, files.mask)
    mask = read_mask(mask_file, inverted=files.inverted, audited=True)
    if mismatch := size_fault(image, mask):
        raise UserError(f"{files.image} and its mask {mask_file} {mismatch}")
    return PreparedRow(
        digest=pixel_digest(image),
        images=[resize_image(image, size) for size in sizes],
        masks=[resize_mask(mask, size) for size in sizes],
        shape=mask.shape,
        native_mask=b"" if frame.role == "train" else pack_mask(mask),
    )
