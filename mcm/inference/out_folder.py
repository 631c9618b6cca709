"""The folder that `mcm predict` fills, and the checks that keep it from destroying anything."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mcm.errors import UserError
from mcm.inference.sources import Source
from mcm.records import Record

RECORD_FILE = "predict.json"
TABLE_FILE = "polyps.csv"
MASKS, PROBABILITIES, OVERLAYS = FOLDERS = ("masks", "probabilities", "overlays")


class PredictRecord(Record):
    """Marks the folder as ours to overwrite, and says what last wrote to it."""

    models: tuple[str, ...]  # each cell's name ...
    cell_hashes: tuple[str, ...]  # ... and hash
    threshold: float


@dataclass(frozen=True)
class OutFolder:
    root: Path

    @property
    def folders(self) -> list[Path]:
        return [self.root / folder for folder in FOLDERS]

    def claim(self, sources: Sequence[Source], record: PredictRecord) -> bool:
        """Returns whether the folder holds the outputs of other models, or another threshold."""
        for folder in (*self.folders, self.root, *self.root.parents):
            if folder.exists() and not folder.is_dir():
                raise UserError(f"{folder} is a file, not a folder. Choose another --out.")
        written = {folder.resolve() for folder in self.folders}
        for source in sources:
            # A link can be overwritten where it lies, and where it points.
            places = {source.path.parent.resolve(), source.path.resolve().parent}
            if any(written & {place, *place.parents} for place in places):
                raise UserError(
                    f"{source.path} is an input, and lies where the outputs go. "
                    "Choose another --out."
                )
        earlier = record
        if (self.root / RECORD_FILE).exists():
            earlier = PredictRecord.load(self.root / RECORD_FILE)
        else:
            # Datasets keep their ground truth in a folder named masks, too.
            filled = [folder for folder in self.folders if any(folder.glob("[!.]*"))]
            for path in (*filled, *self.root.glob(TABLE_FILE)):
                raise UserError(
                    f"{path} was not written by mcm predict, and is left alone. "
                    "Choose another --out."
                )
        record.save(self.root / RECORD_FILE)
        return earlier != record

    def forget_frames(self, video: str) -> None:
        """An earlier, longer video of this name must leave no frames among this one's."""
        for folder in (MASKS, PROBABILITIES):
            for file in (self.root / folder / video).glob("[0-9]" * 6 + "*.png"):
                file.unlink()
