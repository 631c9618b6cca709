"""Real git, DVC and MinIO."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.data.files import contents, write_pairs
from tests.support.servers import minio  # noqa: F401

TINY = [f"--set={one}" for one in ("network.width=4", "recipe.size=32", "recipe.epochs=1")]
SHARED = ("data", "outputs/train/a_grouped-unet-0/model")


@pytest.mark.cluster
def test_a_fresh_clone_pulls_the_same_data_split_and_model(tmp_path, minio):  # noqa: F811
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | minio.environment | {"PATH": path}

    def run(folder, *command):
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    minio.client().create_bucket(Bucket="datasets")
    write_pairs(tmp_path / "source", [f"läsion {n}" for n in range(12)])
    first, clone = tmp_path / "first", tmp_path / "clone"
    run(tmp_path, "mcm", "init", first)
    run(first, "mcm", "data", "add", "a", tmp_path / "source")
    run(first, "mcm", "use", "rigorous", "--variants=unet", "--seeds=0", "--no-estimate", *TINY)
    run(first, "dvc", "repro", "train")
    run(first, "dvc", "remote", "add", "--default", "store", "s3://datasets")
    run(first, "dvc", "remote", "modify", "store", "endpointurl", minio.endpoint)
    run(first, "dvc", "push")
    run(first, "git", "add", "--all")
    run(first, "git", "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m", "Run")

    run(tmp_path, "git", "clone", first, clone)
    assert not (clone / "data/raw/a").exists()
    run(clone, "dvc", "pull", "--allow-missing")
    for folder in SHARED:
        assert contents(clone / folder) == contents(first / folder) != {}
    assert "Running stage 'train" not in run(clone, "dvc", "repro", "train")
