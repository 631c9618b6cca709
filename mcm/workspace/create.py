"""`mcm init`: a new workspace."""

import shutil
import subprocess
from pathlib import Path

from mcm.adapters import dvc
from mcm.errors import UserError
from mcm.workspace.layout import Workspace

TEMPLATE = Path(__file__).with_name("template")
COPIED = ("dvc.yaml", "params.yaml")
APPENDED = {".gitignore": "gitignore", ".dvcignore": "dvcignore"}


def create_workspace(root: Path) -> Workspace:
    if root.is_file():
        raise UserError(f"{root} is a file. Name a folder.")
    for name in COPIED:
        if (root / name).exists():
            raise UserError(f"{root} already has a {name}. Name another folder.")
    root.mkdir(parents=True, exist_ok=True)
    if shutil.which("git") and dvc.is_installed():
        if not (root / ".git").exists():
            subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
        dvc.initialise(root)
    for name, source in APPENDED.items():
        with (root / name).open("a", encoding="utf-8") as handle:
            handle.write("\n" + (TEMPLATE / source).read_text(encoding="utf-8"))
    for name in COPIED:
        shutil.copyfile(TEMPLATE / name, root / name)
    (root / "data").mkdir(exist_ok=True)
    (root / "data" / ".gitkeep").touch()  # dvc.yaml depends on the folder
    return Workspace(root.resolve())
