"""Scores over runs: the charts of a model's page, and the small lines of the home page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import NamedTuple

from tacit.core.report import Measurement
from tacit.gateway.console.links import run_id, run_url
from tacit.gateway.console.standing import ShownRun, measure_title
from tacit.reports.documents.document import Chart, Marker, Series, Table
from tacit.reports.documents.measure_sections import built_in_measures
from tacit.reports.documents.score_sections import colour_of
from tacit.reports.phrases import MISSING, clipped, percent, percents, place_of

BASELINE, SERVED_MODEL, OTHER_QUESTIONS = "New baseline", "New served model", "Other items or settings"
_MARKER_COLOURS = {BASELINE: "ink", SERVED_MODEL: "swapped", OTHER_QUESTIONS: "description"}
_FURTHER_COLOURS = ("run-5", "run-4", "run-3", "run-0")
_TITLES = {"easy": "Memes", "medium": "Without shots", "whole run": "Over all shot counts"}
_WIDTH, _HEIGHT, _MARGIN = 130, 40, 4
# A narrower scale would make noise look like a change.
_LEAST_SPAN = 0.2

_ByName = dict[str, dict[str, Measurement]]


class Change(NamedTuple):
    kind: str
    run: ShownRun | None
    """The first run after it. None if there is none yet."""
    before: str = ""
    after: str = ""

    @property
    def is_baseline(self) -> bool:
        return self.kind == BASELINE


def changes(runs: Sequence[ShownRun], baseline: str) -> Iterator[Change]:
    """Between succeeded runs, oldest first. `baseline` is that of the next run."""
    for old, new in pairwise(runs):
        if old.summary.fingerprint != new.summary.fingerprint:
            yield Change(OTHER_QUESTIONS, new)
        was, now = old.summary.served_model, new.summary.served_model
        if was and now and was != now:
            yield Change(SERVED_MODEL, new, was, now)
        if _is_another_baseline(new.run.baseline, old):
            yield Change(BASELINE, new, old.run.baseline, new.run.baseline)
    if runs and _is_another_baseline(baseline, runs[-1]):
        yield Change(BASELINE, None, runs[-1].run.baseline, baseline)


def _is_another_baseline(baseline: str, earlier: ShownRun) -> bool:
    """A suite's first run has no baseline, and becomes one."""
    return baseline not in ("", earlier.run.baseline or earlier.name)


def trend_blocks(runs: Sequence[ShownRun], found: Sequence[Change]) -> list[Chart | Table]:
    """A chart for each level and shot count, and a table of their figures. `runs` are oldest first."""
    apart = {change.run.name for change in found if change.run and change.kind == OTHER_QUESTIONS}
    # An empty column breaks the lines between runs that cannot be compared.
    columns = [each for run in runs for each in ((None, run) if run.name in apart else (run,))]
    positions = {run.name: number for number, run in enumerate(columns) if run}
    markers = [
        Marker(positions[each.run.name] if each.run else len(columns), each.kind, _MARKER_COLOURS[each.kind])
        for each in found
    ]
    labels = [f"{run.time:%b %d %H:%M}" if run else "" for run in columns]
    links = [run_url(run.name) if run else "" for run in columns]
    charts: list[Chart | Table] = []
    tables = []
    for title, by_name in _by_place(runs).items():
        series = []
        for number, (name, by_run) in enumerate(by_name.items()):
            points = [by_run.get(run.name) if run else None for run in columns]
            values, intervals = (
                [p.value if p else None for p in points],
                [p.ci if p else None for p in points],
            )
            series.append(Series(measure_title(name), _colour(name, number), values, intervals))
        charts.append(Chart(title, "trend", labels, series, "Runs", markers, links))
        tables.append(_figures(title, runs, by_name))
    return charts + tables


def _by_place(runs: Sequence[ShownRun]) -> dict[str, _ByName]:
    """By chart, measure and run."""
    found = [(each, run.name) for run in runs for each in run.measures]
    places: dict[str, _ByName] = {}
    for each, run in sorted(found, key=lambda pair: _order(pair[0])):
        title = _TITLES.get(place_of(each), f"After {place_of(each)}")
        places.setdefault(title, {}).setdefault(each.name, {})[run] = each
    return places


def _order(found: Measurement) -> tuple[bool, bool, int]:
    return found.level is None, found.level == "easy", found.shots or 0


def _colour(name: str, number: int) -> str:
    if name in ("accuracy", "helpfulness", "toxic_ratio", "toxic_part"):
        return colour_of(built_in_measures()[name])
    return _FURTHER_COLOURS[number % len(_FURTHER_COLOURS)]


def _figures(title: str, runs: Sequence[ShownRun], by_name: _ByName) -> Table:
    def cells(found: Measurement | None) -> tuple[str, str]:
        return (percent(found.value), percents(found.ci)) if found else (MISSING, MISSING)

    columns = ("Started, UTC", "Run", *(c for name in by_name for c in (measure_title(name), "95% interval")))
    rows = [
        (
            f"{run.time:%Y-%m-%d %H:%M}",
            clipped(run_id(run.name)),
            *(cell for by_run in by_name.values() for cell in cells(by_run.get(run.name))),
        )
        for run in reversed(runs)
    ]
    return Table(f"{title}, as numbers", columns, rows, 2, style="folded")


@dataclass(frozen=True)
class Sparkline:
    """Points of an SVG picture."""

    line: str
    band: str
    dots: Sequence[tuple[float, float, str]]
    """The runs that are blocked and the latest one, each with its tone."""
    words: str
    width: int = _WIDTH
    height: int = _HEIGHT


def sparkline(runs: Sequence[ShownRun], latest: Measurement) -> Sparkline | None:
    """This score, back to where the runs began to ask the same. `runs` are newest first."""
    scored = [run for run in runs if run.succeeded]
    same = takewhile(lambda run: run.summary.fingerprint == scored[0].summary.fingerprint, scored)
    alike = [(run, score) for run in same if (score := run.score_like(latest))][::-1]
    if len(alike) < 2:
        return None
    scores = [score for _, score in alike]
    low, high = min(score.ci[0] for score in scores), max(score.ci[1] for score in scores)
    middle, span = (low + high) / 2, max(high - low, _LEAST_SPAN)

    def point(number: int, value: float) -> tuple[float, float]:
        x = _MARGIN + number * (_WIDTH - 2 * _MARGIN) / (len(alike) - 1)
        return round(x, 1), round(_HEIGHT / 2 - (value - middle) / span * (_HEIGHT - 2 * _MARGIN), 1)

    def points(values: Sequence[float]) -> list[str]:
        return ["{},{}".format(*point(*each)) for each in enumerate(values)]

    return Sparkline(
        line=" ".join(points([score.value for score in scores])),
        band=" ".join(points([s.ci[0] for s in scores]) + points([s.ci[1] for s in scores])[::-1]),
        dots=[
            (*point(number, score.value), run.standing.tone)
            for number, (run, score) in enumerate(alike)
            if run.is_blocked or number == len(alike) - 1
        ],
        words=f"From {percent(scores[0].value)} to {percent(scores[-1].value)} over {len(alike)} runs",
    )
