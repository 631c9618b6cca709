"""Writing the arrays that `mcm.data.prepared` describes, a row at a time."""

import zlib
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
    shape: tuple[int, ...]
    native_mask: bytes  # empty for a training frame


def pack_mask(mask: NDArray[np.bool_]) -> bytes:
    return zlib.compress(np.packbits(mask).data, level=1)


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
        digests, shapes, packed = [], [], []
        for row in rows:
            for file, pixels in zip(files, row.images + row.masks, strict=True):
                file.write(pixels.data)
            digests.append(row.digest)
            shapes.append(row.shape)
            packed.append(row.native_mask)
    np.savez(
        folder / "native_masks.npz",
        shapes=shapes,
        starts=np.cumsum([0, *map(len, packed)]),
        bits=np.frombuffer(b"".join(packed), np.uint8),
    )
    return tuple(digests)
