"""A hash of the code that a step runs, the same in a checkout and in an installed package."""

import ast
import hashlib
from functools import cache
from pathlib import Path

import mcm

PACKAGE = Path(mcm.__file__).parent
_SIGNS_OF_DATA_FILES = (b"__file__", b"resources", b"PackageLoader")


def step_fingerprint(step: str) -> str:
    digest = hashlib.sha256()
    for name in sorted(file.relative_to(PACKAGE).as_posix() for file in step_files(step)):
        # Git on Windows may check out the same code with other line ends.
        digest.update(name.encode() + (PACKAGE / name).read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]


def step_files(step: str) -> set[Path]:
    """The step's module, all of ours that it imports at any depth, and their data files."""
    files: set[Path] = set()
    waiting = [PACKAGE / "steps" / f"{step}.py"]
    while waiting:
        if (file := waiting.pop()) not in files:
            files.add(file)
            waiting += _needs(file) if file.suffix == ".py" else []
    return files


@cache
def _needs(module: Path) -> list[Path]:
    source = module.read_bytes()
    names = []
    for statement in _statements(ast.parse(source)):
        if isinstance(statement, ast.Import):
            names += [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom):
            names += [f"{statement.module}"]
            names += [f"{statement.module}.{alias.name}" for alias in statement.names]
    ours = [name.split(".")[1:] for name in names if name.startswith("mcm.")]
    files = [PACKAGE.joinpath(*parts).with_suffix(".py") for parts in ours]
    if module.parent != PACKAGE and any(sign in source for sign in _SIGNS_OF_DATA_FILES):
        files += [
            file
            for file in module.parent.rglob("[!.]*")
            if file.suffix != ".py" and "__pycache__" not in file.parts
        ]
    return [file for file in files if file.is_file()]


def _statements(node: ast.AST) -> list[ast.AST]:
    """Several times faster than `ast.walk`, since no expression holds an import."""
    children = [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)]
    return [node, *(statement for child in children for statement in _statements(child))]
