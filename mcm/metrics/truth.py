"""The mask that a split's protocol scores against."""

import numpy as np

from mcm.data.prepared import Prepared
from mcm.metrics.regions import Mask


def held_out_mask(data: Prepared, row: int, network_size: int) -> Mask:
    """At its own size, except under `paper`, which scores at the network's."""
    if data.index.split.protocol == "paper":
        return np.array(data.masks(network_size)[row], bool)
    return data.native_mask(row)
