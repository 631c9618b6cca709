"""The demo, submitted three times and run in the built image. The tests share those runs.

1. With a GPU asked for, where there is none: it fails in training.
2. On the CPU, with one training container killed midway: it succeeds.
3. Unchanged: the cache answers.
"""

import base64
import csv
import io
import json
import signal
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import requests
from PIL import Image

import mcm
from mcm.workspace.plan import Plan
from tests.cluster.containers import Podman
from tests.cluster.kfp_api import NAMESPACE, TOKEN, kfp_api
from tests.cluster.runner import Runner
from tests.cluster.stack import LOGIN, SECRETS, Stack
from tests.cluster.workspaces import demo_workspace, run_in, set_remote
from tests.support.servers import wait_until

pytestmark = [pytest.mark.cluster, pytest.mark.filterwarnings("ignore:Task .* no effect")]

SPLIT = "phantoms_grouped"
VICTIM = f"{SPLIT}-mcm-0"


@pytest.fixture(scope="module")
def stack():
    podman = Podman()
    image = podman.build_image()
    # Not pytest's folder, which other users cannot enter.
    with tempfile.TemporaryDirectory(prefix="mcm-") as name, pytest.MonkeyPatch.context() as patch:
        folder = Path(name)
        folder.chmod(0o755)
        with podman.service(folder) as engine, Stack(folder, image, engine) as stack:
            patch.setenv("DOCKER_HOST", engine)
            stack.start()
            yield stack


@pytest.fixture(scope="module")
def demo(stack):
    smaller = ["recipe.precision=fp32", "recipe.size=32", "recipe.epochs=6"]
    workspace = demo_workspace(stack.folder / "workspace", settings=smaller)
    set_remote(workspace, stack.s3)
    run_in(workspace, "dvc", "repro")
    run_in(workspace, "dvc", "push")
    return workspace


@dataclass
class Run:
    output: str
    exit_code: int
    steps: list
    versions: list  # in the registry, as it ended

    def logs(self, step):
        return [found.log for found in self.steps if found.name == step]

    def __str__(self):
        return self.output + "".join(f"\n--- {step.name}\n{step.log}" for step in self.steps)


def submit(stack, demo, *, gpus, retries, on_output=None):
    settings = {
        "image": stack.image,
        "namespace": NAMESPACE,
        "retries": retries,
        "s3_endpoint": stack.s3.endpoint,
        "mlflow_uri": stack.mlflow_url,
        "training": {"cpus": 1, "gpus": gpus},
        "other_steps": {"cpus": 1},
    }
    (demo.root / "cluster.yaml").write_text(json.dumps(settings))
    root = stack.folder / "artifacts"
    root.mkdir(exist_ok=True)
    root.chmod(0o777)
    runner = Runner(root, SECRETS, on_output=on_output)
    with kfp_api(runner) as api:
        command = ("mcm", "submit", "--host", api.url, "--wait")
        done = run_in(demo, *command, check=False, KFP_TOKEN=TOKEN)
    versions = stack.ask_mlflow("model-versions/search").get("model_versions", [])
    return Run(done.stdout + done.stderr, done.returncode, runner.steps, versions)


def mlflow_runs(stack, name):
    experiments = stack.ask_mlflow("experiments/search", max_results=10)["experiments"]
    query = {
        "experiment_ids": [found["experiment_id"] for found in experiments],
        "filter": f"attributes.run_name = '{name}'",
    }
    return [run["info"]["run_id"] for run in stack.ask_mlflow("runs/search", query).get("runs", [])]


@pytest.fixture(scope="module")
def failed(stack, demo):
    return submit(stack, demo, gpus=1, retries=0)


@pytest.fixture(scope="module")
def finished(stack, demo, failed):
    run_before_the_kill = []

    def kill_once(step, container):
        if not run_before_the_kill and f"{VICTIM}  epoch 3/" in step.log:
            # A frozen store holds the trainer inside an upload, until MLflow knows of its run.
            stack.minio.send_signal(signal.SIGSTOP)
            try:
                run_before_the_kill.extend(wait_until(lambda: mlflow_runs(stack, VICTIM), "a run"))
                container.kill()
            finally:
                stack.minio.send_signal(signal.SIGCONT)

    run = submit(stack, demo, gpus=0, retries=1, on_output=kill_once)
    assert run.exit_code == 0, str(run)
    run.before_the_kill = run_before_the_kill
    return run


@pytest.fixture(scope="module")
def collected(demo, finished):
    name = finished.output.split("mcm collect ")[1].split()[0]
    run_in(demo, "mcm", "collect", name)
    return demo.outputs.root / "cluster" / name


def test_a_pod_without_its_gpu_fails_the_run_and_nothing_is_registered(failed):
    assert failed.exit_code == 1, str(failed)
    assert "ended as FAILED" in failed.output
    assert {step.name for step in failed.steps} == {"check", "prepare", "train"}, str(failed)
    assert all("error: This pod asked for 1 GPU" in log for log in failed.logs("train"))
    assert failed.versions == []


def test_the_demo_runs_a_container_per_step_and_registers_a_champion(stack, finished):
    assert "/#/runs/details/run-0" in finished.output
    # The failed run left `prepare` in the cache.
    assert sorted(step.name for step in finished.steps if step.exit_code == 0) == sorted(
        ["check", *["train", "evaluate", "analyse"] * 2, "report", "register"]
    )
    champion = stack.ask_mlflow("registered-models/alias", name=SPLIT, alias="champion")
    assert champion["model_version"]["version"] in [found["version"] for found in finished.versions]
    assert stack.s3.client().list_objects_v2(Bucket="mlflow")["KeyCount"] > 0


def test_scores_and_weights_equal_those_of_dvc_repro(demo, collected):
    for cell in Plan(demo).cells:
        for file in (f"train/{cell}/model/model.safetensors", f"evaluate/{cell}/frames.csv"):
            assert (collected / file).read_bytes() == (demo.outputs.root / file).read_bytes(), file
    rows = csv.DictReader((collected / "evaluate" / VICTIM / "frames.csv").read_text().splitlines())
    assert len({row["dice"] for row in rows}) > 5  # so equal files are no accident


def test_a_killed_container_resumes_from_s3_in_the_same_mlflow_run(stack, demo, finished):
    killed, resumed = [step for step in finished.steps if f"{VICTIM}  epoch" in step.log]
    assert killed.exit_code == 128 + signal.SIGKILL
    assert "resuming after epoch" in resumed.log
    assert "epoch 2/" not in resumed.log

    (run_id,) = mlflow_runs(stack, VICTIM)
    assert [run_id] == finished.before_the_kill
    curve = stack.ask_mlflow(
        "metrics/get-history", run_id=run_id, metric_key="train_loss", max_results=1000
    )
    epochs = Plan(demo).cells[VICTIM].recipe.epochs
    assert sorted(int(point["step"]) for point in curve["metrics"]) == list(range(1, epochs + 1))
    assert not stack.s3.client().list_objects_v2(Bucket="mcm", Prefix="data/mcm/resume")["KeyCount"]


def test_kfp_is_given_the_metrics_and_the_report(stack, demo, collected):
    artifacts = stack.folder / "artifacts"
    (page,) = artifacts.rglob("report/page")
    assert page.read_bytes() == (collected / "report" / "report.html").read_bytes()
    shown = [
        json.loads(file.read_text())["artifacts"]["metrics"]["artifacts"][0]["metadata"]["dice"]
        for file in artifacts.rglob("evaluate/executor_output.json")
    ]
    summaries = demo.outputs.root.glob("evaluate/*/summary.json")
    assert sorted(shown) == sorted(json.loads(file.read_text())["dice"] for file in summaries)


def test_a_second_submission_only_checks_and_registers(stack, demo, finished):
    again = submit(stack, demo, gpus=0, retries=1)
    assert again.exit_code == 0, str(again)
    assert [step.name for step in again.steps] == ["check", "register"]
    assert len(again.versions) == len(finished.versions)


def test_mlflow_wants_a_login_and_no_log_holds_a_secret(stack, failed, finished):
    url = f"{stack.mlflow_url}/api/2.0/mlflow/registered-models/search"
    assert requests.get(url, timeout=60).status_code == 401
    service = {"Host": "mlflow.mcm.svc:5000"}
    assert requests.get(url, auth=LOGIN, headers=service, timeout=60).ok
    recorded = [
        stack.ask_mlflow("runs/get", run_id=run_id) for run_id in mlflow_runs(stack, VICTIM)
    ]
    text = f"{failed}{finished}{stack.mlflow.logs()}{recorded}{finished.versions}"
    values = {value for secret in SECRETS.values() for value in secret.values()} - {LOGIN[0]}
    assert not [value for value in values | {TOKEN} if value in text]


def test_the_serving_deployment_answers_with_the_champions_mask(stack, demo, collected):
    champion = stack.ask_mlflow("registered-models/alias", name=SPLIT, alias="champion")
    tags = {tag["key"]: tag["value"] for tag in champion["model_version"]["tags"]}
    frame = sorted((demo.raw / "phantoms" / "images").rglob("*.*"))[0]
    expected = mcm.load(collected / "train" / f"{SPLIT}-{tags['variant']}-0" / "model").predict(
        frame
    )

    request = {"dataframe_records": [{"image": base64.b64encode(frame.read_bytes()).decode()}]}
    with stack.deployment("champion", MLFLOW_TRACKING_URI=stack.mlflow_url) as (url, _):
        answer = requests.post(f"{url}/invocations", json=request, timeout=120)
    assert answer.ok, answer.text
    mask = Image.open(io.BytesIO(base64.b64decode(answer.json()["predictions"][0]["mask"])))
    assert expected.any()
    assert np.mean((np.asarray(mask) > 0) == (expected > 0)) > 0.999
