"""One tick of a suite: a run for each of its models."""

import hashlib
import logging

from tacit.orchestrator.execution.runs import Runs
from tacit.orchestrator.parts import Parts
from tacit.orchestrator.store import tables
from tacit.orchestrator.store.runs import ACTIVE, State
from tacit.orchestrator.store.suites import FIRST_SUCCESS, StoredSuite
from tacit.runtime.errors import DiskFullError, FailedPreconditionError, UnavailableError, explain
from tacit.v1 import run_pb2

logger = logging.getLogger(__name__)
_runs = tables.runs.c


def baseline_of(parts: Parts, suite: StoredSuite, model: str) -> str:
    """Among several models, a named run serves its own. The others have their first."""
    named = suite.message.baseline
    if named != FIRST_SUCCESS and (
        not named
        or len(suite.message.models) == 1
        or parts.runs.find(_runs.id == named.removeprefix("runs/"), _runs.model == model)
    ):
        return named
    first = parts.runs.find(
        _runs.suite == suite.id,
        _runs.model == model,
        _runs.state == State.SUCCEEDED,
        _runs.create_time >= suite.change_time,
        ~_runs.pruned,
        limit=1,
        oldest_first=True,
    )
    return first[0].message.name if first else ""


def tick(parts: Parts, runs: Runs, suite: StoredSuite, tick_id: str) -> list[run_pb2.Run]:
    """Repeating a tick makes no second set of runs. It raises if it was skipped or any run did not start."""
    prefix = f"{hashlib.sha256(tick_id.encode()).hexdigest()[:16]}-"
    from_earlier_tick = ~_runs.request_id.startswith(f"{suite.id} {prefix}", autoescape=True)
    if unfinished := parts.runs.find(
        _runs.suite == suite.id, _runs.state.in_(ACTIVE), from_earlier_tick, limit=1
    ):
        parts.suites.count_tick(suite.id, "skipped")
        raise FailedPreconditionError(
            f"{unfinished[0].message.name} of this suite is unfinished; wait, or cancel it"
        )
    started, failures = [], []
    for number, model in enumerate(suite.message.models):
        wanted = run_pb2.Run(
            model=model,
            dataset=suite.message.dataset,
            settings=suite.message.settings,
            shot_pool=suite.message.shot_pool,
            baseline=baseline_of(parts, suite, model),
        )
        try:
            started.append(runs.create(wanted, f"{prefix}{number}", suite.id))
        except Exception as error:
            # After a fault of the database, the whole tick is tried again.
            if isinstance(explained := explain(error), UnavailableError | DiskFullError | None):
                raise
            failures.append(f"{model}: {explained}")
    parts.suites.count_tick(suite.id, "failed" if failures else "started", "; ".join(failures))
    if failures:
        logger.error(
            "suite %s could not start %d of its runs; see `tacit schedules list`", suite.id, len(failures)
        )
        raise FailedPreconditionError("; ".join(failures))
    return started
