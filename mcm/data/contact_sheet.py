"""One picture of a dataset's masks over their frames, to check them by eye."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from mcm.data.images import read_image
from mcm.data.inspection import Inspected
from mcm.data.masks import read_mask
from mcm.data.parallel import in_threads
from mcm.data.resize import resize_image, resize_mask
from mcm.files import atomic_file
from mcm.inference.overlay import overlay

TILE, CAPTION, COLUMNS, ROWS = 192, 18, 8, 6


def write_contact_sheet(frames: list[Inspected], file: Path) -> None:
    """Suspect masks first, then frames spread evenly from the smallest polyp to the largest."""
    suspect = [f for f in frames if f.looks_inverted or not f.looks_drawn][:COLUMNS]
    rest = sorted(set(frames) - set(suspect), key=lambda frame: (frame.polyp_share, frame.pair.id))
    count = min(len(rest), COLUMNS * ROWS - len(suspect))
    spread = [rest[round(place)] for place in np.linspace(0, len(rest) - 1, count)]
    tiles = list(in_threads(_tile, suspect + spread))
    columns = min(COLUMNS, len(tiles))
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % columns)
    sheet = np.vstack([np.hstack(tiles[n : n + columns]) for n in range(0, len(tiles), columns)])
    suffix = ".jpg" if file.suffix.lower() in (".jpg", ".jpeg") else ".png"
    with atomic_file(file) as partial:
        partial.write_bytes(cv2.imencode(suffix, sheet[..., ::-1])[1].data)


def _tile(frame: Inspected) -> NDArray[np.uint8]:
    image = resize_image(read_image(frame.pair.image), TILE)
    mask = resize_mask(read_mask(frame.pair.mask, inverted=frame.inverted), TILE)
    caption = np.zeros((CAPTION, TILE, 3), np.uint8)
    size = "inverted?" if frame.looks_inverted else f"{frame.polyp_share:.1%}"
    text = f"{frame.pair.id[-18:]} {size}"
    cv2.putText(caption, text, (2, 12), cv2.FONT_HERSHEY_SIMPLEX, 0.38, (255,) * 3, 1, cv2.LINE_AA)
    return np.vstack([overlay(image, mask.view(bool)), caption])
