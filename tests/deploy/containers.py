"""Runs a container's own command and environment as a process, for machines with no container engine.

Only three things change: a container's HOST:PORT becomes a free loopback port, a mounted path becomes a local
one, and the image's `tacit` is the one under test. A wrong name, port or path therefore still fails.
"""

import os
import re
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

from tacit.gateway.settings import GatewaySettings
from tacit.inference.settings import InferenceSettings
from tacit.orchestrator.settings import OrchestratorSettings
from tacit.runtime.access import Tokens, refuse_open_network
from tacit.runtime.settings import ServerSettings, load_settings
from tacit.scoring.settings import ScoringSettings
from tests.support.programs import Program, free_port

TACIT = Path(sys.executable).with_name("tacit")
_SETTINGS = {
    "gateway": GatewaySettings,
    "inference": InferenceSettings,
    "orchestrator": OrchestratorSettings,
    "scoring": ScoringSettings,
}


@dataclass
class Container:
    name: str
    arguments: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    """The text of each mounted file, by its path in the container."""
    folders: list[str] = field(default_factory=list)


class Network:
    def __init__(self, containers: list[Container], folder: Path, stack: ExitStack) -> None:
        self.containers = {container.name: container for container in containers}
        self.ports: dict[tuple[str, int], int] = defaultdict(free_port)
        self._folder = folder
        self._stack = stack

    def address(self, name: str, port: int) -> str:
        return f"127.0.0.1:{self.ports[name, port]}"

    def path(self, name: str, path: str) -> Path:
        return self._folder / name / path.lstrip("/")

    def translate(self, name: str, text: str) -> str:
        """What a text in that container means on this machine."""
        container = self.containers[name]
        text = self._with_addresses(text)
        if mounts := "|".join(map(re.escape, [*container.files, *container.folders])):
            text = re.sub(rf"(?<![\w/])({mounts})", lambda at: str(self.path(name, at[1])), text)
        return text

    def settings(self, name: str) -> ServerSettings:
        """What `tacit serve` reads in that container. Fails if it would not start or be reachable."""
        (_, service, *options), environment = self._prepare(name, self.containers[name].arguments)
        config = Path(options[options.index("--config") + 1]) if options else None
        with mock.patch.dict(os.environ, environment, clear=True):
            settings = load_settings(_SETTINGS[service], config, {})
        assert settings.host == "0.0.0.0"
        # A gateway leaves the tokens to the orchestrator.
        if service != "gateway":
            refuse_open_network(settings, Tokens(settings))
        return settings

    def serve(self, name: str) -> Program:
        settings = self.settings(name)
        listening = {"TACIT_HOST": "127.0.0.1"}
        for setting in ("port", "metrics_port", "health_port"):
            if port := getattr(settings, setting):
                listening[f"TACIT_{setting.upper()}"] = str(self.ports[name, port])
        command, environment = self._command(name, self.containers[name].arguments, listening)
        program = Program(command, self._folder / f"{name}.log", env=environment, cwd=self._folder)
        self._stack.callback(program.stop)
        return program

    def run(self, name: str, arguments: list[str] | None = None) -> subprocess.CompletedProcess[str]:
        """Run `tacit` to its end in that container, by default with the container's own arguments."""
        own = [
            text.replace("127.0.0.1:", f"{name}:") for text in arguments or self.containers[name].arguments
        ]
        command, environment = self._command(name, own, {})
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=1800)

    def mount(self, name: str) -> None:
        container = self.containers[name]
        for folder in container.folders:
            self.path(name, folder).mkdir(parents=True, exist_ok=True)
        for target, text in container.files.items():
            if not (file := self.path(name, target)).exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(self.translate(name, text))

    def _with_addresses(self, text: str) -> str:
        hosts = "|".join(map(re.escape, self.containers))
        return re.sub(rf"(?<![\w.-])({hosts}):(\d+)", lambda at: self.address(at[1], int(at[2])), text)

    def _command(self, name: str, arguments: list[str], more: dict[str, str]) -> tuple[list, dict[str, str]]:
        arguments, environment = self._prepare(name, arguments)
        return [TACIT, *arguments], environment | more

    def _prepare(self, name: str, arguments: list[str]) -> tuple[list[str], dict[str, str]]:
        self.mount(name)
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("TACIT_")}
        own = {key: self.translate(name, value) for key, value in self.containers[name].environment.items()}
        return [self.translate(name, argument) for argument in arguments], inherited | own
