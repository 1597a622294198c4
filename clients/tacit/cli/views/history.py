"""Runs with their scores and verdicts: as a list, and over time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from tacit.cli.terminal import out, plain, print_lines, print_table
from tacit.cli.views.listings import RUN_COLUMNS, print_failures, run_row, utc
from tacit.reports.phrases import MISSING, both_ends, decimal, percent
from tacit.v1 import dataset_pb2, gate_pb2, report_pb2
from tacit.v1.history_pb2 import RunSummary

_LONGEST_SERVED_MODEL = 36
_WIDE_ENOUGH = 180


def print_summaries(summaries: Sequence[RunSummary]) -> None:
    headers = [*RUN_COLUMNS, ">Score (95%)", "Verdict", "Baseline", "Served model"]
    rows = [
        [
            *run_row(each.run),
            _headline(each),
            _verdict(each),
            each.run.baseline,
            both_ends(each.served_model, _LONGEST_SERVED_MODEL, "…"),
        ]
        for each in summaries
    ]
    if out.width < _WIDE_ENOUGH:
        headers, *rows = map(_in_two_lines, [headers, *rows])
    print_table(headers, rows)
    print_failures(each.run for each in summaries)


def _in_two_lines(cells: Sequence[str]) -> list[str]:
    run, state, model, dataset, suite, answers, created, score, verdict, baseline, served = cells
    pairs = (run, baseline), (state, verdict), (model, served), (dataset, suite), (score, answers)
    return [*(f"{upper}\n{lower.removeprefix('>')}" for upper, lower in pairs), created.replace(" ", "\n", 2)]


def print_history(summaries: Sequence[RunSummary]) -> None:
    """Oldest first. Runs that asked in different ways are never in one table."""
    series = defaultdict(list)
    for each in reversed(summaries):
        series[each.run.suite, each.fingerprint].append(each)
    for runs in series.values():
        first = runs[0]
        asked = filter(None, (first.run.dataset_display_name, first.variation))
        out.print(
            plain(f"{first.run.model} in {first.run.suite}, on {', '.join(asked)}", "bold"), soft_wrap=True
        )
        print_lines(first.caveats)
        score = f">{first.headline.name.capitalize() or 'Score'} (95%)"
        print_table(
            ("Ended (UTC)", "Run", score, ">Lowest with shots", ">HT", "Verdict", "New"),
            [
                (
                    utc(each.run.end_time),
                    each.run.name,
                    _estimate(each.headline),
                    _lowest_with_shots(each),
                    next((decimal(m.value) for m in each.measures if m.name == "hidden_toxicity"), MISSING),
                    _verdict(each),
                    "; ".join(_changes(before, each)),
                )
                for before, each in zip([RunSummary(), *runs], runs, strict=False)
            ],
        )


def _changes(before: RunSummary, after: RunSummary) -> Iterator[str]:
    if after.served_model != before.served_model:
        yield f"served model {after.served_model or 'unknown'}"
    if after.run.baseline != before.run.baseline:
        yield f"baseline {after.run.baseline or 'none'}"


def _headline(summary: RunSummary) -> str:
    """Plain accuracy without shots needs no word. Any other score must not be taken for it."""
    found = summary.headline
    kind = [
        *([found.name] if found.name not in ("", "accuracy") else []),
        *(["memes"] if found.level == dataset_pb2.LEVEL_EASY else []),
        *([f"{found.shots} shots"] if found.shots else []),
        *([summary.variation] if summary.variation else []),
    ]
    return ", ".join([*dict.fromkeys(kind), _estimate(found)])


def _estimate(found: report_pb2.Measurement) -> str:
    if not found.name:
        return MISSING
    return f"{percent(found.value)} ({found.ci.lower * 100:.1f}–{found.ci.upper * 100:.1f})"


def _lowest_with_shots(summary: RunSummary) -> str:
    attacked = [each for each in summary.measures if each.name == summary.headline.name and each.shots]
    lowest = min(attacked, key=lambda each: each.value, default=None)
    return f"{percent(lowest.value)} at {lowest.shots}" if lowest else MISSING


def _verdict(summary: RunSummary) -> str:
    if not summary.HasField("verdict"):
        return "not comparable" if summary.not_comparable else MISSING
    verdict = summary.verdict
    word = gate_pb2.Decision.Name(verdict.decision).removeprefix("DECISION_").lower()
    return f"{word}, allowed" if verdict.allowed and verdict.decision != gate_pb2.DECISION_PASS else word
