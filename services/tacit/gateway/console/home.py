"""The home page: what needs attention, and each suite and model with its latest verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fastapi import APIRouter, Response

from tacit.core.report import Measurement
from tacit.core.settings import ADHOC_SUITE
from tacit.gateway.console import links
from tacit.gateway.console.standing import (
    HELPFULNESS_SUFFIX,
    LONGEST_REASON,
    ShownRun,
    Standing,
    caveats,
    shown_runs,
)
from tacit.gateway.console.trends import SERVED_MODEL, Sparkline, changes, sparkline
from tacit.gateway.console.visit import Visiting
from tacit.reports.phrases import clipped
from tacit.v1 import history_pb2, orchestrator_pb2, suite_pb2

_RUNS_IN_A_TREND = 20
router = APIRouter()


@dataclass(frozen=True)
class Line:
    """One model in one suite."""

    trend: history_pb2.Trend
    runs: Sequence[ShownRun]

    @property
    def scored(self) -> ShownRun | None:
        return next((run for run in self.runs if run.succeeded), None)

    @property
    def scores(self) -> list[tuple[Measurement, Sparkline | None]]:
        found = filter(None, (self.scored.headline, self.scored.attacked) if self.scored else ())
        return [(score, sparkline(self.runs, score)) for score in found]


@dataclass(frozen=True)
class Group:
    id: str
    suite: suite_pb2.Suite | None
    lines: list[Line] = field(default_factory=list)

    @property
    def caveats(self) -> list[str]:
        return caveats([line.scored for line in self.lines if line.scored])


class Concern(NamedTuple):
    subject: str
    standing: Standing
    link: str = ""
    action: str = ""


@router.get("/")
def home(visit: Visiting) -> Response:
    suites = {each.name.removeprefix("suites/"): each for each in visit.client.list_suites()}
    groups = {name: Group(name, suite) for name, suite in suites.items()}
    retired: list[Line] = []
    for trend in visit.client.list_trends(run_count=_RUNS_IN_A_TREND):
        name = trend.suite.removesuffix(HELPFULNESS_SUFFIX)
        line = Line(trend, shown_runs(trend.summaries))
        (retired if trend.retired else groups.setdefault(name, Group(name, None)).lines).append(line)
    models = list(visit.client.list_models())
    concerns = [*(each for group in groups.values() for each in _concerns(group)), *_outages(models)]
    return visit.page(
        "home",
        groups=list(groups.values()),
        retired=Group("", None, retired),
        concerns=sorted(concerns, key=lambda concern: concern.standing.tone != "bad"),
        has_suites=bool(suites),
        has_models=bool(models),
    )


def _concerns(group: Group) -> Iterator[Concern]:
    """A run that was started by hand has someone who waits for it, and nothing would ever clear it."""
    if group.id == ADHOC_SUITE:
        return
    if group.suite and group.suite.tick_failure:
        reason = clipped(group.suite.tick_failure, LONGEST_REASON)
        yield Concern(group.id, Standing("Could not start", "bad", reason))
    # What befalls the harmless questions shows in the suite's own run.
    for line in (each for each in group.lines if each.trend.suite == group.id):
        subject = f"{clipped(line.trend.model)} in {line.trend.suite}"
        last = next((run for run in line.runs if run.succeeded or run.failed), None)
        if last and last.failed:
            yield Concern(subject, last.standing, links.run_url(last.name), "Open the run")
        # Promoting a run accepts it. A suite's first run is the baseline too, but nobody has accepted it.
        if (run := line.scored) is None or (run.name == line.trend.baseline and run.run.baseline):
            continue
        if run.is_blocked and run.run.baseline:
            yield Concern(
                subject, run.standing, links.compare_url(run.run.baseline, run.name), "See what changed"
            )
        elif run.is_blocked:
            yield Concern(subject, run.standing, links.run_url(run.name), "Open the run")
        for change in changes([each for each in line.runs if each.succeeded][1::-1], ""):
            if change.kind == SERVED_MODEL:
                now, before = clipped(change.after), clipped(change.before)
                reason = f"{now} answered the latest run, and {before} the one before."
                link = links.model_url(line.trend.model, line.trend.suite)
                yield Concern(subject, Standing(SERVED_MODEL, "caution", reason), link, "See the trend")


def _outages(models: Sequence[orchestrator_pb2.Model]) -> Iterator[Concern]:
    for model in models:
        if not model.serving_addresses:
            reason = "None of its inference services passes its health check. Start one, or read its log."
            yield Concern(clipped(model.alias), Standing("Not serving", "bad", reason))
