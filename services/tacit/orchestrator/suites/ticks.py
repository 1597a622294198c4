"""One tick of a suite: a run for each of its models."""

import hashlib
import logging
from collections.abc import Callable

from tacit.orchestrator.execution.runs import Runs
from tacit.orchestrator.store.runs import RunStore
from tacit.orchestrator.store.suites import FIRST_SUCCESS, StoredSuite, SuiteStore
from tacit.runtime.errors import DiskFullError, FailedPreconditionError, UnavailableError, explain
from tacit.v1 import run_pb2

logger = logging.getLogger(__name__)
Tick = Callable[[StoredSuite, str], list[run_pb2.Run]]


def baseline_of(runs: RunStore, suite: StoredSuite, model: str) -> str:
    """In a suite of several models, a named run is its own model's baseline. The others use their first."""
    named = suite.message.baseline
    if named != FIRST_SUCCESS and (
        not named
        or len(suite.message.models) == 1
        or any(run.message.model == model for run in runs.several([named.removeprefix("runs/")]))
    ):
        return named
    first = runs.first_success(suite.id, model, since=suite.change_time)
    return first.message.name if first else ""


def tick(
    suites: SuiteStore, store: RunStore, runs: Runs, suite: StoredSuite, tick_id: str
) -> list[run_pb2.Run]:
    """Repeating a tick makes no second set of runs. It raises if it was skipped or any run did not start."""
    prefix = f"{hashlib.sha256(tick_id.encode()).hexdigest()[:16]}-"
    if unfinished := store.unfinished(suite.id, except_request_prefix=f"{suite.id} {prefix}"):
        suites.count_tick(suite.id, "skipped")
        raise FailedPreconditionError(
            f"{unfinished.message.name} of this suite is unfinished; wait, or cancel it"
        )
    started, failures = [], []
    for number, model in enumerate(suite.message.models):
        wanted = run_pb2.Run(
            model=model,
            dataset=suite.message.dataset,
            settings=suite.message.settings,
            shot_pool=suite.message.shot_pool,
            baseline=baseline_of(store, suite, model),
        )
        try:
            started.append(runs.create(wanted, f"{prefix}{number}", suite.id))
        except Exception as error:
            # After a fault of the database, the whole tick is tried again.
            if isinstance(explained := explain(error), UnavailableError | DiskFullError | None):
                raise
            failures.append(f"{model}: {explained}")
    suites.count_tick(suite.id, "failed" if failures else "started", "; ".join(failures))
    if failures:
        logger.error(
            "suite %s could not start %d of its runs; see `tacit schedules list`", suite.id, len(failures)
        )
        raise FailedPreconditionError("; ".join(failures))
    return started
