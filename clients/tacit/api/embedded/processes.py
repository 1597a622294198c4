"""The parent's side of an embedded service's process."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

import grpc

from tacit.api.embedded.forks import Fork, can_fork
from tacit.client.errors import TacitError

# Any other TACIT_* variable is meant for a shared server, and would send an embedded one to its database.
_INHERITED = {"TACIT_LOG_LEVEL", "TACIT_LOG_FORMAT", "TACIT_OTLP_ENDPOINT"}
_DRAIN_SECONDS = 5

Tell = Callable[[str], None]


def ignore(message: str) -> None:
    pass


class ServiceProcess:
    address: str
    metrics_url: str

    def __init__(self, name: str, log: Path, held_locks: Sequence[int] = ()) -> None:
        self._name = name
        self._log = log
        environment = {
            k: v for k, v in os.environ.items() if k in _INHERITED or not k.upper().startswith("TACIT_")
        }
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("ab") as log_file:
            if can_fork():
                self._process: Fork | subprocess.Popen[bytes] = Fork(name, log_file, environment)
            else:
                self._process = subprocess.Popen(
                    # -P keeps the user's own files in this folder from shadowing a library.
                    [sys.executable, "-P", "-m", "tacit.api.embedded.child", name],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log_file,
                    env=environment,
                    pass_fds=held_locks,
                    # Ctrl-C reaches only the parent, which then stops the services in order.
                    start_new_session=True,
                )
        self.pid = self._process.pid
        self._input = cast(IO[bytes], self._process.stdin)
        self._output = cast(IO[bytes], self._process.stdout)

    def configure(self, settings: Mapping[str, object], config: Path | None = None) -> None:
        """Settings travel by pipe, so that no key shows in a process list."""
        on_loopback = {"host": "127.0.0.1", "port": 0, "metrics_port": 0, "drain_seconds": _DRAIN_SECONDS}
        order = {"settings": on_loopback | dict(settings), "config": config and str(config)}
        with suppress(BrokenPipeError):
            self._input.write(json.dumps(order).encode() + b"\n")
            self._input.flush()

    def wait_until_ready(self, tell: Tell = ignore, warn: Tell = ignore) -> None:
        while True:
            if not (line := self._output.readline()):
                self._process.wait()
                self.check_alive()
            message = json.loads(line)
            if "step" in message:
                tell(message["step"])
            elif "warning" in message:
                warn(message["warning"])
            else:
                break
        if "error" in message:
            raise TacitError(grpc.StatusCode[message["code"]], message["error"])
        self.address, self.metrics_url = message["address"], message["metrics_url"]

    def check_alive(self) -> None:
        if (code := self._process.poll()) is not None:
            how = f"was killed by signal {-code}" if code < 0 else f"stopped with exit code {code}"
            raise TacitError(
                grpc.StatusCode.ABORTED,
                f"the {self._name} service {how}; see {self._log}. The same command resumes",
            )

    def drain(self) -> None:
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2 * _DRAIN_SECONDS)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self._output.close()
        with suppress(BrokenPipeError):
            self._input.close()
