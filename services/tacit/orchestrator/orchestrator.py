"""One orchestrator replica: its parts, and the order in which they start and stop."""

import logging
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa
from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer

from tacit.orchestrator.api.results import Results
from tacit.orchestrator.cluster.executions import Executions
from tacit.orchestrator.cluster.replicas import Replicas
from tacit.orchestrator.execution.runs import Runs
from tacit.orchestrator.execution.workflows import WORKFLOW_VERSION, RunWorkflows
from tacit.orchestrator.parts import Parts, lock_seconds
from tacit.orchestrator.reconciler import Upkeep
from tacit.orchestrator.settings import OrchestratorSettings
from tacit.orchestrator.suites.schedules import Schedules
from tacit.orchestrator.suites.suites import Suites, check_cron
from tacit.runtime.database import POSTGRES_CONNECT_ARGS, sqlite_engine
from tacit.runtime.errors import FailedPreconditionError


class Orchestrator:
    """DBOS is global and its threads cannot be stopped, so a process holds one, and ends after `stop`."""

    def __init__(self, settings: OrchestratorSettings) -> None:
        check_cron("retention_cron", settings.retention_cron)
        self.parts = Parts.open(settings)
        _configure_dbos(settings, self.parts.engine.url)
        executions = Executions(self.parts.lifecycle, settings.replica_id)
        self._workflows = RunWorkflows(self.parts, executions)
        self.runs = Runs(self.parts, self._workflows)
        self.suites = Suites(self.parts, self.runs)
        self.results = Results(self.parts)
        self._schedules = Schedules(self.parts, self.runs, executions)
        self._replicas = Replicas(self.parts.engine, settings.replica_id, settings.takeover_seconds)
        self.upkeep = Upkeep(self.parts, self._replicas, executions, self._workflows, self._schedules)

    def start(self) -> None:
        self.parts.models.apply_settings(self.parts.settings.models)
        self.suites.apply_settings(self.parts.settings.suites)
        self._replicas.beat()
        DBOS.launch()
        self._workflows.register_queues()
        self._schedules.register_queue()
        self.upkeep.start()

    def stop(self) -> None:
        self.parts.lifecycle.drain(self.parts.settings.drain_seconds)
        self.upkeep.stop()
        with suppress(sa.exc.DBAPIError):
            self._replicas.leave()

    def remove_model(self, alias: str) -> None:
        if users := [suite.id for suite in self.parts.suites.all() if alias in suite.message.models]:
            raise FailedPreconditionError(f"the suite {users[0]!r} runs the model {alias!r}; change it first")
        self.parts.models.remove(alias)


def _configure_dbos(settings: OrchestratorSettings, url: sa.URL) -> None:
    engine = None
    if url.get_backend_name() == "sqlite":
        # A file of its own, so that DBOS's polling never waits for an upload's transaction.
        url = url.set(database=str(Path(str(url.database)).with_suffix(".workflows.sqlite")))
        # DBOS's own engine has no write-ahead log, so its readers and writers would wait for each other.
        engine = sqlite_engine(url)
    DBOS(
        config=DBOSConfig(
            name="tacit",
            system_database_url=url.render_as_string(hide_password=False),
            system_database_engine=engine,
            db_engine_kwargs={"connect_args": dict(POSTGRES_CONNECT_ARGS)},
            sys_db_idle_transaction_timeout_sec=lock_seconds(settings),
            application_version=str(WORKFLOW_VERSION),
            executor_id=settings.replica_id,
            serializer=DBOSPortableJSONSerializer(),
            scheduler_polling_interval_sec=1,
            sys_db_pool_size=10,
            log_level="WARNING",
        )
    )
    dbos_logger = logging.getLogger("dbos")
    dbos_logger.handlers.clear()
    dbos_logger.propagate = True
