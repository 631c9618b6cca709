import pytest
from typer.testing import CliRunner

from mcm.cli.main import app
from mcm.data.phantoms import write_phantoms
from mcm.workspace.create import create_workspace
from mcm.workspace.params_file import edit_params

TINY = [
    f"--set={setting}"
    for setting in ("network.width=4", "recipe.size=32", "recipe.epochs=2", "recipe.precision=fp32")
]


@pytest.fixture
def cli():
    def invoke(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    return invoke


@pytest.fixture
def use_tiny(cli):
    return lambda *arguments: cli("use", *arguments, *TINY, "--no-estimate")


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """With two small datasets, `a` and `b`, under a path with a space and a non-ASCII letter."""
    made = create_workspace(tmp_path / "my wörkspace")
    monkeypatch.chdir(made.root)
    with edit_params(made) as params:
        for seed, name in enumerate("ab"):
            write_phantoms(made.raw / name, 36, seed)
            params["datasets"][name] = {}
    return made
