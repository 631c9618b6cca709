"""What a run says of its origin, from its first epoch on."""

import shutil
import subprocess
from pathlib import Path

from mcm.study.cell import Cell


def git_commit(root: Path | None) -> str | None:
    """The workspace's HEAD, if it has one."""
    if root is None or not shutil.which("git"):
        return None
    command = ["git", "rev-parse", "--verify", "--quiet", "HEAD"]
    return subprocess.run(command, cwd=root, capture_output=True, text=True).stdout.strip() or None


def cell_params(cell: Cell) -> dict[str, str]:
    """Every setting, under the key that it has in a variant of params.yaml."""
    settings = cell.model_dump(mode="json")
    params = {key: str(settings[key]) for key in ("split", "variant", "seed")}
    for section in ("network", "loss", "recipe"):
        params |= {f"{section}.{key}": str(value) for key, value in settings[section].items()}
    return params
