"""Finding the file that a table or an annotation means by a name."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from mcm.data.listing import without_image_suffix
from mcm.data.words import plain


def unpadded(text: str) -> str:
    """Spreadsheets turn 007 into 7, and 7 into 7.0."""
    number = re.fullmatch(r"0*(\d+?)(?:[.,]0+)?", text)
    return number[1] if number else text


class Lookup[Value]:
    """Takes a path or any ending of it, with either slash, and with or without its extension."""

    def __init__(self, files: Iterable[tuple[Path | str, Value]]) -> None:
        self._values: dict[tuple[str, ...], dict[Value, None]] = defaultdict(dict)
        for file, value in files:
            for ending in _endings(str(file)):
                self._values[ending][value] = None

    def __call__(self, name: str) -> list[Value]:
        """Whatever shares the longest ending with `name`: one value, unless it is unclear."""
        found = (self._values[ending] for ending in _endings(name) if ending in self._values)
        return list(next(found, ()))


def _endings(path: str) -> list[tuple[str, ...]]:
    *folders, name = re.split(r"[\\/]+", plain(path))
    stem = without_image_suffix(name)
    # Marked apart, so that `1` finds `01` only where there is no `1`.
    spellings = [name, stem, f"#{unpadded(stem)}"]
    return [(*folders[start:], last) for start in range(len(folders) + 1) for last in spellings]
