"""The `tacit` command and its services, as real processes."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import httpx
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tacit.client import Client, Credentials, TacitError
from tests.support.programs import Program, free_port

TACIT = [sys.executable, "-m", "tacit.cli"]
# gRPC's fork handlers can crash a child that a test starts while it has channels open, such as PostgreSQL.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")


def tacit(*arguments, env=None, timeout=300, **options):
    """Run the command to its end."""
    command = [*TACIT, *map(str, arguments)]
    env = os.environ | (env or {})
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, env=env, **options)


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(address.rpartition(":")[2]))) == 0


class Server:
    """`tacit serve KIND` on ports that stay the same when it is started again."""

    def __init__(self, folder, name, kind, settings):
        self.kind = kind
        self.settings = {"port": free_port(), "metrics_port": free_port()} | settings
        self.address = f"127.0.0.1:{self.settings['port']}"
        self.metrics_url = f"http://127.0.0.1:{self.settings['metrics_port']}/metrics"
        self.log = folder / f"{name}.log"
        self._config = folder / f"{name}.yaml"
        self.program = None

    def start(self, command=TACIT):
        self._config.write_text(yaml.safe_dump(self.settings))
        self.program = Program([*command, "serve", self.kind, "--config", self._config], self.log)
        return self

    def wait(self):
        self.program.wait_until(self.is_listening, f"{self.kind} to listen")
        return self

    def is_listening(self):
        return is_listening(self.address)

    def stop(self, how=signal.SIGKILL):
        self.program.stop(how)

    def signal(self, how):
        """Without waiting for the process to end."""
        self.program.process.send_signal(how)

    def metric(self, name, **labels):
        """The values of the series that have these labels."""
        families = text_string_to_metric_families(httpx.get(self.metrics_url, trust_env=False).text)
        samples = (sample for family in families for sample in family.samples)
        return [s.value for s in samples if s.name == name and labels.items() <= s.labels.items()]


class Stack(ExitStack):
    """`with Stack(folder, {"alias": [address]}) as stack` gives `.orchestrator`, `.scoring` and `.client`.

    Keyword arguments are the orchestrator's settings. Without a `database_url`, it uses SQLite.
    """

    def __init__(self, folder, models, *, database_url=None, scoring=None, credentials=None, **settings):
        super().__init__()
        self._folder = folder
        self._credentials = credentials or Credentials()
        folder.mkdir(parents=True, exist_ok=True)
        stores = {
            kind: database_url or f"sqlite:///{folder}/{kind}.sqlite" for kind in ("scoring", "orchestrator")
        }
        self.scoring = Server(
            folder, "scoring", "scoring", {"database_url": stores["scoring"]} | (scoring or {})
        )
        wiring = {
            "database_url": stores["orchestrator"],
            "scoring_address": self.scoring.address,
            "picture_store": str(folder / "pictures"),
            "replica_id": "first",
            "models": models,
        }
        self.orchestrator = Server(folder, "orchestrator", "orchestrator", wiring | settings)

    def __enter__(self):
        try:
            for server in [self._started(self.scoring), self._started(self.orchestrator)]:
                server.wait()
            self.client = self.enter_context(Client(self.orchestrator.address, self._credentials))
        except BaseException:
            self.close()
            raise
        return self

    def add(self, name, kind, **settings):
        """Another process. An orchestrator or scoring replica shares the first one's other settings."""
        like = {"orchestrator": self.orchestrator.settings, "scoring": self.scoring.settings}.get(kind, {})
        shared = {key: value for key, value in like.items() if not key.endswith("port")}
        if kind == "orchestrator":
            shared["replica_id"] = name
        return self._started(Server(self._folder, name, kind, shared | settings))

    def add_gateway(self, name="gateway", **settings):
        """A gateway in front of the first orchestrator, ready for requests at its `.url`."""
        gateway = self.add(name, "gateway", **{"orchestrator_address": self.orchestrator.address} | settings)
        gateway.url = f"{'https' if 'server_cert' in settings else 'http'}://{gateway.address}"
        return gateway.wait()

    def _started(self, server):
        server.start()
        self.callback(server.stop)
        return server


def replicated_stack(folder, models, database_url, **settings):
    """A Stack with two orchestrators and two scoring replicas. `.address` stands for both orchestrators."""
    ports = free_port(), free_port()
    settings |= {"scoring": {"port": ports[0]}, "scoring_address": _one_name(f"127.0.0.1:{p}" for p in ports)}
    stack = Stack(folder, models, database_url=database_url, **settings)
    stack.scorings = [stack.scoring, stack.add("second-scoring", "scoring", port=ports[1])]
    stack.orchestrators = [stack.orchestrator, stack.add("second", "orchestrator")]
    stack.address = _one_name(server.address for server in stack.orchestrators)
    return stack


def _one_name(addresses):
    return f"ipv4:{','.join(addresses)}"


def accuracies(report):
    """Overall accuracy by shot count, from a Report message."""
    return {row.shots: row.accuracy for row in report.results if row.category == "all"}


@contextmanager
def refused(code, words):
    """The block must raise TacitError with this status code's name and these words."""
    with pytest.raises(TacitError, match=words) as caught:
        yield
    assert caught.value.code.name == code
