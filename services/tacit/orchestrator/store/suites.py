"""Stored suites, with their tick counts."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Final, Literal

import sqlalchemy as sa
from croniter import croniter

from tacit.orchestrator.store import tables
from tacit.runtime.database import upsert_for
from tacit.runtime.errors import NotFoundError
from tacit.v1 import dataset_pb2, suite_pb2

FIRST_SUCCESS = "first"
# These change no question, so they must not quietly replace the baseline.
_ASK_NOTHING_ELSE: Final = (
    "concurrency",
    "max_tokens_total",
    "max_error_ratio",
    "max_unread_ratio",
    "max_thinking_tokens",
    "prices",
)
TickResult = Literal["started", "skipped", "failed"]


@dataclass(frozen=True)
class StoredSuite:
    id: str
    message: suite_pb2.Suite
    change_time: float


def ticks_after_now(cron: str) -> croniter:
    return croniter(cron, datetime.now(UTC), second_at_beginning=True)


class SuiteStore:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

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

    def _what_is_asked(self, suite: suite_pb2.Suite) -> suite_pb2.Suite:
        asked = suite_pb2.Suite(dataset=suite.dataset, settings=suite.settings, shot_pool=suite.shot_pool)
        for name in _ASK_NOTHING_ELSE:
            asked.settings.ClearField(name)
        # The same items, uploaded under another name, are the same data set.
        upload = sa.select(tables.datasets.c.body).filter_by(id=suite.dataset.removeprefix("datasets/"))
        with self._engine.connect() as connection:
            if body := connection.scalar(upload):
                stored = dataset_pb2.Dataset.FromString(body)
                asked.dataset = f"{stored.sha256} {stored.own_shots}"
        return asked


def _stored(row: sa.Row[Any]) -> StoredSuite:
    suite = suite_pb2.Suite.FromString(row.body)
    suite.ticks_started, suite.ticks_skipped = row.ticks_started, row.ticks_skipped
    suite.ticks_failed, suite.tick_failure = row.ticks_failed, row.tick_failure
    suite.create_time.FromSeconds(int(row.create_time))
    suite.next_tick_time.FromSeconds(int(ticks_after_now(suite.cron).get_next(float)))
    return StoredSuite(row.id, suite, row.change_time)
