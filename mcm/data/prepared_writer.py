"""Writing the arrays that `mcm.data.prepared` describes, a row at a time."""

import io
import zipfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

WRITE_BUFFER = 2**20


class PreparedRow(NamedTuple):
    digest: str
    images: list[NDArray[np.uint8]]  # one at each size
    masks: list[NDArray[np.uint8]]
    native_mask: bytes | None


def pack_mask(mask: NDArray[np.bool_]) -> bytes:
    """An .npy file: height and width as little-endian uint32, then a bit per pixel."""
    shape = np.array(mask.shape, "<u4").view(np.uint8)
    content = io.BytesIO()
    np.save(content, np.concatenate([shape, np.packbits(mask)]))
    return content.getvalue()


def write_arrays(
    folder: Path, rows: Iterable[PreparedRow], count: int, sizes: list[int]
) -> tuple[str, ...]:
    """Returns the rows' digests. Plain writes, unlike a memory map, keep memory flat."""
    with ExitStack() as stack:

        def start(name: str, *shape: int) -> BinaryIO:
            file = stack.enter_context((folder / name).open("wb", buffering=WRITE_BUFFER))
            header = {"descr": "|u1", "fortran_order": False, "shape": (count, *shape)}
            np.lib.format.write_array_header_1_0(file, header)
            return file

        files = [start(f"images_{size}.npy", size, size, 3) for size in sizes]
        files += [start(f"masks_{size}.npy", size, size) for size in sizes]
        native = stack.enter_context(zipfile.ZipFile(folder / "native_masks.npz", "w"))
        digests = []
        for number, row in enumerate(rows):
            for file, pixels in zip(files, row.images + row.masks, strict=True):
                file.write(pixels.data)
            if row.native_mask is not None:
                undated = zipfile.ZipInfo(f"{number}.npy")
                native.writestr(undated, row.native_mask, zipfile.ZIP_DEFLATED, compresslevel=1)
            digests.append(row.digest)
    return tuple(digests)
