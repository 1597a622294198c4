"""Stored runs. Every change names the attempt that it is for, so late work cannot touch a resumed run."""

import time
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from tacit.core.items import Shot
from tacit.orchestrator.planning.chunking import Chunk
from tacit.orchestrator.planning.plans import Plan
from tacit.orchestrator.store import tables
from tacit.runtime.database import upsert_for
from tacit.runtime.errors import NotFoundError
from tacit.v1 import run_pb2

_runs = tables.runs
_LIGHT_COLUMNS = [column for column in _runs.c if column.name not in ("shots", "provenance", "warnings")]


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def proto(self) -> run_pb2.RunState.ValueType:
        return run_pb2.RunState.Value(f"RUN_STATE_{self.name}")


ACTIVE = (State.QUEUED, State.RUNNING)


@dataclass(frozen=True)
class Attempt:
    run_id: str
    number: int


@dataclass(frozen=True)
class StoredRun:
    number: int
    attempt: Attempt
    message: run_pb2.Run
    state: State
    dataset_id: str
    stage_end: int
    request_sha256: str
    pruned: bool


@dataclass(frozen=True)
class StoredPlan:
    shots: list[Shot]
    provenance: dict[str, str]
    warnings: list[str]


class RunStore:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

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
            state=State.QUEUED,
            attempt=1,
            stage_end=plan.stage_end,
            total=plan.chunks[plan.stage_end - 1].answers_through,
            done=0,
            errors=0,
            tokens=0,
            failure="",
            pruned=False,
            create_time=time.time(),
        )
        rows = [{"run_id": run_id, "number": n, **asdict(chunk)} for n, chunk in enumerate(plan.chunks)]
        with self._engine.begin() as connection:
            inserted = connection.scalar(insert.on_conflict_do_nothing().returning(_runs.c.id)) is not None
            if inserted:
                connection.execute(tables.chunks.insert(), rows)
        return inserted

    def get(self, run_id: str) -> StoredRun:
        if found := self.find(_runs.c.id == run_id):
            return found[0]
        raise NotFoundError(f"runs/{run_id} does not exist; see `tacit runs list`")

    def find(self, *conditions: Any, limit: int | None = None, oldest_first: bool = False) -> list[StoredRun]:
        order = _runs.c.number if oldest_first else _runs.c.number.desc()
        query = sa.select(*_LIGHT_COLUMNS).where(*conditions).order_by(order).limit(limit)
        with self._engine.connect() as connection:
            return [_stored(row) for row in connection.execute(query)]

    def count_by_state(self) -> dict[State, int]:
        query = sa.select(_runs.c.state, sa.func.count()).group_by(_runs.c.state)
        with self._engine.connect() as connection:
            return dict.fromkeys(State, 0) | {State(state): n for state, n in connection.execute(query)}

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
        return self._update(attempt, state=State.RUNNING)

    def set_settings(self, run: StoredRun) -> None:
        self._update(run.attempt, body=run.message.SerializeToString())

    def set_stage(self, attempt: Attempt, stage_end: int, total: int) -> None:
        self._update(attempt, stage_end=stage_end, total=total)

    def set_progress(self, attempt: Attempt, progress: run_pb2.Progress) -> None:
        """Chunks report side by side, so an older count can arrive after a newer one."""
        self._update(attempt, _runs.c.done <= progress.done, states=tuple(State), **_counts(progress))

    def end(self, attempt: Attempt, state: State, failure: str = "") -> bool:
        # Once scoring has published the scores, a cancellation that crossed it has come too late.
        states = (*ACTIVE, State.CANCELLED) if state is State.SUCCEEDED else ACTIVE
        failure = failure.replace("\0", "")
        return self._update(attempt, states=states, state=state, failure=failure, end_time=time.time())

    def queue_again(self, run: StoredRun) -> bool:
        """Begin a new attempt, unless another caller has just done so."""
        return self._update(
            run.attempt,
            ~_runs.c.pruned,
            states=(run.state,),
            attempt=run.attempt.number + 1,
            state=State.QUEUED,
            failure="",
            end_time=None,
            body=run.message.SerializeToString(),
        )

    def _update(self, of: Attempt, *conditions: Any, states: Sequence[State] = ACTIVE, **values: Any) -> bool:
        with self._engine.begin() as connection:
            return (
                connection.execute(
                    _runs.update().where(*_is(of, states), *conditions).values(values)
                ).rowcount
                > 0
            )


def _is(attempt: Attempt, states: Sequence[State]) -> tuple[sa.ColumnElement[bool], ...]:
    return _runs.c.id == attempt.run_id, _runs.c.attempt == attempt.number, _runs.c.state.in_(states)


def _counts(progress: run_pb2.Progress) -> dict[str, int]:
    return {"done": progress.done, "errors": progress.errors, "tokens": progress.tokens}


def _stored(row: sa.Row[Any]) -> StoredRun:
    state = State(row.state)
    run = run_pb2.Run.FromString(row.body)
    run.state, run.failure = state.proto, row.failure
    run.progress.CopyFrom(
        run_pb2.Progress(total=row.total, done=row.done, errors=row.errors, tokens=row.tokens)
    )
    run.create_time.FromMicroseconds(round(row.create_time * 1e6))
    run.ClearField("end_time")
    if row.end_time is not None:
        run.end_time.FromMicroseconds(round(row.end_time * 1e6))
    attempt = Attempt(row.id, row.attempt)
    return StoredRun(
        row.number, attempt, run, state, row.dataset_id, row.stage_end, row.request_sha256, row.pruned
    )
