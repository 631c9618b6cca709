"""cluster.yaml: where and on what a study runs. Nothing here is a secret or part of a cell."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from mcm.errors import UserError
from mcm.records import Settings
from mcm.study.validation import validate
from mcm.workspace.layout import Workspace
from mcm.workspace.params_file import read_yaml


def _matching(pattern: str, advice: str) -> Any:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(advice)
        return text

    return AfterValidator(check)


Quantity = Annotated[str, _matching(r"[1-9]\d*[MG]i?", "write a size such as 512Mi or 16Gi")]
ObjectName = Annotated[
    str, _matching(r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?", "use lower-case letters, digits, - and .")
]
_HTTP_URL = r"https?://[^\s@$]+"
_URL_ADVICE = "write http://HOST or https://HOST, with no login in it"
HttpUrl = Annotated[str, _matching(_HTTP_URL, _URL_ADVICE)]
HttpUrlOrEmpty = Annotated[str, _matching(f"({_HTTP_URL})?", _URL_ADVICE)]
S3Url = Annotated[str, _matching(r"s3://\w[\w./-]*", "write s3://BUCKET/FOLDER")]


class PodSettings(Settings):
    cpus: int = Field(2, ge=1)  # also the number of threads
    memory: Quantity = "4Gi"


class TrainingPodSettings(PodSettings):
    cpus: int = Field(4, ge=1)
    memory: Quantity = "16Gi"
    shared_memory: Quantity = "2Gi"
    gpus: int = Field(1, ge=0)  # 0 trains on the CPU, on any node
    gpu_resource: str = "nvidia.com/gpu"
    gpu_taint: str = "nvidia.com/gpu"
    node_selector: dict[str, str] = {"nvidia.com/gpu.present": "true"}


class ClusterSettings(Settings):
    host: HttpUrl | None = None
    namespace: ObjectName | None = None
    service_account: ObjectName | None = None

    image: str | None = None
    image_pull_secrets: tuple[ObjectName, ...] = ()

    parallelism: int = Field(4, ge=1)
    retries: int = Field(3, ge=0)
    cache: bool = True
    training: TrainingPodSettings = TrainingPodSettings()
    other_steps: PodSettings = PodSettings()

    remote: str | None = None  # a DVC remote's name
    store: S3Url | None = None
    # These two addresses are as a pod sees them. An empty endpoint means AWS itself.
    s3_endpoint: HttpUrlOrEmpty = "http://s3.mcm.svc:9000"
    mlflow_uri: HttpUrl = "http://mlflow.mcm.svc:5000"
    s3_region: ObjectName = "us-east-1"
    s3_secret: ObjectName = "mcm-s3"
    mlflow_secret: ObjectName = "mcm-mlflow"
    log_frames: bool = True


def read_settings(
    workspace: Workspace, file: Path | None, gpus: int | None = None, **flags: Any
) -> ClusterSettings:
    """The file's settings, overridden by those flags that are not None."""
    if file and not file.is_file():
        raise UserError(f"There is no settings file {file}. Check its path.")
    file = file or workspace.root / "cluster.yaml"
    written = read_yaml(file) if file.is_file() else None
    settings = validate(ClusterSettings, written or {}, file.name).model_dump()
    settings |= {key: value for key, value in flags.items() if value is not None}
    if gpus is not None:
        settings["training"]["gpus"] = gpus
    return validate(ClusterSettings, settings, "The command line")
