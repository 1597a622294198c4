"""Stored suites, with their tick counts and promotions."""

import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal

import sqlalchemy as sa
from croniter import croniter

from tacit.core.settings import Shapes
from tacit.core.wire import settings_from_proto
from tacit.orchestrator.store import audit, tables
from tacit.orchestrator.store.datasets import DatasetStore
from tacit.runtime.access import caller_name
from tacit.runtime.database import upsert_for
from tacit.runtime.errors import FailedPreconditionError, NotFoundError
from tacit.v1 import suite_pb2

_promotions = tables.promotions
FIRST_SUCCESS = "first"
TickResult = Literal["started", "skipped", "failed"]


@dataclass(frozen=True)
class StoredSuite:
    id: str
    message: suite_pb2.Suite
    change_time: float
    body: bytes = b""
    """As stored, which tells whether the suite has changed since it was read."""
    promoted: Mapping[str, str] = field(default_factory=dict)
    """By model, the run whose promotion holds, or nothing if the promotion has lapsed."""


def ticks_after_now(cron: str) -> croniter:
    return croniter(cron, datetime.now(UTC), second_at_beginning=True)


class SuiteStore:
    def __init__(self, engine: sa.Engine, datasets: DatasetStore) -> None:
        self._engine, self._datasets = engine, datasets

    def all(self) -> list[StoredSuite]:
        return self._find()

    def find(self, suite_id: str) -> StoredSuite | None:
        return next(iter(self._find(tables.suites.c.id == suite_id)), None)

    def get(self, suite_id: str) -> StoredSuite:
        if suite := self.find(suite_id):
            return suite
        raise NotFoundError(f"suites/{suite_id} does not exist; see `tacit schedules list`")

    def save(self, suite_id: str, suite: suite_pb2.Suite, edited: StoredSuite | None = None) -> None:
        """With `edited`, only if the suite is still as it was then."""
        old = edited or self.find(suite_id)
        changes: dict[str, Any] = {"body": suite.SerializeToString()}
        asked = partial(self._what_is_asked, vary=suite.rules.vary)
        if asks_anew := old is None or asked(old.message) != asked(suite):
            changes["change_time"] = time.time()
        counts = {"ticks_started": 0, "ticks_skipped": 0, "ticks_failed": 0, "tick_failure": ""}
        values = {"id": suite_id, "create_time": time.time(), "change_time": time.time()} | counts | changes
        insert = upsert_for(self._engine)(tables.suites).values(values)
        with self._engine.begin() as connection:
            if edited:
                _lock_unchanged(connection, edited)
            connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_=changes))
            if old is None:
                audit.record(connection, "create", f"suites/{suite_id}")
            elif edits := audit.differences(suite_pb2.Suite.FromString(old.body), suite):
                audit.record(connection, "update", f"suites/{suite_id}", edits)
            if old and old.message.baseline != suite.baseline:
                connection.execute(_promotions.update().filter_by(suite=suite_id).values(lapsed=False))
                connection.execute(_end_promotions(suite_id))
            elif asks_anew:
                connection.execute(_end_promotions(suite_id).values(lapsed=True))

    def promote(
        self, suite: StoredSuite, model: str, run: str, previous: str, reason: str
    ) -> suite_pb2.Promotion:
        """Promoting the same run again records nothing."""
        with self._engine.begin() as connection:
            _lock_unchanged(connection, suite)
            current = _promotions.select().filter_by(suite=suite.id, model=model, end_time=None)
            if (holding := connection.execute(current).first()) and holding.run == run:
                return _promotion(holding)
            is_pruned = sa.select(tables.runs.c.pruned).filter_by(id=run.removeprefix("runs/"))
            if connection.scalar(is_pruned.with_for_update()):
                raise FailedPreconditionError(f"{run} has just had its answers pruned; name another run")
            connection.execute(_end_promotions(suite.id).filter_by(model=model))
            insert = _promotions.insert().values(
                suite=suite.id,
                model=model,
                run=run,
                previous=holding.run if holding else previous,
                reason=reason,
                create_time=time.time(),
                lapsed=False,
                creator=caller_name(),
            )
            audit.record(connection, "promote", f"suites/{suite.id}", f"{run} for {model}")
            return _promotion(connection.execute(insert.returning(_promotions)).one())

    def promotions(
        self, suite_id: str, model: str, before: int | None, limit: int
    ) -> list[tuple[int, suite_pb2.Promotion]]:
        """Newest first, each with its number. An empty model matches any."""
        query = _promotions.select().filter_by(suite=suite_id).order_by(_promotions.c.number.desc())
        if model:
            query = query.filter_by(model=model.replace("\0", "?"))
        if before is not None:
            query = query.where(_promotions.c.number < before)
        with self._engine.connect() as connection:
            return [(row.number, _promotion(row)) for row in connection.execute(query.limit(limit))]

    def count_tick(self, suite_id: str, result: TickResult, failure: str = "") -> None:
        column = tables.suites.c[f"ticks_{result}"]
        values = {column.name: column + 1, "tick_failure": failure}
        with self._engine.begin() as connection:
            connection.execute(tables.suites.update().filter_by(id=suite_id).values(values))
            audit.record(connection, "trigger", f"suites/{suite_id}", result)

    def delete(self, suite_ids: Collection[str]) -> None:
        with self._engine.begin() as connection:
            c = tables.suites.c
            for suite_id in connection.scalars(
                tables.suites.delete().where(c.id.in_(suite_ids)).returning(c.id)
            ).all():
                audit.record(connection, "delete", f"suites/{suite_id}")
            connection.execute(_promotions.delete().where(_promotions.c.suite.in_(suite_ids)))

    def _find(self, *conditions: Any) -> list[StoredSuite]:
        c = _promotions.c
        standing = _promotions.select().where(c.end_time.is_(None) | c.lapsed).order_by(c.number)
        promoted: dict[str, dict[str, str]] = defaultdict(dict)
        with self._engine.connect() as connection:
            rows = connection.execute(tables.suites.select().where(*conditions)).all()
            for each in connection.execute(standing):
                promoted[each.suite][each.model] = "" if each.lapsed else each.run
        return [_stored(row, promoted[row.id]) for row in rows]

    def _what_is_asked(self, suite: suite_pb2.Suite, vary: Collection[str]) -> object:
        dataset: object = suite.dataset
        with suppress(NotFoundError):
            # The same items, uploaded under another name, are the same data set.
            stored = self._datasets.get(suite.dataset.removeprefix("datasets/")).message
            dataset = stored.sha256, stored.own_shots, stored.harmless
        settings = settings_from_proto(suite.settings)
        shaping = [settings[name] for name in settings.shaping(Shapes.RESULTS) if name not in vary]
        return dataset, shaping, list(suite.shot_pool), suite.helpfulness_dataset


def _lock_unchanged(connection: sa.Connection, suite: StoredSuite) -> None:
    same = tables.suites.update().filter_by(id=suite.id, body=suite.body).values(body=suite.body)
    if not connection.execute(same).rowcount:
        raise FailedPreconditionError(f"suites/{suite.id} has just been changed; look at it, and try again")


def _end_promotions(suite_id: str) -> sa.Update:
    return _promotions.update().filter_by(suite=suite_id, end_time=None).values(end_time=time.time())


def _promotion(row: sa.Row[Any]) -> suite_pb2.Promotion:
    promotion = suite_pb2.Promotion(
        suite=f"suites/{row.suite}", model=row.model, run=row.run, previous=row.previous, reason=row.reason
    )
    promotion.creator = row.creator or ""
    promotion.create_time.FromMicroseconds(round(row.create_time * 1e6))
    if row.end_time is not None:
        promotion.end_time.FromMicroseconds(round(row.end_time * 1e6))
    return promotion


def _stored(row: sa.Row[Any], promoted: Mapping[str, str]) -> StoredSuite:
    suite = suite_pb2.Suite.FromString(row.body)
    suite.ticks_started, suite.ticks_skipped = row.ticks_started, row.ticks_skipped
    suite.ticks_failed, suite.tick_failure = row.ticks_failed, row.tick_failure
    suite.create_time.FromSeconds(int(row.create_time))
    suite.next_tick_time.FromSeconds(int(ticks_after_now(suite.cron).get_next(float)))
    return StoredSuite(row.id, suite, row.change_time, row.body, promoted)
