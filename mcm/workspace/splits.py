"""A workspace's split files."""

from collections.abc import Mapping
from pathlib import Path

from mcm.data.config import SplitSettings
from mcm.data.dataset import Dataset
from mcm.data.split import Split
from mcm.data.splitter import make_split
from mcm.errors import UserError
from mcm.workspace.layout import Workspace


def write_split(workspace: Workspace, name: str, settings: SplitSettings, family: str) -> Split:
    """Write the split's file, or extend the one that is there. The caller versions it."""
    split = extended_split(workspace, name, settings, family, unsaved={})
    split.save(workspace.split_file(name))
    return split


def extended_split(
    workspace: Workspace,
    name: str,
    settings: SplitSettings,
    family: str | None,
    unsaved: Mapping[str, Dataset],
) -> Split:
    """The split as it will be once the `unsaved` datasets are stored. No `family` keeps its own."""
    file = workspace.split_file(name)
    if is_unpulled(file):
        raise UserError(
            f"{file} is versioned but missing, and a new one could train on its test frames. "
            f"Get it with `dvc pull`, or delete {file.name}.dvc too, to split afresh."
        )
    previous = Split.load(file) if file.exists() else None
    if previous is not None:
        family = family or previous.family
        if (previous.protocol, previous.family) != (settings.protocol, family):
            previous = None  # another split, under the same name
    datasets = {
        dataset: unsaved.get(dataset) or Dataset.load(workspace.raw / dataset)
        for dataset in settings.datasets
    }
    return make_split(name, settings, datasets, family=family, previous=previous)


def is_unpulled(path: Path) -> bool:
    return not path.exists() and path.with_name(f"{path.name}.dvc").exists()
