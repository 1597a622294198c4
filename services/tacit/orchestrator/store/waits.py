"""What holds up each chunk of a run. Together they make the run's `waiting_for`."""

from collections.abc import Collection
from dataclasses import asdict, dataclass

import sqlalchemy as sa

from tacit.core.report import RunState
from tacit.orchestrator.store.runs import ACTIVE, Attempt
from tacit.orchestrator.store.tables import chunks, runs

ITS_TURN = "its turn, behind other runs of the model"


@dataclass(frozen=True)
class Wait:
    cause: str = ""
    seconds: int = 0
    count: int = 0
    """How many things are awaited. `cause` names the oldest."""
    kept: int = 0
    """How many calls in flight the chunk has kept for itself, if it has stepped aside for the next."""


def described(waits: Collection[Wait]) -> str:
    if not (held_up := [wait for wait in waits if wait.cause]):
        return ""
    oldest, others = max(held_up, key=lambda wait: wait.seconds), sum(wait.count for wait in held_up) - 1
    age = f"{oldest.seconds} s" if oldest.seconds < 120 else f"{oldest.seconds // 60} min"
    return oldest.cause + (f" ({age})" if oldest.seconds else "") + (f", and {others:,} more" * (others > 0))


class WaitStore:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def of(self, attempt: Attempt, numbers: Collection[int]) -> dict[int, Wait]:
        with self._engine.connect() as connection:
            return _waits(connection, attempt, chunks.c.number.in_(numbers))

    def set(self, attempt: Attempt, number: int, wait: Wait) -> None:
        is_current = runs.c.id == attempt.run_id, runs.c.attempt == attempt.number, runs.c.state.in_(ACTIVE)
        run = runs.update().where(*is_current)
        stored = sa.null() if wait == Wait() else {"attempt": attempt.number, "wait": asdict(wait)}
        with self._engine.begin() as connection:
            # This locks the run, so that of two chunks the later sees the earlier one's wait.
            if connection.execute(run.values(waiting_for="")).rowcount:
                connection.execute(
                    chunks.update().filter_by(run_id=attempt.run_id, number=number).values(wait=stored)
                )
                connection.execute(run.values(waiting_for=described(_waits(connection, attempt).values())))

    def mark_queued(self, run_ids: Collection[str]) -> None:
        """Those of these runs that are still queued, for no other reason, wait for their turn."""
        unexplained = runs.c.state == RunState.QUEUED, sa.func.coalesce(runs.c.waiting_for, "") == ""
        with self._engine.begin() as connection:
            connection.execute(
                runs.update().where(runs.c.id.in_(run_ids), *unexplained).values(waiting_for=ITS_TURN)
            )


def _waits(connection: sa.Connection, attempt: Attempt, *only: sa.ColumnElement[bool]) -> dict[int, Wait]:
    query = sa.select(chunks.c.number, chunks.c.wait).filter_by(run_id=attempt.run_id)
    rows = connection.execute(query.where(chunks.c.wait.is_not(None), *only))
    return {number: Wait(**each["wait"]) for number, each in rows if each["attempt"] == attempt.number}
