"""Which frames must stay together: those that share a video, a patient or a view."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from mcm.data.dataset import Dataset
from mcm.data.duplicates import near_duplicates


class Links:
    """The frames of some datasets as numbered rows, and the ties between them.

    A tie is a name that several rows carry: a video, a patient, a digest, or one pair of
    near-duplicates.
    """

    def __init__(self, datasets: Mapping[str, Dataset]) -> None:
        self.frames = [frame for data in datasets.values() for frame in data.manifest.frames]
        self.datasets = [name for name, data in datasets.items() for _ in data.manifest.frames]
        self.ties: list[list[Hashable]] = []
        for dataset, frame in zip(self.datasets, self.frames, strict=True):
            shared = [frame.image_digest, *filter(None, [frame.public_video])]
            self.ties.append([*shared, *((dataset, group) for group in frame.groups)])
        signatures = np.concatenate([data.signatures for data in datasets.values()])
        for tie, pair in enumerate(near_duplicates(signatures).tolist()):
            for row in pair:
                self.ties[row].append(tie)

    def name(self, row: int) -> str:
        return f"{self.datasets[row]}/{self.frames[row].id}"

    def groups(self, rows: Iterable[int]) -> list[list[int]]:
        """`rows`, parted into sets that no chain of ties among them joins."""
        joined = DisjointSet(rows)
        first_holder: dict[Hashable, int] = {}
        for row in joined:
            for tie in self.ties[row]:
                joined.merge(row, first_holder.setdefault(tie, row))
        members = defaultdict(list)
        for row in joined:
            members[joined[row]].append(row)
        return list(members.values())

    def group_name(self, group: list[int]) -> str:
        """Its first video or patient, or else its first frame."""
        declared = [
            f"{self.datasets[row]}/{name}" for row in group for name in self.frames[row].groups
        ]
        videos = [video for row in group if (video := self.frames[row].public_video)]
        return min(declared or videos or map(self.name, group))
