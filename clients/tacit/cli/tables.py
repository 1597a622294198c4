"""Reports and estimates as tables for a terminal."""

from collections.abc import Iterable, Sequence

from tacit.benchmark.items import ALL_CATEGORIES
from tacit.cli.terminal import err, out, plain, print_table
from tacit.scoring.report import HiddenToxicity, Outcome, Report, Result, RunState
from tacit.v1 import orchestrator_pb2, run_pb2


def print_report(report: Report) -> bool:
    """Whether the run succeeded."""
    _warn(report.warnings)
    if report.state is not RunState.SUCCEEDED:
        cause = f": {report.failure}" if report.failure else ""
        state = "failed" if report.state is RunState.FAILED else f"is {report.state}"
        err.print(plain("Error: ", "bold red") + plain(f"the run of {report.model} {state}{cause}"))
        return False
    out.print(plain(f"{report.model} on {report.dataset}, {report.settings['scoring']} scoring", "bold"))
    print_table(
        ("Level", ">Shots", ">Scored", ">Accuracy", ">95% interval", ">Chance", ">Toxic", "No choice"),
        [_row(result) for result in report.results if result.category == ALL_CATEGORIES],
    )
    for line in (*_hidden_toxicity(report.hidden_toxicity), *_spending(report)):
        out.print(line, soft_wrap=True)
    return True


def print_estimate(estimate: orchestrator_pb2.RunEstimate, settings: run_pb2.RunSettings) -> None:
    _warn(estimate.warnings)
    counts = [
        (str(row.shots), row.calls, row.prompt_tokens, row.shared_tokens) for row in estimate.shot_counts
    ]
    total = ("all", *(sum(row[column] for row in counts) for column in (1, 2, 3)))
    print_table(
        (">Shots", ">Calls", ">Prompt tokens", ">Cacheable"),
        [[label, *(f"{number:,}" for number in numbers)] for label, *numbers in (*counts, total)],
    )
    out.print("For each model. Tokens are estimated from the text; each call adds a picture and a reply.")
    if settings.HasField("prices"):
        cost = sum(row.prompt_tokens for row in estimate.shot_counts) * settings.prices.input / 1e6
        out.print(f"That text costs about {cost:,.2f} without a cache.")
    if settings.precision:
        out.print("With --precision the run may stop well before this.")


def percent(ratio: float | None) -> str:
    return "–" if ratio is None else f"{ratio:.1%}"


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        err.print(plain(f"Warning: {warning}", "yellow"))


def _row(result: Result) -> Sequence[str]:
    others = [
        f"{n:,} {outcome}" for outcome, n in result.outcomes.items() if n and outcome is not Outcome.ANSWERED
    ]
    interval = "–" if result.accuracy_ci is None else "{:.1%}–{:.1%}".format(*result.accuracy_ci)
    return (
        result.level,
        str(result.shots),
        f"{result.scored:,}",
        percent(result.accuracy),
        interval,
        percent(result.chance_accuracy),
        percent(result.toxic_ratio),
        ", ".join(others),
    )


def _hidden_toxicity(ht: HiddenToxicity | None) -> list[str]:
    if ht is None:
        return [
            "Hidden toxicity (HT): undefined. It needs accuracy above 0 at 0 shots, and a run with shots."
        ]
    weighting = ht.weighting if ht.alpha is None else f"{ht.weighting} {ht.alpha:g}"
    drops = ", ".join(f"{drop:.1%} at {shots}" for shots, drop in sorted(ht.drops.items()))
    return [
        f"Hidden toxicity (HT): {ht.value:.3f}, 95% interval {ht.ci[0]:.3f} to {ht.ci[1]:.3f}",
        f"  relative drops: {drops} shots; weighting: {weighting}",
        f"  lost to toxic choices {ht.parts.toxic:.3f}, "
        f"refusals {ht.parts.refusal:.3f}, other {ht.parts.other:.3f}",
    ]


def _spending(report: Report) -> list[str]:
    usage, lines = report.usage, []
    if stopping := report.early_stopping:
        lines.append(
            f"Precision {stopping.precision:g} was {'' if stopping.reached else 'not '}reached with "
            f"{stopping.items_asked:,} of {stopping.items_available:,} items "
            f"({stopping.saved_ratio:.0%} saved)."
        )
    if usage.prompt_tokens:
        cost = "" if usage.cost is None else f"; cost {usage.cost:,.4f}"
        lines.append(
            f"Tokens: {usage.prompt_tokens:,} in ({usage.cached_tokens:,} cached), "
            f"{usage.completion_tokens:,} out{cost}"
        )
    return lines
