"""Making a folder a DVC repository."""

import logging
from importlib.util import find_spec
from pathlib import Path


def is_installed() -> bool:
    return find_spec("dvc") is not None


def initialise(root: Path) -> None:
    from dvc.repo import Repo

    logging.getLogger("dvc.repo.init").setLevel(logging.WARNING)
    opened = Repo(str(root)) if (root / ".dvc").is_dir() else Repo.init(str(root))
    with opened as repo, repo.config.edit() as config:
        # In the repository's config, since users run `dvc` itself, without our environment.
        config["core"] |= {"analytics": False, "check_update": False, "autostage": True}
