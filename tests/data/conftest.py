import pytest
from typer.testing import CliRunner

from mcm.cli.data import app
from mcm.workspace.layout import Workspace

PARAMS = "study:  # the user's comment\n  name: mine\n  variants: [mcm]\n  splits: [a_grouped]\n"


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """The current folder: a workspace without DVC."""
    root = tmp_path / "workspace"
    root.mkdir()
    (root / "params.yaml").write_text(PARAMS)
    monkeypatch.chdir(root)
    return Workspace(root)


@pytest.fixture
def mcm_data():
    return lambda *args: CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)
