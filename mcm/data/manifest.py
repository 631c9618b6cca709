"""What a dataset's folder in data/raw holds."""

from pathlib import Path
from typing import Literal, Self

from mcm.errors import UserError
from mcm.records import Record, Settings

MANIFEST_FILE = "manifest.json"

GivenRole = Literal["train", "val", "test"]


class Frame(Settings):
    id: str
    image: str  # relative to the dataset's folder
    mask: str
    image_digest: str  # of its decoded pixels
    mask_digest: str = ""  # of the mask as it was added, before any edit by hand
    inverted: bool = False  # the mask is dark on a light background
    groups: tuple[str, ...] = ()  # the user's videos or patients, which name nothing elsewhere
    public: str | None = None  # the public dataset that it was recognised in ...
    public_video: str | None = None  # ... and its video there
    role: GivenRole | None = None  # from the user's folders or lists, for the `given` protocol
    test_sets: tuple[str, ...] = ()


class Manifest(Record):
    synthetic: bool = False
    known_as: str | None = None
    frames: tuple[Frame, ...]

    def files(self) -> set[str]:
        return {name for frame in self.frames for name in (frame.image, frame.mask)}

    @classmethod
    def of(cls, folder: Path) -> Self:
        if not (folder / MANIFEST_FILE).is_file():
            raise UserError(
                f"Dataset '{folder.name}' is not in {folder.parent}. "
                f"Get it with `dvc pull`, or add it: mcm data add {folder.name} PATH"
            )
        return cls.load(folder / MANIFEST_FILE)
