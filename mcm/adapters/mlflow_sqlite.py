"""MLflow in a SQLite file, with its artifacts in a folder beside it."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from mcm.files import atomic_file

# MLflow stores these as absolute addresses, and has no call that changes them.
ADDRESS_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


@dataclass(frozen=True)
class Database:
    file: Path

    @property
    def uri(self) -> str:
        # SQLAlchemy decodes percent signs, and takes a question mark to start options.
        return "sqlite:///" + self.file.as_posix().replace("%", "%25").replace("?", "%3F")

    @property
    def artifacts(self) -> Path:
        return self.file.with_name("mlartifacts")

    def lock(self, purpose: str) -> FileLock:
        return FileLock(self.file.with_name(f"{self.file.name}.{purpose}.lock"))

    def state(self) -> object:
        """Differs after any write to the database, and after a run's files are deleted."""
        files = [self.file, self.file.with_name(f"{self.file.name}-wal")]
        stats = [file.stat() for file in files if file.exists()]
        # SQLite counts commits in its header, which shows those too close together for the clock.
        header = b""
        if self.file.exists():
            with self.file.open("rb") as handle:
                header = handle.read(100)
        folders = sorted(self.artifacts.glob("mcm/*/artifacts/*"))
        return self.file, header, [(s.st_ino, s.st_size, s.st_mtime_ns) for s in stats], folders

    def make_ready(self, experiment: str) -> None:
        with self.lock("setup"):
            if self.file.exists() and self.file.stat().st_size:
                self._follow_move(experiment)
            else:
                self._create()

    def _create(self) -> None:
        """Under another name, since MLflow cannot open a file whose migrations were cut short."""
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        with atomic_file(self.file) as partial:
            partial.unlink(missing_ok=True)
            SqlAlchemyStore(Database(partial).uri, self.artifacts.as_uri()).engine.dispose()

    def _follow_move(self, experiment: str) -> None:
        here = self.artifacts.as_uri()
        with closing(sqlite3.connect(self.file, timeout=20)) as connection, connection:
            found = connection.execute(
                "SELECT artifact_location FROM experiments"
                " WHERE name = ? AND artifact_location LIKE 'file:%/mlartifacts/mcm'",
                (experiment,),
            ).fetchone()
            before = found[0].removesuffix("/mcm") if found else here
            if before == here:
                return
            for table, column in ADDRESS_COLUMNS:
                connection.execute(
                    f"UPDATE {table} SET {column} = :here || substr({column}, length(:before) + 1)"
                    f" WHERE instr({column}, :before || '/') = 1",
                    {"here": here, "before": before},
                )
