"""Finding frames that show the same view, though re-encoded, resized or a moment later."""

import cv2
import numpy as np
from numpy.typing import NDArray

SIDE = 24
RIM = 3  # of a thumbnail: the border that all frames share
MIN_CORRELATION = 0.8  # any lower, and unrelated frames of Kvasir-SEG begin to chain together
BLOCK = 1024


def signature(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A (SIDE, SIDE) grey thumbnail."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return np.asarray(cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA))


def near_duplicates(signatures: NDArray[np.uint8]) -> NDArray[np.int32]:
    """(pairs, 2) row numbers."""
    features = _detail(signatures)
    pairs = [np.empty((0, 2), np.int32)]
    for start in range(0, len(features), BLOCK):
        similar = features[start : start + BLOCK] @ features[start:].T >= MIN_CORRELATION
        pairs.append(np.argwhere(np.triu(similar, k=1)).astype(np.int32) + start)
    return np.concatenate(pairs)


def _detail(signatures: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Unit vectors of what is left without the lighting and the frame's rim, which all share."""
    inner = signatures[:, RIM:-RIM, RIM:-RIM].astype(np.float32)
    detail = np.array([view - cv2.GaussianBlur(view, (0, 0), 3) for view in inner])
    # Squashed, or one hard edge such as a scope's inset picture would outweigh the tissue.
    flat = np.tanh(detail / 8).reshape(len(signatures), -1)
    return flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 0.1)
