"""A dataset as the splitter sees it: its manifest and each frame's near-duplicate signature."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mcm.data.manifest import MANIFEST_FILE, Manifest
from mcm.errors import UserError

SIGNATURES_FILE = "signatures.npy"


@dataclass(frozen=True)
class Dataset:
    manifest: Manifest
    signatures: NDArray[np.uint8]  # row i is `manifest.frames[i]`

    def save(self, folder: Path) -> None:
        np.save(folder / SIGNATURES_FILE, self.signatures)
        self.manifest.save(folder / MANIFEST_FILE)

    @classmethod
    def load(cls, folder: Path) -> Self:
        manifest = Manifest.of(folder)
        fix = f"Restore it with `dvc checkout`, or delete {folder} and add the dataset again."
        try:
            signatures = np.load(folder / SIGNATURES_FILE)
        except (OSError, ValueError, EOFError) as error:
            raise UserError(f"{folder / SIGNATURES_FILE} is missing or damaged. {fix}") from error
        if len(signatures) != len(manifest.frames):
            raise UserError(f"{folder / MANIFEST_FILE} has gained or lost frames. {fix}")
        return cls(manifest, signatures)
