"""A real MLflow server on a free loopback port. Import the fixture where it is needed."""

import os
import sys
from contextlib import ExitStack

import pytest

from mcm.adapters.mlflow_sqlite import Database
from tests.support.servers import answers, free_port, serving


class MlflowServer:
    """It can be stopped and started again, at the same address and with the same contents."""

    def __init__(self, folder):
        self.folder = folder
        self.database = Database(folder / "server.db")
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._running = ExitStack()

    def start(self):
        command = [sys.executable, "-m", "mlflow", "server", "--workers=1", f"--port={self.port}"]
        command += ["--host=127.0.0.1", f"--backend-store-uri={self.database.uri}"]
        command += [f"--artifacts-destination={self.folder / 'artifacts'}"]
        environment = {k: v for k, v in os.environ.items() if k != "PYTEST_CURRENT_TEST"}
        environment["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
        log, ready = self.folder / "server.log", answers(f"{self.url}/health")
        self.process = self._running.enter_context(
            serving(command, log, ready, cwd=self.folder, env=environment)
        )

    def stop(self):
        self._running.close()


@pytest.fixture(scope="session")
def mlflow_server(tmp_path_factory):
    server = MlflowServer(tmp_path_factory.mktemp("mlflow_server"))
    server.start()
    yield server
    server.stop()
