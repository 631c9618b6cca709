"""The workspace's `registry/` folder, from which MLflow's registry can be rebuilt.

<split>.json     the split's `Ledger`, for git
models/<id>/     the bundle of each model that a ledger may need, since later studies replace
                 `outputs/`. Git ignores these.
superseded/      ledgers that disagreed with a shared server's
"""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from mcm.registry.ledger import Ledger


@dataclass(frozen=True)
class Archive:
    folder: Path

    @classmethod
    def of(cls, root: Path | None) -> "Archive | None":
        return None if root is None else cls(root / "registry")

    def splits(self) -> list[str]:
        names = (file.stem for file in self.folder.glob("*.json"))
        return sorted(name for name in names if re.fullmatch(r"\w+", name, re.ASCII))

    def ledger_file(self, split: str) -> Path:
        return self.folder / f"{split}.json"

    def ledger(self, split: str) -> Ledger:
        file = self.ledger_file(split)
        return Ledger.load(file) if file.exists() else Ledger()

    def record(self, split: str, ledger: Ledger) -> None:
        before = self.ledger(split)
        if not ledger.continues(before):
            before.save(self.folder / "superseded" / f"{split}-{before.digest()[:8]}.json")
        if ledger != before:
            ledger.save(self.ledger_file(split))

    def bundle(self, model: str) -> Path:
        return self.folder / "models" / model

    def state(self) -> object:
        """Differs after any change to the ledgers, or to which bundles there are."""
        ledgers = [(split, self.ledger_file(split).read_bytes()) for split in self.splits()]
        return ledgers, sorted(self.folder.glob("models/*"))

    def make_room(self) -> None:
        self.bundle("").mkdir(parents=True, exist_ok=True)
        (self.bundle("") / ".gitignore").write_text("*\n", encoding="utf-8")

    def release(self, split: str) -> None:
        """Remove the copies of challengers that never were champion, and that others replaced."""
        ledger = self.ledger(split)
        champions = {each.model for each in ledger.decisions if each.action != "challenge"}
        for model in {each.model for each in ledger.decisions} - champions:
            if model not in ledger.worth_keeping():
                shutil.rmtree(self.bundle(model), ignore_errors=True)
