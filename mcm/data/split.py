"""The split file: which frame has which role."""

from typing import Literal

from mcm.data.config import ProtocolName
from mcm.records import Name, Record, Settings

Role = Literal["train", "val", "test", "excluded"]


class SplitFrame(Settings):
    dataset: Name
    frame: str  # its id within the dataset
    role: Role
    group: str  # a video, a patient or a set of near-duplicates; unique across datasets
    leaked: bool = False  # held out, yet sharing a group or a duplicate with training
    test_sets: tuple[str, ...] = ()  # the named sets that a test frame is reported in
    reason: str = ""  # why it is excluded


class Split(Record):
    name: Name
    protocol: ProtocolName
    family: Name  # the folds of one k-fold share this; otherwise it is the split's name
    frames: tuple[SplitFrame, ...]

    @property
    def reported_role(self) -> Role:
        """The paper reports on the frames that also picked its checkpoint."""
        return "val" if self.protocol == "paper" else "test"

    def count(self, role: Role) -> int:
        return sum(frame.role == role for frame in self.frames)

    def leaks(self, role: Role) -> int:
        return sum(frame.leaked for frame in self.frames if frame.role == role)
