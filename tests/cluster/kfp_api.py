"""A stand-in for the Kubeflow Pipelines API, strict where the real server is."""

import json
import threading
import traceback
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from google.protobuf.json_format import ParseDict, ParseError
from kfp.kubernetes.kubernetes_executor_config_pb2 import KubernetesExecutorConfig
from kfp.pipeline_spec.pipeline_spec_pb2 import (
    ParameterType,
    PipelineDeploymentConfig,
    PipelineSpec,
    PlatformSpec,
)
from kfp_server_api import V2beta1Experiment, V2beta1Run, V2beta1RuntimeConfig

from tests.support.servers import serving_in_thread

TOKEN, COOKIE, NAMESPACE = "test-token", "session=test-cookie", "research"
PYTHON_TYPES = {ParameterType.STRING: str, ParameterType.NUMBER_INTEGER: int}


class Rejected(Exception):
    pass


class Pipeline:
    """A compiled pipeline's two documents, parsed with KFP's own protos."""

    def __init__(self, pipeline_spec, platform_spec):
        self.spec = ParseDict(pipeline_spec, PipelineSpec())
        ParseDict(platform_spec, PlatformSpec())
        deployment = ParseDict(pipeline_spec["deploymentSpec"], PipelineDeploymentConfig())
        extras = platform_spec["platforms"]["kubernetes"]["deploymentSpec"]["executors"]
        self.containers, self.kubernetes = {}, {}
        for label, executor in deployment.executors.items():
            name = label.removeprefix("exec-")
            self.containers[name] = executor.container
            self.kubernetes[name] = ParseDict(extras[label], KubernetesExecutorConfig())
        self.tasks = {}
        for parent in (self.spec.root, *self.spec.components.values()):
            for name, task in parent.dag.tasks.items():
                self._check_task(name, task, parent)
                self.tasks[name] = task

    def _check_task(self, name, task, parent):
        declared = self.spec.components[task.component_ref.name].input_definitions
        given = {key: _constant(value) for key, value in task.inputs.parameters.items()}
        if task.HasField("parameter_iterator"):
            given[task.parameter_iterator.item_input] = None
        check_parameters(given, declared)
        for value in task.inputs.parameters.values():
            inherited = value.component_input_parameter
            if inherited and inherited not in parent.input_definitions.parameters:
                raise Rejected(f"{name} reads {inherited}, which its DAG does not declare")


def _constant(value):
    constant = value.runtime_value.constant
    kind = constant.WhichOneof("kind")
    return (
        int(constant.number_value) if kind == "number_value" else kind and getattr(constant, kind)
    )


def check_parameters(given, definitions):
    declared = definitions.parameters
    required = {name for name in declared if not declared[name].is_optional}
    if wrong := (given.keys() - declared.keys()) | (required - given.keys()):
        raise Rejected(f"unknown or missing parameters: {sorted(wrong)}")
    for name, value in given.items():
        if value is not None and type(value) is not PYTHON_TYPES[declared[name].parameter_type]:
            raise Rejected(f"parameter {name} has the wrong type")


def _only_fields_of(model, body):
    if unknown := body.keys() - set(model.attribute_map.values()):
        raise Rejected(f"unknown fields: {sorted(unknown)}")


class Api:
    """Multi-user: it wants a login and a namespace. `execute(Pipeline)` raises to fail a run."""

    def __init__(self, execute):
        self.execute = execute
        self.refusal = (401, {"message": "unauthenticated"})
        self.experiments, self.runs, self.threads = [], {}, []

    def answer(self, method, url, headers, body):
        if headers["Authorization"] != f"Bearer {TOKEN}" and headers["Cookie"] != COOKIE:
            return self.refusal
        route = (method, *url.path.removeprefix("/apis/v2beta1/").split("/"))
        match route:
            case ("GET", "experiments"):
                if parse_qs(url.query).get("namespace") != [NAMESPACE]:
                    return 403, {"message": "not authorized in this namespace"}
                return 200, {"experiments": self.experiments}
            case ("POST", "experiments"):
                _only_fields_of(V2beta1Experiment, body)
                self.experiments.append(body | {"experiment_id": "experiment-0"})
                return 200, self.experiments[-1]
            case ("POST", "runs"):
                return 200, self._start(body)
            case ("GET", "runs", run_id) if run_id in self.runs:
                return 200, self.runs[run_id]
        return 404, {"message": "not found"}

    def _start(self, body):
        _only_fields_of(V2beta1Run, body)
        _only_fields_of(V2beta1RuntimeConfig, body["runtime_config"])
        if body["experiment_id"] not in [found["experiment_id"] for found in self.experiments]:
            raise Rejected("no such experiment")
        pipeline = Pipeline(**body["pipeline_spec"])
        check_parameters(body["runtime_config"]["parameters"], pipeline.spec.root.input_definitions)
        run = {"run_id": f"run-{len(self.runs)}", "state": "RUNNING"}
        self.runs[run["run_id"]] = run

        def execute():
            try:
                self.execute(pipeline)
                run["state"] = "SUCCEEDED"
            except BaseException:
                traceback.print_exc()
                run["state"] = "FAILED"

        self.threads.append(threading.Thread(target=execute, daemon=True))
        self.threads[-1].start()
        return dict(run)


@contextmanager
def kfp_api(execute):
    api = Api(execute)

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            content = self.rfile.read(int(self.headers["Content-Length"] or 0))
            try:
                status, answer = api.answer(
                    self.command, urlsplit(self.path), self.headers, json.loads(content or "{}")
                )
            except (Rejected, ParseError) as error:
                status, answer = 400, {"message": str(error)}
            self.send_response(status)
            self.send_header("Location", "/login")
            self.end_headers()
            self.wfile.write((answer if isinstance(answer, str) else json.dumps(answer)).encode())

        do_GET = do_POST = respond

        def log_message(self, *_):
            pass

    with serving_in_thread(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as server:
        api.url = f"http://127.0.0.1:{server.server_port}"
        yield api
