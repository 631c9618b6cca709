"""The manifests and the pipeline's pods, before a real API server and scheduler."""

import base64
import json
import os
import subprocess
from contextlib import ExitStack

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.cluster.manifests import K8S, render
from tests.support.servers import TOOLS, answers, free_port, program, serving, wait_until

pytestmark = pytest.mark.cluster

KUSTOMIZATIONS = [K8S / "base", *sorted((K8S / "overlays").iterdir())]
PIPELINES = "pipelines"  # the namespace in which runs start


class Kubectl:
    def __init__(self, folder, port):
        self.config = folder / "admin.conf"
        server = {
            "server": f"https://127.0.0.1:{port}",
            "certificate-authority": str(folder / "certs" / "apiserver.crt"),
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "admin", "user": {"token": "test-token"}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
            "current-context": "test",
        }
        self.config.write_text(json.dumps(config))
        path = os.pathsep.join([str(TOOLS / "bin"), os.environ["PATH"]])
        self.environment = {"KUBECONFIG": str(self.config), "HOME": str(folder), "PATH": path}

    def attempt(self, *command, objects=()):
        return subprocess.run(
            [str(part) for part in command],
            input=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}),
            env=self.environment,
            capture_output=True,
            text=True,
        )

    def __call__(self, *arguments, objects=()):
        done = self.attempt("kubectl", *arguments, objects=objects)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def get(self, *arguments):
        return json.loads(self("get", *arguments, "-o", "json"))


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes")
    etcd, peer, port = (
        f"http://127.0.0.1:{free_port()}",
        f"http://127.0.0.1:{free_port()}",
        free_port(),
    )
    (folder / "tokens.csv").write_text("test-token,admin,admin,system:masters\n")
    key = folder / "accounts.key"
    key.write_bytes(
        rsa.generate_private_key(65537, 2048).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
    )
    kubectl = Kubectl(folder, port)

    def start(name, ready, **flags):
        options = [f"--{flag.replace('_', '-')}={value}" for flag, value in flags.items()]
        stack.enter_context(serving([program(name), *options], folder / f"{name}.log", ready))

    with ExitStack() as stack:
        start(
            "etcd",
            answers(f"{etcd}/health"),
            data_dir=folder / "etcd",
            listen_client_urls=etcd,
            advertise_client_urls=etcd,
            listen_peer_urls=peer,
            initial_advertise_peer_urls=peer,
            initial_cluster=f"default={peer}",
        )
        start(
            "kube-apiserver",
            lambda: kubectl.attempt("kubectl", "get", "--raw=/readyz").returncode == 0,
            etcd_servers=etcd,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            secure_port=port,
            endpoint_reconciler_type="none",
            cert_dir=folder / "certs",
            token_auth_file=folder / "tokens.csv",
            authorization_mode="RBAC",
            service_cluster_ip_range="127.96.0.0/24",
            service_account_issuer=f"https://127.0.0.1:{port}",
            service_account_key_file=key,
            service_account_signing_key_file=key,
        )
        start(
            "kube-scheduler",
            lambda: True,
            kubeconfig=kubectl.config,
            leader_elect="false",
            secure_port=0,
        )
        kubectl("create", "namespace", PIPELINES)
        kubectl("label", "namespace", PIPELINES, "pod-security.kubernetes.io/enforce=restricted")
        kubectl("create", "serviceaccount", "default", "-n", PIPELINES)
        made = kubectl.attempt(K8S / "create-secrets.sh", PIPELINES)
        assert made.returncode == 0, made.stderr
        yield kubectl


def dry_run(kubectl, objects):
    command = ("kubectl", "apply", "--dry-run=server", "--warnings-as-errors", "-f", "-")
    return kubectl.attempt(*command, objects=objects)


def secrets_in(kubectl, namespace):
    found = kubectl.get("secrets", "-n", namespace)["items"]
    return {secret["metadata"]["name"]: secret["data"] for secret in found}


@pytest.mark.parametrize("folder", KUSTOMIZATIONS, ids=lambda folder: folder.name)
def test_the_api_server_accepts_it_as_restricted_and_it_exposes_nothing(kubectl, folder):
    objects = render(folder)
    applied = dry_run(kubectl, objects)
    assert applied.returncode == 0, applied.stderr
    assert not {found["kind"] for found in objects} & {"Secret", "Ingress"}
    assert not [o for o in objects if o["kind"] == "Service" and "type" in o["spec"]]


def test_the_api_server_would_refuse_a_root_container(kubectl):
    objects = render(K8S / "base")
    deployment = next(found for found in objects if found["kind"] == "Deployment")
    deployment["spec"]["template"]["spec"]["securityContext"]["runAsNonRoot"] = False
    applied = dry_run(kubectl, objects)
    assert applied.returncode != 0
    assert "restricted" in applied.stderr


def test_the_external_overlay_runs_no_store_of_its_own():
    assert "StatefulSet" not in {found["kind"] for found in render(K8S / "overlays" / "external")}


def test_secrets_are_random_kept_and_shared_only_as_needed(kubectl):
    made = secrets_in(kubectl, "mcm")
    values = [base64.b64decode(value).decode() for data in made.values() for value in data.values()]
    values.remove("admin")
    assert len(set(values)) == 5
    assert min(map(len, values)) >= 20
    assert secrets_in(kubectl, PIPELINES) == {name: made[name] for name in ("mcm-s3", "mcm-mlflow")}
    again = kubectl.attempt(K8S / "create-secrets.sh", PIPELINES)
    assert again.returncode == 0, again.stderr
    assert secrets_in(kubectl, "mcm") == made
    assert not [value for value in values if value in again.stdout + again.stderr]


def node(name, *, gpus=0):
    resources = {"cpu": "64", "memory": "256Gi", "pods": "100", "nvidia.com/gpu": str(gpus)}
    labels = {"nvidia.com/gpu.present": "true"} if gpus else {}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "status": {"capacity": resources, "allocatable": resources},
    }


def pod_of(pipeline, step):
    """The pod that the backend makes of a step, less its launcher."""
    resources, extras = pipeline.containers[step].resources, pipeline.kubernetes[step]
    limits = {"cpu": resources.resource_cpu_limit, "memory": resources.resource_memory_limit}
    if resources.HasField("accelerator"):
        limits[resources.accelerator.resource_type] = resources.accelerator.resource_count
    requests = {"cpu": resources.resource_cpu_request, "memory": resources.resource_memory_request}
    container = {
        "name": "main",
        "image": pipeline.containers[step].image,
        "resources": {"limits": limits, "requests": requests},
        "securityContext": {
            "runAsUser": extras.security_context.run_as_user,
            "runAsNonRoot": extras.security_context.run_as_non_root,
            # The backend sets the rest on every pod.
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }
    spec = {
        "containers": [container],
        "nodeSelector": dict(extras.node_selector.labels),
        "tolerations": [
            {"key": t.key, "operator": t.operator, "effect": t.effect} for t in extras.tolerations
        ],
        "volumes": [
            {"name": m.volume_name, "emptyDir": {"medium": m.medium, "sizeLimit": m.size_limit}}
            for m in extras.empty_dir_mounts
        ],
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": step}, "spec": spec}


def test_the_scheduler_puts_training_on_the_gpu_node_and_the_rest_off_it(kubectl, compiled):
    kubectl("create", "-f", "-", objects=[node("plain"), node("gpu", gpus=2)])
    kubectl("taint", "nodes", "gpu", "nvidia.com/gpu=present:NoSchedule")
    kubectl("taint", "nodes", "--all", "node.kubernetes.io/not-ready-")
    pipeline = compiled()
    pods = [pod_of(pipeline, step) for step in pipeline.containers]
    intolerant = pod_of(pipeline, "train") | {"metadata": {"name": "intolerant"}}
    del intolerant["spec"]["tolerations"]
    kubectl("create", "-n", PIPELINES, "-f", "-", objects=[intolerant, *pods])

    def placements():
        found = kubectl.get("pods", "-n", PIPELINES)["items"]
        nodes = {pod["metadata"]["name"]: pod["spec"].get("nodeName") for pod in found}
        tried = all(pod["status"].get("conditions") for pod in found)
        return nodes if tried and all(nodes[step] for step in pipeline.containers) else None

    expected = dict.fromkeys(pipeline.containers, "plain") | {"train": "gpu", "intolerant": None}
    assert wait_until(placements, "the scheduler") == expected
