"""Two of each service on PostgreSQL, where every connection between them can be cut."""

import os
import signal
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tacit.client import Client, Credentials
from tests.faults.proxy import Link
from tests.support.programs import running_postgres
from tests.support.stack import Server

MODEL, CROWDED = "model", "crowded"
TAKEOVER_SECONDS = 5
CALL_SECONDS = 3


class Cluster(ExitStack):
    """Both aliases reach the same scripted server. CROWDED has one replica, whose calls never time out."""

    def __init__(self, folder, model_server, **orchestrator_settings):
        super().__init__()
        self._folder, self._model_server, self._settings = folder, model_server, orchestrator_settings
        self.servers, self.links = {}, {}

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self.close()
            raise
        return self

    def _start(self):
        self._folder.mkdir(parents=True, exist_ok=True)
        self.postgres = self.enter_context(running_postgres())
        self._database = self.postgres.create_database()
        scorings, inferences, orchestrators = [], [], []
        for n in (1, 2):
            scoring = self._add(f"scoring {n}", database_url=self._database_for(f"scoring {n}"))
            scorings.append(self._link(f"orchestrators to scoring {n}", scoring.address))
            base_url = self._model_server.base_url
            direct = base_url.split("/")[2]
            inference = self._add(
                f"inference {n}",
                model="openai/scripted",
                base_url=base_url.replace(direct, self._link(f"inference {n} to the model", direct)),
                model_args={"timeout": CALL_SECONDS},
            )
            inferences.append(self._link(f"orchestrators to inference {n}", inference.address))
        self.crowded = self._started(
            "crowded",
            "inference",
            model="openai/scripted",
            base_url=self._model_server.base_url,
            model_args={"timeout": 86_400},
        )
        for n in (1, 2):
            orchestrator = self._add(
                f"orchestrator {n}",
                database_url=self._database_for(f"orchestrator {n}"),
                scoring_address=f"ipv4:{','.join(scorings)}",
                picture_store=str(self._folder / "pictures"),
                replica_id=f"replica-{n}",
                takeover_seconds=TAKEOVER_SECONDS,
                models={MODEL: inferences, CROWDED: [self.crowded.address]},
                **self._settings,
            )
            orchestrators.append(orchestrator.address)
        for server in (*self.servers.values(), self.crowded):
            server.wait()
        self.client = self.enter_context(Client(f"ipv4:{','.join(orchestrators)}", Credentials()))

    def supervise(self):
        """Start again whatever has ended."""
        for server in self.servers.values():
            if server.program.process.poll() is not None:
                server.start()

    def is_up(self, name):
        return name not in self.servers or self.servers[name].is_listening()

    def kill(self, name):
        if name == "postgres":
            self.postgres.stop()
            self.postgres.start()
        else:
            self.servers[name].stop()
            self.servers[name].start()

    @contextmanager
    def frozen(self, name):
        program = self.postgres._server if name == "postgres" else self.servers[name].program
        pids = [program.process.pid]
        try:
            # The parent first, so that it starts no further child.
            _signal(pids, signal.SIGSTOP)
            pids += map(int, Path(f"/proc/{pids[0]}/task/{pids[0]}/children").read_text().split())
            _signal(pids, signal.SIGSTOP)
            yield
        finally:
            _signal(pids, signal.SIGCONT)

    @contextmanager
    def partitioned(self, *names, lossy=False):
        for name in names:
            self.links[name].cut()
        try:
            yield
        finally:
            for name in names:
                self.links[name].heal(lossy)

    def _database_for(self, name):
        direct = f"127.0.0.1:{self.postgres.port}"
        return self._database.replace(direct, self._link(f"{name} to postgres", direct))

    def _link(self, name, address):
        self.links[name] = self.enter_context(Link(int(address.rpartition(":")[2])))
        return self.links[name].address

    def _add(self, name, **settings):
        self.servers[name] = self._started(name.replace(" ", "-"), name.split()[0], **settings)
        return self.servers[name]

    def _started(self, name, kind, **settings):
        server = Server(self._folder, name, kind, settings).start()
        self.callback(server.stop)
        return server


def _signal(pids, how):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, how)
