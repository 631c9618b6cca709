"""Real servers on loopback, started and stopped by the tests that use them."""

import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
import requests

TOOLS = Path(__file__).parents[2] / ".tools"


def program(name):
    found = shutil.which(name, path=os.pathsep.join([str(TOOLS / "bin"), os.environ["PATH"]]))
    if found is None:
        pytest.fail(f"{name} is missing. Run tests/cluster/install-tools.sh.")
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(ready, what, seconds=180):
    """Poll until `ready()` is truthy, and return it. A refused connection means "not yet"."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if result := ready():
                return result
        time.sleep(0.1)
    pytest.fail(f"Gave up after {seconds} s waiting for {what}.")


@contextmanager
def serving(command, log, ready, **popen):
    """Run a server, with any children, for the length of the block."""
    command = [str(part) for part in command]
    with log.open("ab") as output:
        process = subprocess.Popen(
            command, stdout=output, stderr=output, start_new_session=True, **popen
        )

    def alive_and_ready():
        if process.poll() is not None:
            pytest.fail(f"{command[0]} stopped:\n{log.read_text()[-3000:]}")
        return ready()

    try:
        wait_until(alive_and_ready, command[0])
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def serving_in_thread(server):
    """Run one of `http.server`'s servers for the length of the block."""
    with server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def answers(url):
    return lambda: requests.get(url, timeout=10).ok


@dataclass(frozen=True)
class S3Server:
    endpoint: str
    access_key: str = "test-access-key"
    secret_key: str = "test-secret-key"

    @property
    def environment(self):
        """What boto3, DVC and MLflow need to reach this server, and nothing else."""
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def client(self):
        import boto3

        return boto3.client(
            "s3",
            endpoint_url=self.endpoint,
            aws_access_key_id=self.access_key,
            aws_secret_access_key=self.secret_key,
            region_name="us-east-1",
        )


@contextmanager
def minio_server(folder, port=None):
    address = f"127.0.0.1:{port or free_port()}"
    server = S3Server(f"http://{address}")
    settings = {
        "HOME": str(folder),
        "MINIO_ROOT_USER": server.access_key,
        "MINIO_ROOT_PASSWORD": server.secret_key,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
    }
    command = [program("minio"), "server", "--address", address, folder / "objects"]
    ready = answers(f"{server.endpoint}/minio/health/cluster")
    with serving(command, folder / "minio.log", ready, env=settings):
        yield server


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    """An empty S3 store. Import this fixture, and mark the test `cluster`."""
    with minio_server(tmp_path_factory.mktemp("minio")) as server:
        yield server
