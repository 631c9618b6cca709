"""What k8s/base deploys, on loopback. MinIO and MLflow run the manifests' own commands."""

import os
import shutil
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import docker
import requests

from tests.cluster.manifests import K8S, Workload, render
from tests.cluster.runner import container
from tests.support.servers import TOOLS, S3Server, answers, free_port, program, serving, wait_until

LOGIN = ("admin", "test-mlflow-password")
SECRETS = {
    "mcm-s3": {
        "AWS_ACCESS_KEY_ID": S3Server.access_key,
        "AWS_SECRET_ACCESS_KEY": S3Server.secret_key,
    },
    "mcm-mlflow": {"MLFLOW_TRACKING_USERNAME": LOGIN[0], "MLFLOW_TRACKING_PASSWORD": LOGIN[1]},
    "mcm-mlflow-server": {"secret-key": "test-session-key"},
    "mcm-postgres": {"password": "test-postgres-password"},
}


class Stack(ExitStack):
    def __init__(self, folder, image, engine):
        super().__init__()
        self.folder, self.image = folder, image
        self._engine = docker.DockerClient(engine, timeout=300)
        self._objects = render(K8S / "overlays" / "serving")

    def start(self):
        self._start_minio()
        self.mlflow_url, self.mlflow = self.enter_context(
            self.deployment(
                "mlflow",
                PGHOST="127.0.0.1",
                PGPORT=str(self._start_postgres()),
                MLFLOW_S3_ENDPOINT_URL=self.s3.endpoint,
            )
        )

    def ask_mlflow(self, route, body=None, **query):
        url = f"{self.mlflow_url}/api/2.0/mlflow/{route}"
        method = "POST" if body else "GET"
        answer = requests.request(method, url, json=body, params=query, auth=LOGIN, timeout=60)
        assert answer.ok, answer.text
        return answer.json()

    @contextmanager
    def deployment(self, name, **overrides):
        """Yield the URL and the container of a Deployment that runs our image."""
        port = free_port()
        overrides |= {"MLFLOW_HOST": "127.0.0.1", "MLFLOW_PORT": str(port)}
        workload = Workload(self._objects, name, SECRETS, overrides)
        volumes = {}
        for path, text in workload.files().items():
            file = self.folder / Path(path).name
            file.write_text(text)
            file.chmod(0o644)
            volumes[str(file)] = {"bind": path, "mode": "ro"}
        options = {"user": workload.user, "environment": workload.environment, "volumes": volumes}
        with container(self._engine, self.image, workload.command, **options) as started:
            url = f"http://127.0.0.1:{port}"

            def ready():
                started.reload()
                assert started.status == "running", started.logs().decode()
                return answers(url + workload.probe)()

            wait_until(ready, name, seconds=400)
            yield url, started

    def _start_minio(self):
        address = f"127.0.0.1:{free_port()}"
        self.s3 = S3Server(f"http://{address}")
        overrides = {
            "ADDRESS": address,
            "DATA": str(self.folder / "objects"),
            "HOME": str(self.folder),
            "PATH": os.pathsep.join([str(TOOLS / "bin"), os.environ["PATH"]]),
        }
        workload = Workload(self._objects, "s3", SECRETS, overrides)
        ready = answers(f"{self.s3.endpoint}/minio/health/cluster")
        self.minio = self.enter_context(
            serving(workload.command, self.folder / "minio.log", ready, env=workload.environment)
        )

    def _start_postgres(self):
        home, port = self.folder / "postgres", free_port()
        home.mkdir()
        (home / "password").write_text(SECRETS["mcm-postgres"]["password"])
        for path in (home, home / "password"):
            shutil.chown(path, "nobody")
        # PostgreSQL refuses root, and another user may not be able to enter this checkout.
        as_nobody = {"user": "nobody", "cwd": home, "env": {"LC_ALL": "C.UTF-8"}}
        initdb, postgres = (Path(program(name)).resolve() for name in ("initdb", "postgres"))
        create = [initdb, "-Ddata", "-Umlflow", "--pwfile=password", "-Ascram-sha-256", "--no-sync"]
        subprocess.run(create, check=True, capture_output=True, **as_nobody)
        subprocess.run(
            [postgres, "--single", "-Ddata", "postgres"],
            input=b"CREATE DATABASE mlflow\n",
            check=True,
            capture_output=True,
            **as_nobody,
        )
        log = self.folder / "postgres.log"
        command = [postgres, "-Ddata", "-h127.0.0.1", f"-p{port}", f"-k{home}", "-cfsync=off"]
        process = self.enter_context(
            serving(command, log, lambda: "ready to accept" in log.read_text(), **as_nobody)
        )
        self.callback(process.wait, 60)
        self.callback(process.send_signal, signal.SIGQUIT)  # it then frees its shared memory
        return port
