"""The one image reader."""

from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from mcm.data.decode import decode


def read_image(source: Path | bytes, *, audited: bool = False) -> NDArray[np.uint8]:
    """(H, W, 3) RGB, upright. Alpha is dropped."""
    pixels = np.atleast_3d(decode(source, audited=audited).pixels)
    colour = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., :1].repeat(3, axis=2)
    return np.ascontiguousarray(_to_8_bit(colour))


def pixel_digest(image: NDArray[Any]) -> str:
    """The same for the same pixels, whatever file they came from."""
    digest = xxhash.xxh3_128(str(image.shape).encode())
    digest.update(np.ascontiguousarray(image).data)
    return digest.hexdigest()


def _to_8_bit(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    if pixels.dtype == np.uint8:
        return pixels
    values = np.nan_to_num(pixels.astype(np.float32)).clip(min=0)
    peak = values.max()
    # Cameras keep 10 or 12 bits in 16-bit files, and floats run from 0 to 1.
    white = next((level for level in (1, 255, 1023, 4095, 65535) if peak <= level), peak)
    return np.rint(values * (255 / white)).astype(np.uint8)
