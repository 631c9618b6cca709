"""Finding the runs of one video among numbered frames that name no video."""

import re
from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from mcm.data.duplicates import RIM

MIN_FRAMES = 20
# Between frames 1 apart and frames far apart: CVC's videos have over 0.5, Kvasir-SEG's stills 0.02.
MIN_CONTRAST = 0.3
REACH = 5  # a blurred frame or two does not end a shot


def same_shot(ids: Mapping[int, str], signatures: NDArray[np.uint8]) -> list[tuple[int, int]]:
    """Pairs of rows that follow each other with no cut between. `ids` are some rows' frame ids."""
    series = defaultdict(list)
    for row, frame in ids.items():
        if numbered := re.fullmatch(r"(.*?)(\d+)([^\d/]*)", frame):
            series[numbered[1], numbered[3]].append((int(numbered[2]), row))
    pairs = []
    for members in series.values():
        if len(members) >= MIN_FRAMES:
            rows = [row for _, row in sorted(members)]
            pairs += [(rows[n], rows[n + 1]) for n in np.flatnonzero(_uncut(signatures[rows]))]
    return pairs


def _uncut(signatures: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """For each frame but the last, whether similar frames lie on both sides of the gap after it."""
    views = signatures[:, RIM:-RIM, RIM:-RIM].reshape(len(signatures), -1).astype(np.float32)
    views -= views.mean(axis=1, keepdims=True)
    views /= np.linalg.norm(views, axis=1, keepdims=True) + 0.1

    def correlations(apart: int) -> NDArray[np.float32]:
        return np.asarray((views[:-apart] * views[apart:]).sum(axis=1))

    near, far = np.median(correlations(1)), np.median(correlations(len(views) // 2))
    uncut = np.zeros(len(views) - 1, bool)
    if near - far >= MIN_CONTRAST:  # otherwise these are stills, and their order says nothing
        for apart in range(1, REACH + 1):
            for first in np.flatnonzero(correlations(apart) >= (2 * near + far) / 3):
                uncut[first : first + apart] = True
    return uncut
