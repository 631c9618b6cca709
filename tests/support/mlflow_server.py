"""A real MLflow server on a free loopback port. Import the fixtures where they are needed."""

import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request

import pytest

from mcm.adapters.mlflow_sqlite import Database


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until_healthy(url, process, seconds=120):
    deadline = time.monotonic() + seconds
    while process.poll() is None and time.monotonic() < deadline:
        try:
            return urllib.request.urlopen(f"{url}/health", timeout=5).close()
        except OSError:
            time.sleep(0.1)
    raise RuntimeError(f"No MLflow server came up at {url}.")


class MlflowServer:
    def __init__(self, folder):
        self.folder = folder
        self.database = Database(folder / "server.db")
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self):
        command = [sys.executable, "-m", "mlflow", "server", "--workers=1", f"--port={self.port}"]
        command += [f"--backend-store-uri={self.database.uri}"]
        command += [f"--artifacts-destination={self.folder / 'artifacts'}"]
        environment = {k: v for k, v in os.environ.items() if k != "PYTEST_CURRENT_TEST"}
        environment["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
        with (self.folder / "server.log").open("ab") as log:
            self.process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        wait_until_healthy(self.url, self.process)

    def send(self, number):
        """Signal the server and its worker."""
        os.killpg(self.process.pid, number)

    def stop(self):
        self.send(signal.SIGKILL)
        self.process.wait()


@pytest.fixture(scope="session")
def mlflow_server(tmp_path_factory):
    server = MlflowServer(tmp_path_factory.mktemp("mlflow_server"))
    server.start()
    yield server
    server.stop()
