"""Finds the programs that pip does not install, and runs PostgreSQL and Prometheus on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import httpx
import pytest
import yaml

REPOSITORY = Path(__file__).resolve().parents[2]
TOOLS = REPOSITORY / ".tools"

T = TypeVar("T")
# Only plain HTTP on loopback, so it needs no proxy and no certificates, which are slow to load.
_HTTP = {"trust_env": False, "verify": False, "timeout": 30}


def find_program(name: str) -> Path:
    """Look in .tools/bin, on PATH, then where Debian keeps PostgreSQL. A missing program fails the test."""
    debian_postgres = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = [TOOLS / "bin", *os.get_exec_path(), *debian_postgres]
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    if found is None:
        pytest.fail(f"{name} is not installed; run `make tools`", pytrace=False)
    return Path(found)


def _own_ports() -> Iterator[int]:
    """Blocks below the kernel's own range. Holding a block's first port keeps other test runs off it."""
    with ExitStack() as held:
        for first in range(20_000, 32_000, 100):
            with suppress(OSError):
                held.enter_context(socket.create_server(("127.0.0.1", first)))
                yield from range(first + 1, first + 100)


_ports = _own_ports()


def free_port() -> int:
    """A loopback port that stays free while its server restarts, even with two test runs side by side."""
    for port in _ports:
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            return port
    raise OSError("no port from 20,000 to 32,000 is free")


def wait_until(check: Callable[[], T], what: str, timeout: float = 60) -> T:
    """Poll until `check` returns something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (result := check()):
        if time.monotonic() > deadline:
            pytest.fail(f"waited {timeout:g} s for {what}")
        time.sleep(0.2)
    return result


class Program:
    """A background process whose output goes to a log file."""

    def __init__(self, command: Sequence[object], log: Path, **popen_options: Any) -> None:
        self.log = log
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                [str(part) for part in command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                **popen_options,
            )

    def wait_until(self, check: Callable[[], T], what: str, timeout: float = 60) -> T:
        """Like `wait_until`, but fails at once, with the log, if the process ends."""

        def check_while_alive() -> T:
            if self.process.poll() is not None:
                pytest.fail(f"exit code {self.process.returncode} before {what}:\n{self.log.read_text()}")
            return check()

        return wait_until(check_while_alive, f"{what} (see {self.log})", timeout)

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        self.process.send_signal(how)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(30)
        self.process.kill()
        self.process.wait()


class Postgres:
    """One server. Its superuser is `tacit`, and it trusts every loopback connection."""

    def __init__(self, folder: Path) -> None:
        self.port = free_port()
        self._folder = folder
        self._bin = find_program("initdb").resolve().parent
        self._as_owner: dict[str, Any] = {"cwd": folder}
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            shutil.chown(folder, "nobody")
            self._as_owner["user"] = "nobody"
        subprocess.run(
            [self._bin / "initdb", "-Ddata", "-Utacit", "-Atrust", "-EUTF8", "--no-locale", "--no-sync"],
            stdout=subprocess.DEVNULL,
            check=True,
            **self._as_owner,
        )

    def start(self) -> None:
        options = ["-h127.0.0.1", f"-p{self.port}", "-k", "", "-cfsync=off", "-cmax_connections=300"]
        command = [self._bin / "postgres", "-Ddata", *options]
        self._server = Program(command, self._folder / "postgres.log", **self._as_owner)
        self._server.wait_until(lambda: self._client("pg_isready", "-q").returncode == 0, "PostgreSQL")

    def stop(self) -> None:
        """Stop as a crash would: connections drop, and the next start replays the write-ahead log."""
        self._server.stop(signal.SIGQUIT)

    def create_database(self) -> str:
        """Make an empty database and return its URL."""
        name = f"test_{uuid.uuid4().hex}"
        self._client("createdb", name).check_returncode()
        return f"postgresql://tacit@127.0.0.1:{self.port}/{name}"

    def program(self, name: str) -> Path:
        """A client program of this server's version, such as pg_dump."""
        return self._bin / name

    def _client(self, program: str, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run([self._bin / program, "-h127.0.0.1", f"-p{self.port}", "-Utacit", *arguments])


@contextmanager
def running_postgres() -> Iterator[Postgres]:
    # Not under pytest's tmp_path, which other users cannot enter.
    with tempfile.TemporaryDirectory(prefix="tacit-postgres-") as folder:
        server = Postgres(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()


@dataclass(frozen=True)
class Sample:
    labels: dict[str, str]
    value: float


@dataclass(frozen=True)
class Prometheus:
    url: str

    def query(self, expression: str) -> list[Sample]:
        """Evaluate PromQL now. An expression that Prometheus rejects fails the test."""
        reply = httpx.post(f"{self.url}/api/v1/query", data={"query": expression}, **_HTTP).json()
        assert reply["status"] == "success", f"{expression}: {reply['error']}"
        return [Sample(found["metric"], float(found["value"][1])) for found in reply["data"]["result"]]

    def wait_for(self, expression: str, timeout: float = 60) -> list[Sample]:
        """Wait until the expression has a result. The first scrape takes about five seconds."""
        return wait_until(lambda: self.query(expression), f"a result of {expression}", timeout)

    def is_ready(self) -> bool:
        try:
            return httpx.get(f"{self.url}/-/ready", **_HTTP).is_success
        except httpx.TransportError:
            return False


def scrape_config(targets: Mapping[str, Sequence[str]], rule_files: Sequence[Path] = ()) -> dict[str, Any]:
    """Scrape each job's targets (HOST:PORT, or a /metrics URL) and evaluate the rules every second."""
    return {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(path) for path in rule_files],
        "scrape_configs": [
            {"job_name": job, "static_configs": [{"targets": [_host_and_port(one) for one in addresses]}]}
            for job, addresses in targets.items()
        ],
    }


def _host_and_port(target: str) -> str:
    return target.removeprefix("http://").removesuffix("/metrics")


@contextmanager
def running_prometheus(config: Mapping[str, Any]) -> Iterator[Prometheus]:
    with tempfile.TemporaryDirectory(prefix="tacit-prometheus-") as scratch:
        folder = Path(scratch)
        (folder / "prometheus.yml").write_text(yaml.safe_dump(dict(config)))
        address = f"127.0.0.1:{free_port()}"
        options = [
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            "--web.listen-address",
            address,
        ]
        server = Program([find_program("prometheus"), *options], folder / "prometheus.log", cwd=folder)
        try:
            prometheus = Prometheus(f"http://{address}")
            server.wait_until(prometheus.is_ready, "Prometheus")
            yield prometheus
        finally:
            server.stop()
