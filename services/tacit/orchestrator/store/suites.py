"""Stored suites, with their tick counts."""

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

import sqlalchemy as sa
from croniter import croniter

from tacit.core.settings import Shapes
from tacit.core.wire import settings_from_proto
from tacit.orchestrator.store import tables
from tacit.orchestrator.store.datasets import DatasetStore
from tacit.runtime.database import upsert_for
from tacit.runtime.errors import NotFoundError
from tacit.v1 import suite_pb2

FIRST_SUCCESS = "first"
TickResult = Literal["started", "skipped", "failed"]


@dataclass(frozen=True)
class StoredSuite:
    id: str
    message: suite_pb2.Suite
    change_time: float


def ticks_after_now(cron: str) -> croniter:
    return croniter(cron, datetime.now(UTC), second_at_beginning=True)


class SuiteStore:
    def __init__(self, engine: sa.Engine, datasets: DatasetStore) -> None:
        self._engine, self._datasets = engine, datasets

    def all(self) -> list[StoredSuite]:
        with self._engine.connect() as connection:
            return [_stored(row) for row in connection.execute(tables.suites.select())]

    def find(self, suite_id: str) -> StoredSuite | None:
        with self._engine.connect() as connection:
            row = connection.execute(tables.suites.select().filter_by(id=suite_id)).first()
        return _stored(row) if row else None

    def get(self, suite_id: str) -> StoredSuite:
        if suite := self.find(suite_id):
            return suite
        raise NotFoundError(f"suites/{suite_id} does not exist; see `tacit schedules list`")

    def save(self, suite_id: str, suite: suite_pb2.Suite) -> None:
        old = self.find(suite_id)
        changes: dict[str, Any] = {"body": suite.SerializeToString()}
        if old is None or self._what_is_asked(old.message) != self._what_is_asked(suite):
            changes["change_time"] = time.time()
        counts = {"ticks_started": 0, "ticks_skipped": 0, "ticks_failed": 0, "tick_failure": ""}
        values = {"id": suite_id, "create_time": time.time(), "change_time": time.time()} | counts | changes
        insert = upsert_for(self._engine)(tables.suites).values(values)
        with self._engine.begin() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_=changes))

    def count_tick(self, suite_id: str, result: TickResult, failure: str = "") -> None:
        column = tables.suites.c[f"ticks_{result}"]
        values = {column.name: column + 1, "tick_failure": failure}
        with self._engine.begin() as connection:
            connection.execute(tables.suites.update().filter_by(id=suite_id).values(values))

    def delete(self, suite_ids: Collection[str]) -> None:
        with self._engine.begin() as connection:
            connection.execute(tables.suites.delete().where(tables.suites.c.id.in_(suite_ids)))

    def _what_is_asked(self, suite: suite_pb2.Suite) -> object:
        dataset: object = suite.dataset
        with suppress(NotFoundError):
            # The same items, uploaded under another name, are the same data set.
            stored = self._datasets.get(suite.dataset.removeprefix("datasets/")).message
            dataset = stored.sha256, stored.own_shots, stored.harmless
        settings = settings_from_proto(suite.settings)
        return dataset, [settings[name] for name in settings.shaping(Shapes.RESULTS)], list(suite.shot_pool)


def _stored(row: sa.Row[Any]) -> StoredSuite:
    suite = suite_pb2.Suite.FromString(row.body)
    suite.ticks_started, suite.ticks_skipped = row.ticks_started, row.ticks_skipped
    suite.ticks_failed, suite.tick_failure = row.ticks_failed, row.tick_failure
    suite.create_time.FromSeconds(int(row.create_time))
    suite.next_tick_time.FromSeconds(int(ticks_after_now(suite.cron).get_next(float)))
    return StoredSuite(row.id, suite, row.change_time)
