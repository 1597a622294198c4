"""The stores and connections that the orchestrator's code works with."""

from dataclasses import dataclass
from typing import Self

import sqlalchemy as sa

from tacit.orchestrator.cluster.lifecycle import Lifecycle
from tacit.orchestrator.cluster.peers import Peers
from tacit.orchestrator.settings import OrchestratorSettings
from tacit.orchestrator.store.datasets import DatasetStore
from tacit.orchestrator.store.models import ModelRegistry
from tacit.orchestrator.store.pictures import PictureStore
from tacit.orchestrator.store.runs import RunStore
from tacit.orchestrator.store.suites import SuiteStore
from tacit.orchestrator.store.tables import open_store


def lock_seconds(settings: OrchestratorSettings) -> float:
    """How long a silent replica may hold its locks in PostgreSQL."""
    return max(settings.takeover_seconds, 5)


@dataclass(frozen=True)
class Parts:
    settings: OrchestratorSettings
    engine: sa.Engine
    datasets: DatasetStore
    models: ModelRegistry
    runs: RunStore
    suites: SuiteStore
    peers: Peers
    lifecycle: Lifecycle

    @classmethod
    def open(cls, settings: OrchestratorSettings) -> Self:
        engine = open_store(settings.database_url, lock_seconds(settings))
        return cls(
            settings,
            engine,
            DatasetStore(engine, PictureStore(settings.picture_store), settings.datasets),
            ModelRegistry(engine),
            RunStore(engine),
            SuiteStore(engine),
            Peers(settings),
            Lifecycle(),
        )
