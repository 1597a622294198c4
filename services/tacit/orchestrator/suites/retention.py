"""Prunes old answers, and the data sets and pictures that nothing uses. Reports and baselines stay."""

import time
from datetime import UTC, datetime

import sqlalchemy as sa
from dbos import DBOS

from tacit.orchestrator.cluster.peers import CALL_SECONDS
from tacit.orchestrator.parts import Parts
from tacit.orchestrator.store import tables
from tacit.orchestrator.store.runs import StoredRun
from tacit.orchestrator.suites.ticks import baseline_of
from tacit.v1 import scoring_pb2

_DAY = 86_400
_runs = tables.runs.c


def prune(parts: Parts) -> None:
    _forget_finished_workflows()
    if parts.settings.retention_days is None:
        return
    cutoff = time.time() - parts.settings.retention_days * _DAY
    # A run's chunks are deleted last, so one whose pruning was cut short is found again.
    has_chunks = sa.exists().where(tables.chunks.c.run_id == _runs.id)
    for run in parts.runs.find(_runs.end_time < cutoff, has_chunks):
        # Asked anew for each run, since pruning may take long.
        if run.pruned or not _is_baseline(parts, run, cutoff):
            _prune_run(parts, run)
    _prune_datasets(parts, cutoff)
    _prune_pictures(parts, cutoff)


def _is_baseline(parts: Parts, run: StoredRun, cutoff: float) -> bool:
    """Of a suite, or of a run that is kept."""
    name = run.message.name
    kept = sa.or_(_runs.end_time.is_(None), _runs.end_time >= cutoff)
    return bool(parts.runs.find(_runs.baseline == name, kept, limit=1)) or any(
        baseline_of(parts, suite, run.message.model) == name for suite in parts.suites.all()
    )


def _prune_run(parts: Parts, run: StoredRun) -> None:
    run_id = run.attempt.run_id
    # Marked first, so that it cannot be resumed with half its answers; unmarked if scoring keeps them.
    mark = tables.runs.update().where(_runs.id == run_id, _runs.attempt == run.attempt.number)
    with parts.engine.begin() as connection:
        if not connection.execute(mark.values(pruned=True)).rowcount:
            return
    with parts.peers.scoring() as scoring:
        request = scoring_pb2.PruneAnswersRequest(runs=[run.message.name])
        kept = scoring.PruneAnswers(request, timeout=CALL_SECONDS).kept_runs
    with parts.engine.begin() as connection:
        connection.execute(
            mark.values(pruned=False) if kept else tables.chunks.delete().filter_by(run_id=run_id)
        )


def _prune_datasets(parts: Parts, cutoff: float) -> None:
    c = tables.datasets.c
    unused = tables.datasets.delete().where(
        c.use_time < cutoff,
        c.id.not_in(sa.select(_runs.dataset_id).where(~_runs.pruned)),
        c.id.not_in([suite.message.dataset.removeprefix("datasets/") for suite in parts.suites.all()]),
    )
    with parts.engine.begin() as connection:
        for dataset_id in connection.scalars(unused.returning(c.id)).all():
            connection.execute(tables.items.delete().filter_by(dataset_id=dataset_id))


def _prune_pictures(parts: Parts, cutoff: float) -> None:
    pictures = parts.datasets.pictures
    for sha256 in pictures.stored():
        with parts.engine.connect() as connection:
            is_used = connection.scalar(sa.select(sa.exists().where(tables.items.c.picture_sha256 == sha256)))
        if not is_used:
            # A new picture may belong to an upload that is still going on.
            pictures.delete_if_older(sha256, cutoff)


def _forget_finished_workflows() -> None:
    """Nothing reads DBOS's record of a workflow once it and its chunks are done."""
    finished = DBOS.list_workflows(
        status=["SUCCESS", "ERROR", "CANCELLED"],
        completed_before=datetime.fromtimestamp(time.time() - _DAY, UTC).isoformat(),
        has_parent=False,
        limit=5_000,
        load_input=False,
        load_output=False,
    )
    if finished:
        DBOS.delete_workflows([workflow.workflow_id for workflow in finished], delete_children=True)
