"""The one predictor behind evaluation, `mcm predict`, `mcm.load`, export and serving."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from mcm.inference.member import Member
from mcm.models.description import ModelDescription
from mcm.runtime import Runtime

THRESHOLD = 0.5


def to_native(probabilities: NDArray[np.float32], shape: tuple[int, int]) -> NDArray[np.float32]:
    """A map at the network's size, resized bilinearly to `shape`, which is (height, width)."""
    return np.asarray(cv2.resize(probabilities, shape[::-1], interpolation=cv2.INTER_LINEAR))


class Predictor:
    def __init__(self, members: Sequence[Member]) -> None:
        self.members = members

    @classmethod
    def from_files(cls, paths: Sequence[Path], runtime: Runtime | None = None) -> Self:
        from mcm.inference.torch_member import TorchMember

        return cls([TorchMember(path, runtime or Runtime()) for path in paths])

    @property
    def descriptions(self) -> list[ModelDescription]:
        return [member.description for member in self.members]

    @property
    def size(self) -> int:
        return self.members[0].description.preprocessing.size

    def probabilities_at_network_size(self, frames: NDArray[np.uint8]) -> NDArray[np.float32]:
        """(B, S, S, 3) RGB to (B, S, S). Any B will do: the batching is done here."""
        maps = np.zeros(frames.shape[:3], np.float32)
        for member in self.members:
            for start in range(0, len(frames), member.batch_size):
                batch = slice(start, start + member.batch_size)
                maps[batch] += member(frames[batch])
        return maps / len(self.members)
