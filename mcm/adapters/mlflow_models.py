"""Finding and fetching registered models."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from filelock import FileLock

from mcm.adapters.mlflow_store import Store, every, tolerating
from mcm.errors import UserError, nearest
from mcm.files import atomic_folder
from mcm.models.description import DESCRIPTION_FILE, WEIGHTS_FILE

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities.model_registry import ModelVersion, RegisteredModel

REFERENCE = re.compile(r"(?:models:/)?(?P<name>[\w.-]+)(?:@(?P<alias>[\w-]+)|/(?P<number>\w+))?")
OURS = "mlflow.mcm.split"  # the tag of a registered model that mcm made


@contextmanager
def existing_registry(root: Path | None) -> Iterator[tuple[Store, MlflowClient]]:
    store = Store.of(root)
    if store.database and not store.database.file.exists():
        raise UserError(f"There is no registry at {store}. Run `dvc repro` to make or rebuild it.")
    with store.session() as client:
        yield store, client


def registered_models(client: MlflowClient) -> list[RegisteredModel]:
    return [model for model in every(client.search_registered_models) if OURS in model.tags]


def find_model(client: MlflowClient, name: str) -> RegisteredModel:
    with tolerating("RESOURCE_DOES_NOT_EXIST"), tolerating("INVALID_PARAMETER_VALUE"):
        return client.get_registered_model(name)
    names = [model.name for model in registered_models(client)]
    raise UserError(f"No model named '{name}' is registered. {nearest(name, names)}")


def versions_of(client: MlflowClient, name: str) -> list[ModelVersion]:
    """Oldest first."""
    found = every(client.search_model_versions, f"name = '{name}'", max_results=1000)
    return sorted(found, key=lambda version: int(version.version))


def find_version(client: MlflowClient, reference: str) -> ModelVersion:
    """By `NAME@ALIAS`, `NAME/NUMBER`, `NAME/latest`, or `NAME` for its champion."""
    parts = REFERENCE.fullmatch(reference)
    if parts is None:
        raise UserError(
            f"'{reference}' is not a model. Write models:/NAME@ALIAS or models:/NAME/3."
        )
    model = find_model(client, parts["name"])
    versions = {str(version.version): version for version in versions_of(client, model.name)}
    number = parts["number"]
    if number is None:
        alias = parts["alias"] or "champion"
        if alias not in model.aliases:
            raise UserError(f"{model.name} has no alias '{alias}'. {nearest(alias, model.aliases)}")
        number = str(model.aliases[alias])
    elif number == "latest" and versions:
        number = list(versions)[-1]
    if number not in versions:
        raise UserError(f"{model.name} has no version {number}. It has: {', '.join(versions)}.")
    model_id(versions[number])
    return versions[number]


def model_id(version: ModelVersion) -> str:
    found = version.tags.get("model_id", "")
    if not re.fullmatch(r"[0-9a-f]{16}", found):  # it names folders
        raise UserError(
            f"Version {version.version} of {version.name} was not registered by mcm. Use another."
        )
    return found


def download_model(uri: str, root: Path | None) -> Path:
    """The stored model's folder. It is cached by content, so a moved alias is always followed."""
    with existing_registry(root) as (_, client):
        version = find_version(client, uri)
        folder = _cache(root) / model_id(version)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not all((folder / name).is_file() for name in (DESCRIPTION_FILE, WEIGHTS_FILE)):
                _download(client, version, folder)
        return folder


def _cache(root: Path | None) -> Path:
    if root:
        return root / ".mcm" / "models"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mcm" / "models"


def _download(client: MlflowClient, version: ModelVersion, folder: Path) -> None:
    from mcm.adapters.mlflow_artifacts import Artifacts, is_lost
    from mcm.adapters.mlflow_pyfunc import STORED_MODEL

    source = client.get_model_version_download_uri(version.name, version.version)
    if is_lost(source):
        raise UserError(
            f"The files of {version.name}/{version.version} are gone from {source}. "
            "Run `dvc repro` to put them back."
        )
    with atomic_folder(folder) as partial, TemporaryDirectory(dir=partial) as scratch:
        for file in Artifacts(client, source).get(STORED_MODEL, Path(scratch)).iterdir():
            file.rename(partial / file.name)


def copy_model(uri: str, root: Path | None, out: Path) -> None:
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise UserError(f"{out} already exists. Give a new or empty folder.")
    cached = download_model(uri, root)
    with atomic_folder(out.resolve()) as partial:
        shutil.copytree(cached, partial, dirs_exist_ok=True)
