"""Joins stored runs with scoring's summaries of them."""

from collections.abc import Sequence

from tacit.core.report import RunState
from tacit.orchestrator.cluster.peers import CALL_SECONDS, Peers
from tacit.orchestrator.store.runs import StoredRun
from tacit.v1 import history_pb2, scoring_pb2

_RUNS_PER_CALL = 1_000


def summaries(peers: Peers, runs: Sequence[StoredRun]) -> list[history_pb2.RunSummary]:
    names = [run.message.name for run in runs if run.state is RunState.SUCCEEDED]
    known: dict[str, history_pb2.RunSummary] = {}
    for start in range(0, len(names), _RUNS_PER_CALL):
        request = scoring_pb2.SummarizeRunsRequest(runs=names[start : start + _RUNS_PER_CALL])
        with peers.scoring() as scoring:
            known.update(scoring.SummarizeRuns(request, timeout=CALL_SECONDS).summaries)
    found = [known.get(run.message.name) or history_pb2.RunSummary() for run in runs]
    for summary, run in zip(found, runs, strict=True):
        summary.run.CopyFrom(run.message)
        summary.pruned = run.pruned
    return found
