"""What is news about a run that has ended. A notice quotes no item, reply or cause of failure."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC
from typing import Any, TypedDict

from tacit.v1 import gate_pb2, run_pb2
from tacit.v1.history_pb2 import RunSummary

_IDENTIFIER = re.compile(r"(?!.*://)[\w./:@+=-]{1,200}")
_MAX_SUMMARY = 1_000


class Notice(TypedDict):
    """The payload of the Standard Webhooks specification, and its id."""

    id: str
    type: str
    timestamp: str
    data: dict[str, Any]


class Events:
    def __init__(self, run: run_pb2.Run, attempt: int, console_url: str) -> None:
        self._run, self._attempt, self._console_url = run, attempt, console_url
        self._id = run.name.removeprefix("runs/")

    def of_failure(self) -> Notice:
        # The cause may quote a model's reply or a URL.
        return self._notice("run.failed", "the run failed. Its page gives the cause.")

    def of_success(self, summary: RunSummary, earlier: Sequence[RunSummary]) -> Iterator[Notice]:
        """`earlier` holds the model's last succeeded runs in the suite, newest first."""
        yield from self._verdict_change(summary, next(filter(_verdict_of, earlier), RunSummary()))
        served_before = next((each.served_model for each in earlier if each.served_model), "")
        if served_before and summary.served_model not in ("", served_before):
            now, before = _shown(summary.served_model), _shown(served_before)
            text = f"the served model changed from {before} to {now}."
            yield self._notice("served_model.changed", text, served_model=now, previous_served_model=before)

    def _verdict_change(self, summary: RunSummary, previous: RunSummary) -> Iterator[Notice]:
        now, before, allowed = _verdict_of(summary), _verdict_of(previous), summary.verdict.allowed
        # A first verdict is news unless it is a pass.
        if not now or (now, allowed) == ((before, previous.verdict.allowed) if before else ("pass", True)):
            return
        change = f"went from {before} to {now}" if before and before != now else f"is {now}"
        text = f"the verdict {change.replace('_', ' ')}, which {'allows' if allowed else 'blocks'} a release."
        baseline = self._run.baseline
        is_regression = baseline and not allowed and not summary.not_comparable
        yield self._notice(
            "verdict.changed",
            f"{text} {summary.verdict.summary[:_MAX_SUMMARY]}".strip(),
            f"compare/{baseline.removeprefix('runs/')}" if is_regression else "runs",
            verdict=now,
            previous_verdict=before or None,
            allowed=allowed,
            baseline=baseline or None,
        )

    def _notice(self, kind: str, text: str, page: str = "runs", **details: object) -> Notice:
        run = self._run
        return Notice(
            # Every replica arrives at the same id. The specification allows no full stop in it.
            id=f"msg_{self._id}_{self._attempt}_{kind.replace('.', '_')}",
            type=kind,
            timestamp=run.end_time.ToDatetime(UTC).isoformat(),
            data={
                "suite": run.suite,
                "model": run.model,
                "run": run.name,
                **details,
                "text": f"{run.model} in suite {run.suite}: {text}",
                "link": f"{self._console_url}/{page}/{self._id}",
            },
        )


def _verdict_of(summary: RunSummary) -> str:
    """As the label of tacit_gate_verdict. Empty if there was nothing to hold the run to."""
    if summary.not_comparable:
        return "not_comparable"
    decision = summary.verdict.decision
    return gate_pb2.Decision.Name(decision).removeprefix("DECISION_").lower() if decision else ""


def _shown(served_model: str) -> str:
    """The model's server chooses this text, so only what looks like an id is passed on."""
    names = served_model.split(", ")[:10]
    return ", ".join(name if _IDENTIFIER.fullmatch(name) else "(a name that is not shown)" for name in names)
