"""Running a compiled pipeline with `kfp.local`, a container for each step."""

import builtins
import os
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch

from kfp import local
from kfp.local import docker_task_handler, pipeline_orchestrator


@contextmanager
def container(client, image, command, *, user, environment, volumes):
    """Started as a restricted pod would be, but on the host's network, to reach loopback."""
    # A host that pins OpenBLAS's kernels would otherwise differ in a score's last bit.
    kernels = {name: value for name, value in os.environ.items() if name.startswith("OPENBLAS_")}
    made = client.containers.create(
        image,
        command,
        user=str(user),
        environment=environment | kernels,
        volumes=volumes,
        network_mode="host",
        cap_drop=["ALL"],
        security_opt=["no-new-privileges"],
        read_only=True,
        tmpfs={"/tmp": "mode=1777"},
    )
    try:
        made.start()
        yield made
    finally:
        made.remove(force=True)


@dataclass
class Step:
    name: str
    log: str = ""
    exit_code: int | None = None


@dataclass
class Runner:
    root: Path
    secrets: dict
    steps: list = field(default_factory=list)
    on_output: object = None  # called with each step and its container as its log grows

    def __call__(self, pipeline):
        (self.root / "workspace").mkdir(exist_ok=True)
        local.init(
            local.DockerRunner(),
            pipeline_root=str(self.root),
            workspace_root=str(self.root / "workspace"),
            enable_caching=True,
        )

        def run(client, image, command, volumes, environment):
            name = command[command.index("--function_to_execute") + 1]
            pod = pipeline.kubernetes[name]
            # The local runner ignores Kubernetes settings.
            secrets = {
                entry.env_var: self.secrets[secret.secret_name][entry.secret_key]
                for secret in pod.secret_as_env
                for entry in secret.key_to_env
            }
            with container(
                client,
                image,
                command,
                user=pod.security_context.run_as_user,
                environment=environment | secrets,
                volumes=volumes,
            ) as started:
                return self._follow(Step(name), started)

        # On podman, the stock function removes a container before it reads the exit code, and
        # calls that a success. kfp.local's threads also leave `print` replaced.
        with (
            patch.object(docker_task_handler, "run_docker_container", run),
            patch.object(builtins, "print", print),
        ):
            pipeline_orchestrator.run_local_pipeline(pipeline.spec, {})

    def _follow(self, step, started):
        self.steps.append(step)
        for chunk in started.logs(stream=True):
            step.log += chunk.decode(errors="replace")
            if self.on_output:
                self.on_output(step, started)
        step.exit_code = started.wait()["StatusCode"]
        step.log = started.logs().decode()
        return step.exit_code
