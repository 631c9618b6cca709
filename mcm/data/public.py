"""Recognising frames of the public datasets by their masks, under any name and in any encoding.

public_masks.csv holds `appearance.shape_numbers` for each of their masks, with the first frame of
its video, from the dataset's README. The numbers describe an ellipse close to the polyp, so a row
must not say which frame it is from: the rows are sorted by value.
"""

import csv
from collections import Counter
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from mcm.data.inspection import Inspected

TOLERANCE = 4  # thousandths of the frame; a copy at half the size stays within it
MIN_MATCHES = 20
ETIS_SHAPE = (966, 1225)


class PublicDataset(NamedTuple):
    frames: int
    recipe: dict[str, float]  # its row of the paper's Table 2


def _recipe(size: int, epochs: int, batch_size: int, momentum: float) -> dict[str, float]:
    return {"size": size, "epochs": epochs, "batch_size": batch_size, "momentum": momentum}


PUBLIC = {
    "kvasir_seg": PublicDataset(1000, _recipe(96, 100, 8, 0.9)),  # Jha et al., 2020
    "cvc_clinicdb": PublicDataset(612, _recipe(96, 200, 8, 0.937)),  # Bernal et al., 2015
    "cvc_colondb": PublicDataset(380, _recipe(96, 100, 4, 0.9)),  # Bernal et al., 2012
    "etis_larib": PublicDataset(196, _recipe(128, 200, 4, 0.937)),  # Silva et al., 2014
}


class Origin(NamedTuple):
    dataset: str | None = None
    video: str | None = None


def recognise(frames: Sequence[Inspected]) -> list[Origin]:
    known = _known_masks()
    tree = KDTree(np.array([row[2:] for row in known], int))
    distances, rows = tree.query([frame.shape_numbers for frame in frames], p=np.inf)
    origins = [
        _origin(*known[row][:2]) if distance <= TOLERANCE else Origin()
        for distance, row in zip(distances, rows, strict=True)
    ]
    # Among many masks, a few resemble a public one by chance.
    counts = Counter(origin.dataset for origin in origins)
    enough = min(max(MIN_MATCHES, len(frames) / 100), len(frames) / 2)
    origins = [origin if counts[origin.dataset] >= enough else Origin() for origin in origins]
    # We hold no numbers for ETIS-Larib's masks, but its frames have a size of their own.
    is_etis = [frame.shape == ETIS_SHAPE for frame in frames]
    if sum(is_etis) == PUBLIC["etis_larib"].frames:
        return [Origin("etis_larib") if e else o for e, o in zip(is_etis, origins, strict=True)]
    return origins


def known_as(origins: Iterable[str | None]) -> str | None:
    """The public dataset that these frames are, give or take a few."""
    counts = Counter(origins)
    for name, dataset in PUBLIC.items():
        if counts[name] >= 0.95 * max(dataset.frames, counts.total()):
            return name
    return None


def _known_masks() -> list[list[str]]:
    text = files("mcm.data").joinpath("public_masks.csv").read_text(encoding="utf-8")
    return list(csv.reader(text.splitlines()))[1:]


def _origin(dataset: str, video_start: str) -> Origin:
    return Origin(dataset, f"{dataset}/video from frame {video_start}" if video_start else None)
