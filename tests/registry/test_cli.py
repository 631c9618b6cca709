import json
import socket
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
import requests
from typer.testing import CliRunner

from mcm.cli.main import app
from mcm.errors import UserError
from mcm.models.store import load_model
from tests.support.servers import wait_until

SPLIT = "phantoms_grouped"


def mcm(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def workspace(zoo, root, monkeypatch):
    zoo.register(root, "poor", "good")
    monkeypatch.chdir(root)
    return root


def test_list_compare_promote_roll_back_and_get(workspace, view):
    rows = json.loads(mcm("models", "list", "--json"))["models"][SPLIT]
    assert [(row["variant"], row["aliases"]) for row in rows] == [
        ("good", ["champion"]),
        ("poor", []),
    ]
    assert "synthetic" in mcm("models", "list", SPLIT)

    assert json.loads(mcm("models", "compare", f"{SPLIT}/2", f"{SPLIT}/1", "--json"))["better"]
    assert "Does not beat" in mcm("models", "compare", f"models:/{SPLIT}/1")

    with pytest.raises(UserError, match="--force"):
        mcm("models", "promote", f"{SPLIT}/1")
    mcm("models", "promote", f"{SPLIT}/1", "--force", "--reason", "<b>smaller</b>")
    champion = view(workspace).alias("champion")
    assert champion.tags["variant"] == "poor"
    assert "overruling the gate" in champion.description
    assert "<b>" not in champion.description
    assert "already" in mcm("models", "promote", SPLIT)
    mcm("models", "get", SPLIT, "before")
    mcm("models", "rollback", SPLIT)
    mcm("models", "get", f"models:/{SPLIT}@champion", "after")
    copies = [load_model(workspace / name)[1].cell.variant for name in ("before", "after")]
    assert copies == ["poor", "good"]
    with pytest.raises(UserError, match="already exists"):
        mcm("models", "get", SPLIT, "before")


def test_scores_on_other_frames_are_never_ranked_together(workspace, zoo, view):
    zoo.register(workspace, "resplit")
    assert mcm("models", "list").count("val Dice") == 2
    assert "`resplit`" not in view(workspace).client.get_registered_model(SPLIT).description


def test_an_unknown_model_lists_those_that_exist(workspace):
    for reference, advice in {
        "phantom@champion": f"Did you mean '{SPLIT}'",
        f"{SPLIT}@champ": "Known: champion",
        f"{SPLIT}/9": "It has: 1, 2",
        "models:/a' OR '1": "Write models:/NAME@ALIAS",
    }.items():
        with pytest.raises(UserError, match=advice):
            mcm("models", "get", reference, "out")


def test_looking_makes_no_registry(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match="Run in a workspace"):
        mcm("models", "list")
    (tmp_path / "params.yaml").touch()
    with pytest.raises(UserError, match="dvc repro"):
        mcm("models", "list")
    assert not (tmp_path / "mlflow.db").exists()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_ui_serves_the_workspace_on_loopback_and_stops_whole(workspace):
    command = [sys.executable, "-m", "mcm", "ui", "--no-browser"]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(UserError, match="is taken"):
            mcm("ui", f"--port={port}")
    with subprocess.Popen([*command, f"--port={port}"], stdout=subprocess.PIPE, text=True) as ui:
        try:
            assert f"http://127.0.0.1:{port}/" in ui.stdout.readline()
            servers = psutil.Process(ui.pid).children(recursive=True)
            sockets = [each for server in servers for each in server.net_connections()]
            assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
            query = {"name": SPLIT, "version": "2", "path": "MLmodel"}
            address = f"http://127.0.0.1:{port}/model-versions/get-artifact"
            assert "python_function" in requests.get(address, query, timeout=30).text
        finally:
            ui.terminate()
    wait_until(lambda: not any(map(is_alive, servers)), "the servers to stop", seconds=20)
