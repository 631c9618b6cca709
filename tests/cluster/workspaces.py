"""Workspaces to submit from."""

import os
import subprocess
import sys
from pathlib import Path

import yaml

import mcm
from mcm.workspace.create import create_workspace
from mcm.workspace.use import Choices, use_study, write_missing_splits
from tests.cluster.kfp_api import Pipeline

IMAGE = f"localhost/mcm:{mcm.__version__}@sha256:{'0' * 64}"


def demo_workspace(folder, **choices):
    workspace = create_workspace(folder)
    use_study(workspace, "demo", Choices(**choices))
    write_missing_splits(workspace)
    return workspace


def set_remote(workspace, server, url="s3://mcm/data"):
    (workspace.root / ".dvc" / "config.local").write_text(
        f"[core]\nremote = store\n['remote \"store\"']\nurl = {url}\n"
        f"endpointurl = {server.endpoint}\nregion = us-east-1\n"
        f"access_key_id = {server.access_key}\nsecret_access_key = {server.secret_key}\n"
    )


def run_in(workspace, *command, check=True, **environment):
    """Run `mcm …` or `dvc …` as a user would, on one thread."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    settings = {"PATH": path, "OMP_NUM_THREADS": "1", "AWS_EC2_METADATA_DISABLED": "true"}
    done = subprocess.run(
        [str(part) for part in command],
        cwd=workspace.root,
        env=os.environ | settings | environment,
        capture_output=True,
        text=True,
        timeout=1200,
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def read_pipeline(file):
    return Pipeline(*yaml.safe_load_all(file.read_text()))
