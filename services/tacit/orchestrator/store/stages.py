"""What a run that asks until its verdict is known keeps between its looks."""

from collections.abc import Iterable

import sqlalchemy as sa

from tacit.core.answers import Rung
from tacit.core.items import Level
from tacit.orchestrator.store.tables import stages
from tacit.v1 import gate_pb2


class StageStore:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def insert(self, run_id: str, baseline: gate_pb2.BaselineAnswers | None) -> None:
        body = baseline.SerializeToString() if baseline else None
        with self._engine.begin() as connection:
            connection.execute(stages.insert().values(run_id=run_id, baseline=body, passed=[]))

    def baseline(self, run_id: str) -> gate_pb2.BaselineAnswers | None:
        with self._engine.connect() as connection:
            body = connection.scalar(sa.select(stages.c.baseline).filter_by(run_id=run_id))
        return gate_pb2.BaselineAnswers.FromString(body) if body else None

    def passed(self, run_id: str, chunk: int) -> set[Rung]:
        """The rungs that this chunk does not ask."""
        return {Rung(shots, Level(level)) for first, shots, level in self._passed(run_id) if first <= chunk}

    def set_passed(self, run_id: str, chunk: int, rungs: Iterable[Rung]) -> None:
        """From this chunk on. It replaces what an interrupted look at the same answers found."""
        kept = [each for each in self._passed(run_id) if each[0] < chunk]
        with self._engine.begin() as connection:
            passed = [*kept, *((chunk, *rung) for rung in rungs)]
            connection.execute(stages.update().filter_by(run_id=run_id).values(passed=passed))

    def delete(self, run_id: str) -> None:
        with self._engine.begin() as connection:
            connection.execute(stages.delete().filter_by(run_id=run_id))

    def _passed(self, run_id: str) -> list[tuple[int, int, str]]:
        with self._engine.connect() as connection:
            return connection.scalar(sa.select(stages.c.passed).filter_by(run_id=run_id)) or []
