"""Starts a service as a copy of the command, which has imported much of what it needs."""

import multiprocessing
import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from tacit.api.embedded.child import serve

is_allowed = False
"""Only the command sets it. Another program's state does not belong in a service."""


def can_fork() -> bool:
    """A copy has only the calling thread, and would wait for good for a lock that another one held."""
    return is_allowed and sys.platform == "linux" and len(list(Path("/proc/self/task").iterdir())) == 1


class Fork:
    """As much of Popen as a service needs."""

    def __init__(self, name: str, log: IO[bytes], environment: Mapping[str, str]) -> None:
        (orders, stdin), (stdout, answers) = os.pipe(), os.pipe()
        self.stdin, self.stdout = os.fdopen(stdin, "wb"), os.fdopen(stdout, "rb")

        def become_service() -> None:
            self.stdin.close()
            self.stdout.close()
            os.setsid()
            os.dup2(log.fileno(), 2)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            for variable in os.environ.keys() - environment.keys():
                del os.environ[variable]
            serve(name, os.fdopen(orders), os.fdopen(answers, "w"))

        self._process = multiprocessing.get_context("fork").Process(target=become_service)
        self._process.start()
        os.close(orders)
        os.close(answers)
        self.pid = self._process.pid or 0
        self.terminate, self.kill = self._process.terminate, self._process.kill

    def poll(self) -> int | None:
        return self._process.exitcode

    def wait(self, timeout: float | None = None) -> None:
        self._process.join(timeout)
        if self._process.is_alive():
            raise subprocess.TimeoutExpired("a service", timeout or 0)
