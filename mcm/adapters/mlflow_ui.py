"""MLflow's pages for a workspace, served to this machine alone."""

import http.client
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress

from mcm.adapters.mlflow_store import Store
from mcm.errors import UserError

HOST = "127.0.0.1"  # MLflow has no login by default, and its runs hold patients' frames
USUAL_PORT = 5000


def serve(store: Store, port: int | None, on_ready: Callable[[str], object]) -> None:
    """Until interrupted. `on_ready` is given the address."""
    port = _free_port(port)
    store.check()  # makes the database, or follows its move
    command = [sys.executable, "-m", "mlflow", "server", f"--host={HOST}", f"--port={port}"]
    command += ["--workers=1", "--uvicorn-opts=--log-level warning"]
    settings = {
        "MLFLOW_BACKEND_STORE_URI": store.uri,  # not a flag, where `ps` would show a password
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
        "MLFLOW_MODEL_CATALOG_URI": "",  # or it fetches a list of language models from GitHub
    }
    with subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.DEVNULL) as server:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            while server.poll() is None and not _is_up(port):
                time.sleep(0.1)
            if server.returncode is None:
                on_ready(f"http://{HOST}:{port}")
            if server.wait():
                raise UserError("MLflow's server stopped. Its message is above.")
        except KeyboardInterrupt:
            server.terminate()


def _free_port(asked: int | None) -> int:
    for port in [asked] if asked else [USUAL_PORT, 0]:
        with suppress(OSError), socket.create_server((HOST, port)) as probe:
            return probe.getsockname()[1]
    raise UserError(f"Port {asked} is taken. Give another, or leave --port out.")


def _is_up(port: int) -> bool:
    with suppress(OSError), closing(http.client.HTTPConnection(HOST, port, 5)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False
