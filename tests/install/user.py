"""A user's machine: a clone of this working tree, and an environment that has never seen it."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
UV = CHECKOUT / ".tools" / "uv" / "bin" / "uv"
PYTHON = os.environ.get("MCM_TEST_PYTHON") or sys.executable
PINS = [] if os.environ.get("MCM_TEST_UNPINNED") else ["--constraint=constraints.txt"]

SMALL = "--no-estimate --set recipe.epochs=1 --set recipe.epoch_frames=8"
SMALL_DEMO = f"{SMALL} --set recipe.size=32 --set network.width=4 --variants mcm"


class User:
    def __init__(self, home):
        self.home = home
        self.clone = home / "mcm"
        self.venv = home / "mcm-env"
        others = [
            folder
            for folder in os.environ["PATH"].split(os.pathsep)
            if not shutil.which("mcm", path=folder)
        ]
        self._environment = os.environ | {
            "PATH": os.pathsep.join([str(self.venv / "bin"), *others]),
            "VIRTUAL_ENV": str(self.venv),
            # Inside the environment, so that its 5 GB go when that does.
            "UV_CACHE_DIR": str(self.venv / "uv-cache"),
        }
        for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "PYTEST_CURRENT_TEST", "MAKEFLAGS"):
            self._environment.pop(name, None)

    def set_up(self):
        listed = self.run("git ls-files -z --cached --others --exclude-standard", CHECKOUT)
        for name in listed.split("\0")[:-1]:
            if os.path.lexists(CHECKOUT / name):
                (self.clone / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(CHECKOUT / name, self.clone / name, follow_symlinks=False)
        self.run("git init --quiet", self.clone)
        self.commit()
        self.run(shlex.join([PYTHON, "-m", "venv", "--without-pip", str(self.venv)]), self.home)

    def commit(self):
        identity = "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false"
        self.run(f"git add --all && git {identity} commit --quiet --message Test", self.clone)

    def uv(self, *arguments):
        self.run(shlex.join([str(UV), *map(str, arguments)]), self.clone)

    def install(self, source):
        """By uv, since pip takes minutes over torch."""
        self.uv("pip", "install", "--reinstall-package=mcm-unetpp", *PINS, source)

    def run(self, script, folder):
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=folder,
            env=self._environment,
            capture_output=True,
            text=True,
            timeout=1200,
        )
        assert done.returncode == 0, f"{script}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
        return done.stdout
