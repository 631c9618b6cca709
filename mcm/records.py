"""Base classes for validated settings and for the JSON files that we store."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from mcm.errors import UserError
from mcm.files import atomic_file

# No hyphen: DVC joins a split, a variant and a seed with one to name a stage.
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_]+$", max_length=64)]


class Settings(BaseModel):
    """Immutable, and strict about unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:32]


class Record(Settings):
    """A stored JSON file. A subclass raises the default of `format` when its shape changes."""

    format: int = 1

    def save(self, file: Path) -> None:
        with atomic_file(file) as partial:
            partial.write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, file: Path) -> Self:
        try:
            return cls.parse(file.read_bytes(), file)
        except OSError as error:
            raise UserError(f"Cannot read {file}: {error.strerror}.") from error

    @classmethod
    def parse(cls, text: bytes | str, file: Path) -> Self:
        try:
            content = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise UserError(f"{file} is damaged ({error}). Restore or remake it.") from error
        supported = cls.model_fields["format"].default
        found = content.get("format") if isinstance(content, dict) else None
        if isinstance(found, int) and found > supported:
            raise UserError(
                f"{file} has format {found}, and this mcm reads up to {supported}. Upgrade mcm."
            )
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"]))
            raise UserError(
                f"{file} is damaged ({key}: {first['msg']}). Restore or remake it."
            ) from error


class StepConfig(Record):
    """Everything but input folders that decides a step's output."""

    source: str = ""  # fingerprint of the step's code
