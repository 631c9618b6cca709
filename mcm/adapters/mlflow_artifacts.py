"""A run's files."""

from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.utils.file_utils import local_file_uri_to_path

from mcm.records import Record


class Artifacts:
    def __init__(self, client: MlflowClient, uri: str) -> None:
        self.uri = uri
        self._files = get_artifact_repository(uri, tracking_uri=client.tracking_uri)

    @classmethod
    def of(cls, client: MlflowClient, run: Run) -> "Artifacts":
        return cls(client, run.info.artifact_uri)

    def mirror(self, path: str, local: Path | None) -> None:
        """Make the folder `path` hold what `local` holds, or nothing."""
        self._remove_stale(path, local)
        if local is not None:
            self._files.log_artifacts(str(local), path)

    def _remove_stale(self, path: str, local: Path | None) -> None:
        for entry in self._files.list_artifacts(path):
            counterpart = local / Path(entry.path).name if local else None
            if counterpart is None or not counterpart.exists():
                self._files.delete_artifacts(entry.path)
            elif entry.is_dir:
                self._remove_stale(entry.path, counterpart)

    def put(self, file: Path) -> None:
        self._files.log_artifact(str(file))

    def get(self, path: str, folder: Path) -> Path:
        return Path(self._files.download_artifacts(path, str(folder)))

    def read[Stored: Record](self, name: str, kind: type[Stored]) -> Stored:
        with TemporaryDirectory() as folder:
            return kind.load(self.get(name, Path(folder)))


def is_lost(uri: str | None) -> bool:
    """Only a folder on this machine is cheap enough to look for on every run."""
    return not uri or (uri.startswith("file:") and not Path(local_file_uri_to_path(uri)).exists())
