"""What a predictor needs from each of its models, whichever library runs it."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from mcm.models.description import ModelDescription


class Member(Protocol):
    description: ModelDescription
    batch_size: int  # the number of frames that it is fastest on
    inexact_batch_size: int

    def __call__(self, frames: NDArray[np.uint8], *, exact: bool = True) -> NDArray[np.float32]:
        """(B, S, S, 3) RGB at the network's size to (B, S, S) probabilities. Thread-safe.

        Unless `exact`, it may compute in less than fp32 where that is faster.
        """

    def keep_to_one_core(self) -> None:
        """From now on, run this thread's calls on this thread alone."""
