"""Stored runs. Every change names the attempt that it is for, so late work cannot touch a resumed run."""

import time
from collections.abc import Collection, Sequence
from dataclasses import asdict, astuple, dataclass, field
from typing import Any

import sqlalchemy as sa

from tacit.core.items import Shot
from tacit.core.report import RunState
from tacit.core.settings import ADHOC_SUITE, RunSettings
from tacit.core.wire import settings_from_proto
from tacit.orchestrator.store import audit, tables
from tacit.orchestrator.store.datasets import StoredDataset
from tacit.orchestrator.store.stages import StageStore
from tacit.runtime.database import upsert_for
from tacit.runtime.errors import InvalidArgumentError, NotFoundError
from tacit.runtime.resources import id_in
from tacit.v1 import gate_pb2, run_pb2

_runs = tables.runs
_LIGHT_COLUMNS = [column for column in _runs.c if column.name not in ("shots", "provenance", "warnings")]


ACTIVE = (RunState.QUEUED, RunState.RUNNING)
_ANY_ACTIVE = sa.select(_runs.c.number).where(sa.or_(*(_runs.c.state == each for each in ACTIVE))).limit(1)


@dataclass(frozen=True)
class Attempt:
    run_id: str
    number: int

    @property
    def run_name(self) -> str:
        return f"runs/{self.run_id}"


@dataclass(frozen=True)
class StoredRun:
    number: int
    attempt: Attempt
    message: run_pb2.Run
    state: RunState
    dataset_id: str
    stage_end: int
    request_sha256: str
    pruned: bool
    rules: gate_pb2.GateRules = field(default_factory=gate_pb2.GateRules)
    payer: str | None = None
    """The caller whose day its tokens count against. None if no ceiling binds it."""

    @property
    def settings(self) -> RunSettings:
        return settings_from_proto(self.message.settings)


@dataclass(frozen=True)
class StoredPlan:
    shots: list[Shot]
    provenance: dict[str, str]
    warnings: list[str]


@dataclass(frozen=True)
class Chunk:
    positions: list[int]
    answers_through: int
    """Answers in this chunk and all before it."""
    medium_items_through: int
    ends_cluster: bool
    """Whether a run with a precision may stop here."""


@dataclass(frozen=True)
class Plan:
    dataset: StoredDataset
    settings: RunSettings
    shots: list[Shot]
    chunks: list[Chunk]
    stage_end: int
    """How many chunks to ask before the first look at the answers."""
    provenance: dict[str, str]
    warnings: list[str]
    rules: gate_pb2.GateRules = field(default_factory=gate_pb2.GateRules)


class RunStore:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self.stages = StageStore(engine)
        self.last_attempt_end = 0.0
        """When this process last ended or replaced an attempt, by `time.monotonic`."""

    def insert(self, run_id: str, run: run_pb2.Run, plan: Plan, request_id: str, request_sha256: str) -> bool:
        """False if another call with this request id came first."""
        insert = upsert_for(self._engine)(_runs).values(
            id=run_id,
            request_id=request_id or None,
            request_sha256=request_sha256,
            model=run.model,
            suite=run.suite,
            dataset_id=plan.dataset.id,
            baseline=run.baseline,
            body=run.SerializeToString(),
            shots=[astuple(shot) for shot in plan.shots],
            provenance=plan.provenance,
            warnings=plan.warnings,
            rules=plan.rules.SerializeToString(),
            state=RunState.QUEUED,
            attempt=1,
            stage_end=plan.stage_end,
            total=plan.chunks[plan.stage_end - 1].answers_through,
            done=0,
            errors=0,
            tokens=0,
            failure="",
            pruned=False,
            payer=run.creator if run.suite == ADHOC_SUITE else None,
            create_time=time.time(),
        )
        rows = [{"run_id": run_id, "number": n, **asdict(chunk)} for n, chunk in enumerate(plan.chunks)]
        with self._engine.begin() as connection:
            inserted = connection.scalar(insert.on_conflict_do_nothing().returning(_runs.c.id)) is not None
            if inserted:
                connection.execute(tables.chunks.insert(), rows)
                audit.record(connection, "create", run.name, f"{run.model} on {run.dataset_display_name}")
        return inserted

    def get(self, run_id: str) -> StoredRun:
        if found := self._find(_runs.c.id == run_id):
            return found[0]
        raise NotFoundError(f"runs/{run_id} does not exist; see `tacit runs list`")

    def baseline(self, name: str) -> StoredRun:
        """The run, if it can be a baseline."""
        run = self.get(id_in(name, "runs"))
        if run.state is not RunState.SUCCEEDED or run.pruned:
            problem = "has had its answers pruned" if run.pruned else "has not succeeded"
            raise InvalidArgumentError(f"baseline: {name} {problem}; name a run that has succeeded")
        if run.rules.until_decided:
            raise InvalidArgumentError(
                f"baseline: {name} asked only until its verdict was known; name a run without until_decided"
            )
        return run

    def several(self, run_ids: Collection[str]) -> list[StoredRun]:
        return self._find(_runs.c.id.in_(run_ids))

    def active(self) -> list[StoredRun]:
        return self._find(_runs.c.state.in_(ACTIVE))

    def made_by(self, request_id: str) -> StoredRun | None:
        return self._first(_runs.c.request_id == request_id) if request_id else None

    def newest(
        self, model: str, suite: str, before: int | None, limit: int, state: RunState | None = None
    ) -> list[StoredRun]:
        """An empty model or suite matches any. `before` is a run's number."""
        filters = ((_runs.c.model, model), (_runs.c.suite, suite), (_runs.c.state, state))
        conditions = [column == wanted.replace("\0", "?") for column, wanted in filters if wanted]
        return self._find(*conditions, *([] if before is None else [_runs.c.number < before]), limit=limit)

    def last_ended(self, suite: str, model: str) -> StoredRun | None:
        """The latest that succeeded or failed."""
        ended = _runs.c.state.in_((RunState.SUCCEEDED, RunState.FAILED))
        return self._first(_runs.c.suite == suite, _runs.c.model == model, ended)

    def first_success(self, suite: str, model: str, since: float) -> StoredRun | None:
        c = _runs.c
        stops_early = sa.exists().where(tables.stages.c.run_id == c.id)
        usable = (c.state == RunState.SUCCEEDED, c.create_time >= since, ~c.pruned, ~stops_early)
        return self._first(c.suite == suite, c.model == model, *usable, oldest_first=True)

    def unfinished(self, suite: str, except_request_prefix: str) -> StoredRun | None:
        is_excepted = _runs.c.request_id.startswith(except_request_prefix, autoescape=True)
        return self._first(_runs.c.suite == suite, _runs.c.state.in_(ACTIVE), ~is_excepted)

    def latest_successes(self) -> set[tuple[str, str, float]]:
        """Each suite and model, with the time at which it last succeeded."""
        c = _runs.c
        query = sa.select(c.suite, c.model, sa.func.max(c.end_time)).where(c.state == RunState.SUCCEEDED)
        with self._engine.connect() as connection:
            return {(row[0], row[1], row[2]) for row in connection.execute(query.group_by(c.suite, c.model))}

    def suites_and_models(self) -> set[tuple[str, str]]:
        with self._engine.connect() as connection:
            rows = connection.execute(sa.select(_runs.c.suite, _runs.c.model).distinct())
            return {(suite, model) for suite, model in rows}

    def prunable(self, cutoff: float) -> list[StoredRun]:
        """A run's chunks are deleted last, so one whose pruning was cut short is found again."""
        return self._find(_runs.c.end_time < cutoff, sa.exists().where(tables.chunks.c.run_id == _runs.c.id))

    def is_baseline_since(self, name: str, cutoff: float) -> bool:
        """Of a run that is unfinished, or ended after the cutoff."""
        is_kept = sa.or_(_runs.c.end_time.is_(None), _runs.c.end_time >= cutoff)
        return self._first(_runs.c.baseline == name, is_kept) is not None

    def datasets_in_use(self) -> set[str]:
        with self._engine.connect() as connection:
            return set(connection.scalars(sa.select(_runs.c.dataset_id).where(~_runs.c.pruned).distinct()))

    def set_pruned(self, attempt: Attempt, pruned: bool) -> bool:
        """False for a run that was promoted since the caller looked."""
        promoted = tables.promotions.select().filter_by(run=attempt.run_name, end_time=None).exists()
        return self._update(attempt, *([~promoted] if pruned else []), states=tuple(RunState), pruned=pruned)

    def delete_chunks(self, run_id: str) -> None:
        with self._engine.begin() as connection:
            connection.execute(tables.chunks.delete().filter_by(run_id=run_id))

    def count_by_state(self) -> dict[RunState, int]:
        query = sa.select(_runs.c.state, sa.func.count()).group_by(_runs.c.state)
        with self._engine.connect() as connection:
            return dict.fromkeys(RunState, 0) | {RunState(state): n for state, n in connection.execute(query)}

    def any_active(self) -> bool:
        with self._engine.connect() as connection:
            return connection.scalar(_ANY_ACTIVE) is not None

    def count_queued(self, suite: str) -> int:
        query = sa.select(sa.func.count()).where(_runs.c.state == RunState.QUEUED, _runs.c.suite == suite)
        with self._engine.connect() as connection:
            return connection.execute(query).scalar_one()

    def plan(self, run_id: str) -> StoredPlan:
        query = sa.select(_runs.c.shots, _runs.c.provenance, _runs.c.warnings).filter_by(id=run_id)
        with self._engine.connect() as connection:
            row = connection.execute(query).one()
        return StoredPlan([Shot(*shot) for shot in row.shots], row.provenance, row.warnings)

    def chunks(self, run_id: str, number: int | None = None) -> list[Chunk]:
        query = tables.chunks.select().filter_by(run_id=run_id).order_by(tables.chunks.c.number)
        with self._engine.connect() as connection:
            rows = connection.execute(query if number is None else query.filter_by(number=number))
            return [
                Chunk(r.positions, r.answers_through, r.medium_items_through, r.ends_cluster) for r in rows
            ]

    def is_current(self, attempt: Attempt) -> bool:
        with self._engine.connect() as connection:
            return connection.scalar(sa.select(_runs.c.id).where(*_is(attempt, ACTIVE))) is not None

    def start(self, attempt: Attempt) -> bool:
        return self._update(attempt, state=RunState.RUNNING)

    def set_settings(self, run: StoredRun) -> None:
        self._update(run.attempt, body=run.message.SerializeToString())

    def set_stage(self, attempt: Attempt, stage_end: int, total: int) -> None:
        self._update(attempt, stage_end=stage_end, total=total)

    def set_waiting_for(self, attempt: Attempt, cause: str) -> None:
        self._update(attempt, waiting_for=cause.replace("\0", ""))

    def set_progress(self, attempt: Attempt, progress: run_pb2.Progress) -> None:
        """Chunks report side by side, so an older count can arrive after a newer one."""
        counts: dict[str, Any] = {"done": progress.done, "errors": progress.errors, "tokens": progress.tokens}
        self._update(attempt, _runs.c.done <= progress.done, states=tuple(RunState), **counts)

    def end(self, attempt: Attempt, state: RunState, failure: str = "") -> bool:
        # Once scoring has published the scores, a cancellation that crossed it has come too late.
        states = (*ACTIVE, RunState.CANCELLED) if state is RunState.SUCCEEDED else ACTIVE
        failure = failure.replace("\0", "")
        ending = {"state": state, "failure": failure, "end_time": time.time(), "unannounced": True}
        event: tuple[audit.Action, str] | None = ("cancel", "") if state is RunState.CANCELLED else None
        has_ended = self._update(attempt, states=states, event=event, **ending)
        self.last_attempt_end = time.monotonic()
        return has_ended

    def queue_again(self, run: StoredRun, changes: str = "") -> bool:
        """Begin a new attempt, unless another caller has just done so. `changes` is for the audit log."""
        is_queued = self._update(
            run.attempt,
            ~_runs.c.pruned,
            states=(run.state,),
            event=("resume", changes),
            payer=run.payer,
            attempt=run.attempt.number + 1,
            state=RunState.QUEUED,
            failure="",
            end_time=None,
            waiting_for=None,
            body=run.message.SerializeToString(),
        )
        self.last_attempt_end = time.monotonic()
        return is_queued

    def _first(self, *conditions: Any, oldest_first: bool = False) -> StoredRun | None:
        return next(iter(self._find(*conditions, limit=1, oldest_first=oldest_first)), None)

    def _find(
        self, *conditions: Any, limit: int | None = None, oldest_first: bool = False
    ) -> list[StoredRun]:
        order = _runs.c.number if oldest_first else _runs.c.number.desc()
        query = sa.select(*_LIGHT_COLUMNS).where(*conditions).order_by(order).limit(limit)
        with self._engine.connect() as connection:
            return [_stored(row) for row in connection.execute(query)]

    def _update(
        self,
        of: Attempt,
        *conditions: Any,
        states: Sequence[RunState] = ACTIVE,
        event: tuple[audit.Action, str] | None = None,
        **values: Any,
    ) -> bool:
        update = _runs.update().where(*_is(of, states), *conditions).values(values)
        with self._engine.begin() as connection:
            if (changed := connection.execute(update).rowcount > 0) and event:
                audit.record(connection, event[0], of.run_name, event[1])
        return changed


def _is(attempt: Attempt, states: Sequence[RunState]) -> tuple[sa.ColumnElement[bool], ...]:
    return _runs.c.id == attempt.run_id, _runs.c.attempt == attempt.number, _runs.c.state.in_(states)


def _stored(row: sa.Row[Any]) -> StoredRun:
    state = RunState(row.state)
    run = run_pb2.Run.FromString(row.body)
    run.state, run.failure = state.proto, row.failure
    run.waiting_for = (row.waiting_for or "") if state in ACTIVE else ""
    run.progress.CopyFrom(
        run_pb2.Progress(total=row.total, done=row.done, errors=row.errors, tokens=row.tokens)
    )
    run.create_time.FromMicroseconds(round(row.create_time * 1e6))
    run.ClearField("end_time")
    if row.end_time is not None:
        run.end_time.FromMicroseconds(round(row.end_time * 1e6))
    attempt = Attempt(row.id, row.attempt)
    rules = gate_pb2.GateRules.FromString(row.rules or b"")
    return StoredRun(
        row.number,
        attempt,
        run,
        state,
        row.dataset_id,
        row.stage_end,
        row.request_sha256,
        row.pruned,
        rules,
        row.payer,
    )
