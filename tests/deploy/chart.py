"""Renders the Helm chart, and reads its workloads as the kubelet would."""

import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass

import yaml

from tests.deploy.containers import Container
from tests.support.programs import REPOSITORY, find_program

CHART = REPOSITORY / "deploy/helm/tacit"
EXAMPLE = yaml.safe_load((REPOSITORY / "deploy/helm/example-values.yaml").read_text())


def helm(*arguments: str, values: Mapping) -> subprocess.CompletedProcess[str]:
    command = [find_program("helm"), *arguments, CHART, "--values", "-"]
    return subprocess.run(command, input=yaml.safe_dump(values), capture_output=True, text=True)


@dataclass
class Release:
    manifests: list[dict]

    @classmethod
    def render(cls, values: Mapping) -> "Release":
        rendered = helm("template", "tacit", values=values)
        assert rendered.returncode == 0, rendered.stderr
        return cls([manifest for manifest in yaml.safe_load_all(rendered.stdout) if manifest])

    def of_kind(self, *kinds: str) -> dict[str, dict]:
        return {found["metadata"]["name"]: found for found in self.manifests if found["kind"] in kinds}

    @property
    def pods(self) -> dict[str, dict]:
        workloads = self.of_kind("Deployment", "StatefulSet")
        return {name: workload["spec"]["template"] for name, workload in workloads.items()}

    def containers(self, secrets: Mapping[str, Mapping[str, str]]) -> list[Container]:
        return [self._container(name, pod["spec"], secrets) for name, pod in self.pods.items()]

    def _container(self, name: str, pod: dict, secrets: Mapping[str, Mapping[str, str]]) -> Container:
        (spec,) = pod["containers"]
        container = Container(name, spec["args"])
        known = container.environment
        for variable in spec["env"]:
            if "value" in variable:
                known[variable["name"]] = re.sub(r"\$\((\w+)\)", lambda at: known[at[1]], variable["value"])
            else:
                reference = variable["valueFrom"]["secretKeyRef"]
                known[variable["name"]] = secrets[reference["name"]][reference["key"]]

        volumes = {volume["name"]: volume for volume in pod["volumes"]}
        for mount in spec["volumeMounts"]:
            match volumes[mount["name"]]:
                case {"configMap": {"name": source}}:
                    files = self.of_kind("ConfigMap")[source]["data"]
                case {"secret": {"secretName": source}}:
                    files = secrets[source]
                case _:
                    files = {}
                    container.folders.append(mount["mountPath"])
            container.files |= {f"{mount['mountPath']}/{file}": text for file, text in files.items()}
        return container
