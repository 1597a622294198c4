"""Runs, their reports, and the series that /metrics shows."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from tacit.core.report import Report, RunState
from tacit.runtime.database import open_database, upsert_for
from tacit.runtime.errors import InvalidArgumentError, NotFoundError
from tacit.scoring.store.series import export, exported
from tacit.scoring.store.tables import metadata, reports, runs, series, summaries
from tacit.scoring.stored_run import ScoringRun
from tacit.scoring.summaries import summary_of
from tacit.v1 import history_pb2
from tacit.verdicts.verdict import BaselineCheck

_RUN_BY_NAME = sa.select(runs.c.id, runs.c.record).where(runs.c.name == sa.bindparam("run_name"))
_RUN_FOR_UPDATE = _RUN_BY_NAME.with_for_update(key_share=True)
_UPDATE_RUN = sa.update(runs).where(runs.c.id == sa.bindparam("run_id"))


class RunHandle(NamedTuple):
    """A run within one transaction."""

    connection: sa.Connection
    id: int
    run: ScoringRun


class RunStore:
    def __init__(self, database_url: str) -> None:
        migrations = Path(__file__).with_name("migrations")
        self.engine = open_database(database_url, migrations, "scoring_version", tables=metadata)
        self._is_sqlite = self.engine.dialect.name == "sqlite"
        # SQLite's own lock is taken by sleeping and trying again, which is slow and unfair among threads.
        self._writer: AbstractContextManager[object] = threading.Lock() if self._is_sqlite else nullcontext()

    def add(self, run: ScoringRun) -> None:
        """Does nothing if the run is already there."""
        check_text(
            "run",
            run.name,
            run.baseline,
            run.report_stub.suite,
            run.report_stub.model,
            run.report_stub.dataset,
        )
        with self._writing() as connection:
            insert = upsert_for(self.engine)(runs).on_conflict_do_nothing()
            connection.execute(insert, {"name": run.name, **_columns(run)})

    @contextmanager
    def reading(self, name: str) -> Iterator[RunHandle]:
        with self.engine.connect() as connection:
            yield _find(connection, _RUN_BY_NAME, name)

    @contextmanager
    def changing(self, name: str) -> Iterator[RunHandle]:
        """Lock the run against other threads and replicas. Changes to it are saved with the transaction."""
        with self._writing() as connection:
            handle = _find(connection, _RUN_FOR_UPDATE, name)
            yield handle
            connection.execute(_UPDATE_RUN, {"run_id": handle.id, **_columns(handle.run)})

    def exported_runs(self, adhoc_since: float) -> list[int]:
        return sorted(each.run_id for each in exported(self.engine, adhoc_since))

    def published(self, run_id: int) -> tuple[Report, BaselineCheck | None]:
        with self.engine.connect() as connection:
            return read_published(connection, run_id)

    def summaries(self, names: Sequence[str]) -> dict[str, history_pb2.RunSummary]:
        """Of those that have succeeded."""
        check_text("runs", *names)
        query = sa.select(runs.c.id, runs.c.name, summaries.c.summary).outerjoin_from(runs, summaries)
        with self.engine.connect() as connection:
            wanted = query.where(runs.c.name.in_(names), runs.c.state == RunState.SUCCEEDED.value)
            rows = connection.execute(wanted).all()
        return {
            name: history_pb2.RunSummary.FromString(summary or self._summarise_older(run_id))
            for run_id, name, summary in rows
        }

    def _summarise_older(self, run_id: int) -> bytes:
        """0.1.0 stored reports without summaries."""
        summary = summary_of(*self.published(run_id)).SerializeToString()
        with self._writing() as connection:
            insert = upsert_for(self.engine)(summaries).on_conflict_do_nothing()
            connection.execute(insert, {"run_id": run_id, "summary": summary})
        return summary

    def retire_series(self, model: str, suite: str) -> None:
        if not (model or suite):
            raise InvalidArgumentError("set model, suite or both")
        check_text("model or suite", model, suite)
        wanted = [
            column == value for column, value in ((series.c.model, model), (series.c.suite, suite)) if value
        ]
        with self._writing() as connection:
            connection.execute(sa.delete(series).where(*wanted))

    @contextmanager
    def _writing(self) -> Iterator[sa.Connection]:
        with self._writer, self.engine.begin() as connection:
            if self._is_sqlite:
                # The driver would begin only at the first write, after the reads that it depends on.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection


def publish(handle: RunHandle, report: Report, check: BaselineCheck | None) -> None:
    """Store a succeeded run's report, and make it the one that its series show."""
    connection, run_id, _ = handle
    stored = {
        "report": report.model_dump_json(),
        "baseline_check": check.model_dump_json() if check else None,
    }
    connection.execute(sa.insert(reports), {"run_id": run_id, **stored})
    summary = summary_of(report, check).SerializeToString()
    connection.execute(sa.insert(summaries), {"run_id": run_id, "summary": summary})
    export(connection, run_id, report)


def read_published(connection: sa.Connection, run_id: int) -> tuple[Report, BaselineCheck | None]:
    row = connection.execute(sa.select(reports).where(reports.c.run_id == run_id)).one()
    check = BaselineCheck.model_validate_json(row.baseline_check) if row.baseline_check else None
    return Report.model_validate_json(row.report), check


def report_of(handle: RunHandle) -> Report:
    if handle.run.state is RunState.SUCCEEDED:
        return read_published(handle.connection, handle.id)[0]
    return handle.run.report_without_scores()


def is_in_use(handle: RunHandle) -> bool:
    """Whether the run is running, or is the baseline of one that is."""
    involved = (runs.c.id == handle.id) | (runs.c.baseline == handle.run.name)
    return bool(
        handle.connection.scalar(
            sa.select(sa.exists().where(runs.c.state == RunState.RUNNING.value, involved))
        )
    )


def check_text(field: str, *texts: str) -> None:
    if any("\0" in text for text in texts):
        raise InvalidArgumentError(f"{field}: holds a NUL character; remove it")


def _find(connection: sa.Connection, query: sa.Executable, name: str) -> RunHandle:
    check_text("run", name)
    row = connection.execute(query, {"run_name": name}).first()
    if row is None:
        raise NotFoundError(
            f"scoring has no run {name[:200]!r}; check the name, or wait until the run has started"
        )
    return RunHandle(connection, row.id, ScoringRun.model_validate_json(row.record))


def _columns(run: ScoringRun) -> dict[str, object]:
    return {"state": run.state.value, "baseline": run.baseline, "record": run.model_dump_json()}
