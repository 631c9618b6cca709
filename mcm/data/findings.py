"""What an audit finds: problems, which stop a dataset from being added, and notes, which don't."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from mcm.data.words import readable
from mcm.records import Settings


class Problem(Settings):
    kind: str
    file: str
    message: str  # what is wrong with it, and the fix


class Note(Settings):
    kind: str
    message: str
    files: tuple[str, ...]


@dataclass
class Findings:
    root: Path  # files are named from here
    problems: list[Problem] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    def name(self, file: Path) -> str:
        shown = file.relative_to(self.root) if file.is_relative_to(self.root) else file
        return readable(shown.as_posix())

    def problem(self, kind: str, file: Path, message: str) -> None:
        self.problems.append(Problem(kind=kind, file=self.name(file), message=message))

    def note(self, kind: str, files: Iterable[Path], message: str) -> None:
        """Nothing is noted about no files. `message` follows their count."""
        if names := tuple(map(self.name, files)):
            self.notes.append(Note(kind=kind, message=f"{len(names)} {message}", files=names))
