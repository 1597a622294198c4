"""Which run /metrics shows for each set of labels."""

from typing import NamedTuple

import sqlalchemy as sa

from tacit.core.report import Report
from tacit.core.settings import ADHOC_SUITE
from tacit.runtime.database import upsert_for
from tacit.scoring.store.tables import reports, series

# Sets a data set's hash after its name, in which it cannot occur.
_HASH_MARK = "\n"


class Exported(NamedTuple):
    run_id: int
    is_adhoc: bool
    dataset_sha256: str
    """Its first digits, if another data set had the name before. Otherwise empty."""


def export(connection: sa.Connection, run_id: int, report: Report) -> None:
    assert report.end_time is not None
    labels = {"suite": report.suite, "model": report.model}
    dataset = report.dataset
    if report.suite != ADHOC_SUITE:
        # A suite asks one data set in one way at a time, so what it exported before a change goes.
        connection.execute(sa.delete(series).filter_by(**labels))
    elif (first := _first_of_name(connection, report)) and _hash_of(first) != _hash_of(report):
        dataset += _HASH_MARK + _hash_of(report)
    labels |= {"dataset": dataset, "variation": report.variation}
    latest = {"run_id": run_id, "end_seconds": report.end_time.timestamp()}
    insert = upsert_for(connection.engine)(series).values(labels | latest)
    connection.execute(insert.on_conflict_do_update(index_elements=list(labels), set_=latest))


def exported(engine: sa.Engine, adhoc_since: float) -> list[Exported]:
    """Newest first."""
    c = series.c
    is_current = (c.suite != ADHOC_SUITE) | (c.end_seconds > adhoc_since)
    with engine.connect() as connection:
        rows = connection.execute(series.select().where(is_current).order_by(c.end_seconds.desc(), c.run_id))
        return [
            Exported(row.run_id, row.suite == ADHOC_SUITE, row.dataset.partition(_HASH_MARK)[2])
            for row in rows
        ]


def _first_of_name(connection: sa.Connection, report: Report) -> Report | None:
    """A run whose series have this data set's name and no hash. The one that it would replace comes first."""
    c = series.c
    is_replaced = (c.model == report.model) & (c.variation == report.variation)
    query = (
        sa.select(reports.c.report)
        .join(series, c.run_id == reports.c.run_id)
        .where(c.suite == ADHOC_SUITE, c.dataset == report.dataset)
    )
    stored = connection.scalar(query.order_by(is_replaced.desc(), c.run_id).limit(1))
    return Report.model_validate_json(stored) if stored else None


def _hash_of(report: Report) -> str:
    return report.provenance.get("dataset_sha256", "")[:12]
