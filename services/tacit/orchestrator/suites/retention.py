"""Prunes old answers, and the data sets and pictures that nothing uses. Reports and baselines stay."""

import time
from datetime import UTC, datetime

from dbos import DBOS

from tacit.orchestrator.cluster.peers import CALL_SECONDS, Peers
from tacit.orchestrator.execution.new_runs import HELPFULNESS_ID_SUFFIX
from tacit.orchestrator.store.datasets import DatasetStore
from tacit.orchestrator.store.runs import RunStore, StoredRun
from tacit.orchestrator.store.suites import SuiteStore
from tacit.orchestrator.suites.suites import baseline_of
from tacit.v1 import scoring_pb2

_DAY = 86_400


class Retention:
    def __init__(
        self, runs: RunStore, suites: SuiteStore, datasets: DatasetStore, peers: Peers, days: float | None
    ) -> None:
        self._runs, self._suites, self._datasets, self._peers, self._days = (
            runs,
            suites,
            datasets,
            peers,
            days,
        )

    def prune(self) -> None:
        _forget_finished_workflows()
        if self._days is None:
            return
        cutoff = time.time() - self._days * _DAY
        for run in self._runs.prunable(cutoff):
            # Asked anew for each run, since pruning may take long.
            if run.pruned or not self._is_baseline(run, cutoff):
                self._prune_run(run)
        scheduled = {
            name.removeprefix("datasets/")
            for suite in self._suites.all()
            for name in (suite.message.dataset, suite.message.helpfulness_dataset)
        }
        self._datasets.prune(cutoff, kept=scheduled | self._runs.datasets_in_use())

    def _is_baseline(self, run: StoredRun, cutoff: float) -> bool:
        """Of a suite, or of a run that is kept."""
        name = run.message.name
        if name.endswith(HELPFULNESS_ID_SUFFIX):
            # It is kept as long as the run whose verdict it is part of.
            return not self._runs.get(run.attempt.run_id.removesuffix(HELPFULNESS_ID_SUFFIX)).pruned
        return self._runs.is_baseline_since(name, cutoff) or any(
            name in (suite.message.baseline, baseline_of(self._runs, suite, run.message.model))
            for suite in self._suites.all()
        )

    def _prune_run(self, run: StoredRun) -> None:
        # Marked first, so that it cannot be resumed with half its answers; unmarked if scoring keeps them.
        if not self._runs.set_pruned(run.attempt, True):
            return
        with self._peers.scoring() as scoring:
            request = scoring_pb2.PruneAnswersRequest(runs=[run.message.name])
            kept = scoring.PruneAnswers(request, timeout=CALL_SECONDS).kept_runs
        if kept:
            self._runs.set_pruned(run.attempt, False)
        else:
            self._runs.stages.delete(run.attempt.run_id)
            self._runs.delete_chunks(run.attempt.run_id)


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
