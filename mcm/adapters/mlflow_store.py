"""Where MLflow is, and how to reach it. Importing this module does not import mlflow."""

from __future__ import annotations

import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import unquote

from mcm.adapters.mlflow_sqlite import Database
from mcm.errors import UserError

if TYPE_CHECKING:
    from mlflow import MlflowClient

CLIENT_DEFAULTS = {
    # With MLflow's own retries, an outage stalls each call for four minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
}
LOGIN = re.compile(r"(?<=://)([^:/]*)(?::(.*))?@")


@dataclass(frozen=True)
class Store:
    uri: str = field(repr=False)  # may hold a password
    database: Database | None = None

    @classmethod
    def of(cls, root: Path | None) -> Self:
        """MLFLOW_TRACKING_URI if it is set, or else the database of the workspace at `root`."""
        uri = os.environ.get("MLFLOW_TRACKING_URI", "").strip()
        if uri.startswith("sqlite:///") and "?" not in uri:
            file = Path(unquote(uri.removeprefix("sqlite:///")))
        elif re.match(r"https?://|(postgresql|mysql|mssql|sqlite)(\+\w+)?://", uri):
            return cls(uri)
        elif uri:
            raise UserError(
                "MLFLOW_TRACKING_URI must be a server, such as http://HOST:5000, or a database, "
                "such as sqlite:////PATH/mlflow.db. Unset it to use the workspace's own."
            )
        elif root is None:
            raise UserError(
                "No MLflow to use here. Run in a workspace, or set MLFLOW_TRACKING_URI."
            )
        else:
            file = root / "mlflow.db"
        database = Database(file.resolve())
        return cls(database.uri, database)

    @property
    def experiment(self) -> str:
        return os.environ.get("MLFLOW_EXPERIMENT_NAME") or "mcm"

    @property
    def is_server(self) -> bool:
        return self.uri.startswith("http")

    def __str__(self) -> str:
        """The address, with no login or options."""
        return str(self.database.file) if self.database else LOGIN.sub("", self.uri).split("?")[0]

    def explain(self, error: BaseException) -> str:
        """One line on what went wrong, with no secret in it."""
        cause = error
        while cause.__context__:
            cause = cause.__context__
        if isinstance(cause, OSError):  # "Connection refused", under four layers of retry messages
            error = cause
        text = str(error).replace(self.uri, str(self))
        login = LOGIN.search(self.uri)
        for secret in (login[2] if login else None, self.uri.partition("?")[2]):
            if secret:
                text = text.replace(secret, "***").replace(unquote(secret), "***")
        return f"{' '.join(text.split()):.400}"

    def connect(self) -> MlflowClient:
        for key, value in CLIENT_DEFAULTS.items():
            os.environ.setdefault(key, value)
        from mlflow import MlflowClient

        uri = self.uri
        if self.database:
            self.database.make_ready(self.experiment)
        elif self.is_server and (login := LOGIN.search(uri)):
            # MLflow quotes its address in errors and logs, so it is given the login apart.
            os.environ["MLFLOW_TRACKING_USERNAME"] = unquote(login[1])
            os.environ["MLFLOW_TRACKING_PASSWORD"] = unquote(login[2] or "")
            uri = str(self)
        return MlflowClient(uri, registry_uri=uri)

    def check(self) -> None:
        """Fail now, and not after training, if MLflow is away or refuses the login."""
        with self.session() as client:
            client.search_registered_models(max_results=1)

    @contextmanager
    def session(self) -> Iterator[MlflowClient]:
        """A client, whose failures reach the user as one message."""
        advice = (
            "If the file is damaged, delete it: `dvc repro` rebuilds it with no retraining."
            if self.database
            else "Check the server, and MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD if "
            "it has a login. Then run again: nothing is lost."
        )
        try:
            yield self.connect()
        except Exception as error:
            from mlflow.exceptions import MlflowException
            from requests import RequestException
            from sqlalchemy.exc import SQLAlchemyError

            if isinstance(
                error, MlflowException | RequestException | SQLAlchemyError | sqlite3.Error
            ):
                raise UserError(f"MLflow at {self}: {self.explain(error)}\n{advice}") from None
            raise


def every(search: Callable[..., Any], *arguments: Any, **options: Any) -> list[Any]:
    """All pages of a search."""
    page = search(*arguments, **options)
    found = list(page)
    while page.token:
        page = search(*arguments, **options, page_token=page.token)
        found += page
    return found


@contextmanager
def tolerating(code: str) -> Iterator[None]:
    """Suppress one of MLflow's error codes."""
    from mlflow.exceptions import MlflowException

    try:
        yield
    except MlflowException as error:
        if error.error_code != code:
            raise
