import shutil

import pytest

from mcm.cli.main import app
from mcm.workspace.layout import Workspace
from tests.cluster.workspaces import IMAGE, demo_workspace, read_pipeline, set_remote
from tests.support.servers import S3Server, free_port, minio  # noqa: F401


@pytest.fixture(scope="session")
def _demo(tmp_path_factory):
    workspace = demo_workspace(tmp_path_factory.mktemp("demo"), seeds=[0, 1])
    set_remote(workspace, S3Server(f"http://127.0.0.1:{free_port()}"))
    return workspace


@pytest.fixture
def workspace(_demo, tmp_path, monkeypatch):
    """The demo with two seeds, as the current folder. Its remote's port is closed."""
    root = shutil.copytree(_demo.root, tmp_path / "workspace")
    monkeypatch.chdir(root)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    return Workspace(root)


@pytest.fixture
def submit(workspace):
    def run(*options):
        app(["submit", "--image", IMAGE, *map(str, options)], standalone_mode=False)

    return run


@pytest.fixture
def compiled(submit, tmp_path):
    def run(*options):
        submit("--compile", tmp_path / "pipeline.yaml", *options)
        return read_pipeline(tmp_path / "pipeline.yaml")

    return run
