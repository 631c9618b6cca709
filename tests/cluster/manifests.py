"""The manifests in k8s/, as kustomize renders them."""

import re
import subprocess

import yaml

from tests.support.servers import TOOLS, program

K8S = TOOLS.parent / "k8s"


def render(folder):
    text = subprocess.check_output([program("kubectl"), "kustomize", folder])
    return list(yaml.safe_load_all(text))


class Workload:
    """A workload's command, environment and mounted files, as a kubelet would work them out."""

    def __init__(self, objects, name, secrets, overrides):
        self._maps = {o["metadata"]["name"]: o["data"] for o in objects if o["kind"] == "ConfigMap"}
        self._maps |= secrets
        (self._pod,) = [
            found["spec"]["template"]["spec"]
            for found in objects
            if found["kind"] in ("Deployment", "StatefulSet") and found["metadata"]["name"] == name
        ]
        (self._container,) = self._pod["containers"]
        self.user = self._pod["securityContext"]["runAsUser"]
        self.probe = self._container["readinessProbe"]["httpGet"]["path"]
        self.environment = self._environment() | overrides
        self.command = [
            re.sub(r"\$\((\w+)\)", lambda found: self.environment[found[1]], part)
            for part in self._container["command"]
        ]

    def _environment(self):
        environment = {}
        for source in self._container.get("envFrom", ()):
            (reference,) = source.values()
            environment |= self._maps[reference["name"]]
        for variable in self._container["env"]:
            if reference := variable.get("valueFrom", {}).get("secretKeyRef"):
                environment[variable["name"]] = self._maps[reference["name"]][reference["key"]]
            elif "value" in variable:
                environment[variable["name"]] = variable["value"]
        return environment

    def files(self):
        volumes = {volume["name"]: volume for volume in self._pod["volumes"]}
        return {
            f"{mount['mountPath']}/{name}": text
            for mount in self._container["volumeMounts"]
            if (source := volumes[mount["name"]].get("configMap"))
            for name, text in self._maps[source["name"]].items()
        }
