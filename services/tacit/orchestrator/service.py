"""One orchestrator replica: its parts, and the order in which they start and stop."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSConfig, DBOSPortableJSONSerializer
from prometheus_client import CollectorRegistry, Info

from tacit.orchestrator.api.gates import Gates
from tacit.orchestrator.api.history import History
from tacit.orchestrator.api.results import Results
from tacit.orchestrator.api.servicer import OrchestratorServicer
from tacit.orchestrator.api.upload import Upload
from tacit.orchestrator.api.watches import Watches
from tacit.orchestrator.cluster.executions import Executions
from tacit.orchestrator.cluster.lifecycle import Lifecycle
from tacit.orchestrator.cluster.peers import Peers
from tacit.orchestrator.execution.admission import Admission
from tacit.orchestrator.execution.chunk_step import ChunkStep
from tacit.orchestrator.execution.lanes import lane_for
from tacit.orchestrator.execution.run_steps import RunSteps
from tacit.orchestrator.execution.runs import Runs
from tacit.orchestrator.execution.steps import Step
from tacit.orchestrator.execution.token_ceilings import TokenCeilings
from tacit.orchestrator.execution.workflows import WORKFLOW_VERSION, RunWorkflows
from tacit.orchestrator.metrics import OrchestratorMetrics
from tacit.orchestrator.notices.deliveries import Deliveries
from tacit.orchestrator.notices.notices import Notices
from tacit.orchestrator.planning.pictures import list_images
from tacit.orchestrator.reconciler import Reconciler
from tacit.orchestrator.settings import OrchestratorSettings
from tacit.orchestrator.store.audit import AuditLog
from tacit.orchestrator.store.datasets import DatasetStore
from tacit.orchestrator.store.gates import GateStore
from tacit.orchestrator.store.models import ModelRegistry
from tacit.orchestrator.store.pictures import PictureStore
from tacit.orchestrator.store.replicas import Replicas
from tacit.orchestrator.store.runs import RunStore
from tacit.orchestrator.store.spending import SpendingStore
from tacit.orchestrator.store.suites import SuiteStore
from tacit.orchestrator.store.tables import open_store
from tacit.orchestrator.store.waits import WaitStore
from tacit.orchestrator.suites.promotions import Promotions
from tacit.orchestrator.suites.retention import Retention
from tacit.orchestrator.suites.schedules import Schedules
from tacit.orchestrator.suites.suites import Suites, check_cron, tick
from tacit.runtime.access import Tokens
from tacit.runtime.database import POSTGRES_CONNECT_ARGS, sqlite_engine
from tacit.runtime.database_watch import watching_database
from tacit.runtime.serving import Service
from tacit.v1 import orchestrator_pb2_grpc

_APPLICATION = "tacit"


class Orchestrator:
    """DBOS is global and its threads cannot be stopped, so a process holds one, and ends after `stop`."""

    def __init__(self, settings: OrchestratorSettings) -> None:
        check_cron("retention_cron", settings.retention_cron)
        self._settings = settings
        # How long a silent replica may hold its locks in PostgreSQL.
        lock_seconds = max(settings.takeover_seconds, 5)
        engine = self.engine = open_store(settings.database_url, lock_seconds)
        self._workflow_file = _configure_dbos(settings, engine.url, lock_seconds)
        datasets = DatasetStore(engine, PictureStore(settings.picture_store), settings.datasets)
        run_store, suite_store = RunStore(engine), SuiteStore(engine, datasets)
        waits = WaitStore(engine)
        models = self._models = ModelRegistry(engine)
        self._replicas = Replicas(engine, settings.replica_id, settings.takeover_seconds)
        peers, lifecycle = Peers(settings), Lifecycle()
        self.lifecycle, executions = lifecycle, Executions(lifecycle, settings.replica_id)

        steps = RunSteps(run_store, datasets, models, peers, settings.streams_per_address)
        admission, ceilings = Admission(run_store, settings), TokenCeilings(SpendingStore(engine), settings)
        workflows = self._workflows = RunWorkflows(
            partial(Step, run_store, lifecycle, settings.unavailable_seconds),
            steps,
            partial(
                ChunkStep,
                run_store,
                datasets,
                models,
                peers,
                partial(lane_for, suite_store, models),
                ceilings,
            ),
            waits,
            executions,
            is_alone=engine.dialect.name == "sqlite",
        )
        runs = Runs(run_store, datasets, models, peers, steps, workflows, admission)
        self._suites = Suites(suite_store, run_store, datasets, models, peers, settings.webhooks)
        tick_suite = partial(tick, suite_store, run_store, runs)
        retention = Retention(run_store, suite_store, datasets, peers, settings.retention_days)
        self._schedules = Schedules(suite_store, tick_suite, retention, settings.retention_cron, executions)
        self.deliveries = Deliveries(settings.webhooks, executions, lifecycle)
        self._reconciler = Reconciler(
            run_store,
            waits,
            models,
            suite_store,
            self._replicas,
            peers,
            lifecycle,
            executions,
            steps,
            workflows,
            self._schedules,
            Notices(engine, run_store, suite_store, peers, self.deliveries, settings).announce,
        )

        self.metrics = OrchestratorMetrics(run_store, models, suite_store, peers)
        results = Results(run_store, datasets, peers)
        self.servicer = OrchestratorServicer(
            runs,
            results,
            Watches(run_store, lifecycle),
            self._suites,
            tick_suite,
            models,
            peers,
            datasets.pictures,
            partial(Upload, datasets, settings),
            self._reconciler.catch_up,
            partial(list_images, datasets),
            History(run_store, suite_store, models, peers),
            Promotions(self._suites, suite_store, run_store),
            datasets.mounts(),
            Tokens(settings),
            Gates(GateStore(engine), run_store, runs, results, admission),
            admission,
            AuditLog(engine),
        )

    def start(self) -> None:
        self._models.apply_settings(self._settings.models)
        self._suites.apply_settings(self._settings.suites)
        self._replicas.beat()
        if self._workflow_file:
            self._register_queues_early(self._workflow_file)
        DBOS.launch()
        if not self._workflow_file:
            self._workflows.register_queues(DBOS.register_queue)
        self._schedules.register_queue()
        self.deliveries.register_queue()
        self._reconciler.start(self._settings.takeover_seconds)

    def _register_queues_early(self, engine: sa.Engine) -> None:
        """Once launched, DBOS takes a second to notice a new queue, and every `tacit run` makes new ones."""
        # Connecting turns the write-ahead log on, with which the migrations are quicker.
        engine.connect().close()
        DBOS.migrate(engine.url.render_as_string())
        client = DBOSClient(system_database_engine=engine, application_name=_APPLICATION)
        self._workflows.register_queues(client.register_queue)
        client.destroy()

    def stop(self) -> None:
        self.lifecycle.drain(self._settings.drain_seconds)
        self._reconciler.stop()
        with suppress(sa.exc.DBAPIError):
            self._replicas.leave()


def _configure_dbos(settings: OrchestratorSettings, url: sa.URL, lock_seconds: float) -> sa.Engine | None:
    """Returns the engine of the workflows' own SQLite file, if they have one."""
    engine = None
    if url.get_backend_name() == "sqlite":
        # A file of its own, so that DBOS's polling never waits for an upload's transaction.
        url = url.set(database=str(Path(str(url.database)).with_suffix(".workflows.sqlite")))
        # DBOS's own engine has no write-ahead log, so its readers and writers would wait for each other.
        engine = sqlite_engine(url)
    DBOS(
        config=DBOSConfig(
            name=_APPLICATION,
            system_database_url=url.render_as_string(hide_password=False),
            system_database_engine=engine,
            db_engine_kwargs={"connect_args": dict(POSTGRES_CONNECT_ARGS)},
            sys_db_idle_transaction_timeout_sec=lock_seconds,
            application_version=str(WORKFLOW_VERSION),
            executor_id=settings.replica_id,
            serializer=DBOSPortableJSONSerializer(),
            scheduler_polling_interval_sec=3,
            sys_db_pool_size=10,
            log_level="WARNING",
        )
    )
    dbos_logger = logging.getLogger("dbos")
    dbos_logger.handlers.clear()
    dbos_logger.propagate = True
    return engine


@asynccontextmanager
async def open_service(settings: OrchestratorSettings, registry: CollectorRegistry) -> AsyncIterator[Service]:
    orchestrator = await asyncio.to_thread(Orchestrator, settings)
    registry.register(orchestrator.metrics)
    registry.register(orchestrator.deliveries.posts)
    if url := settings.console_url:
        Info("tacit_console", "The console's address, for links in alerts.", registry=registry).info(
            {"url": url}
        )
    add = partial(orchestrator_pb2_grpc.add_OrchestratorServiceServicer_to_server, orchestrator.servicer)
    with watching_database(orchestrator.engine) as is_ready:
        await asyncio.to_thread(orchestrator.start)
        try:
            yield Service(
                "tacit.v1.OrchestratorService", add, orchestrator.lifecycle.begin_draining, is_ready
            )
        finally:
            await asyncio.to_thread(orchestrator.stop)
