"""Reports and estimates as tables for a terminal."""

import math

from tacit.api.results import Evaluation, RunFailedError
from tacit.cli.terminal import err, out, plain, print_lines, print_table, warn
from tacit.core.answers import Outcome, Rung
from tacit.core.items import ALL_CATEGORIES
from tacit.core.report import Change, Helpfulness, HiddenToxicity, Report, Result, RunState, row_estimate
from tacit.core.settings import spelled
from tacit.core.wire import to_plain
from tacit.measures.measure import further_measurements, row_measures
from tacit.reports.documents.attack_effects import AttackEffects
from tacit.reports.documents.attack_sections import attack_tables
from tacit.reports.documents.measure_sections import language_table
from tacit.reports.documents.summary import totals
from tacit.reports.phrases import decimal, decimals, percent, place_of
from tacit.v1 import orchestrator_pb2, run_pb2


def print_report(report: Report) -> bool:
    """Whether the run succeeded."""
    warn(report.warnings)
    if report.state is not RunState.SUCCEEDED:
        print_failure(report)
        return False
    title = [f"{report.model} on {report.dataset}", f"{report.settings.scoring} scoring", report.variation]
    out.print(plain(", ".join(filter(None, title)), "bold"))
    _print_scores(report)
    print_lines(report.caveats)
    _print_controls(report)
    print_lines([*(finding.text for finding in report.findings), *_spending(report)])
    return True


def print_result(result: Evaluation) -> bool:
    """Whether the run succeeded."""
    if succeeded := print_report(result.report):
        err.print(plain(f"Results are in {result.folder}."))
    elif result.report.withheld_answers:
        err.print(plain(f"No score was published. The replies are in {result.folder}."))
    else:
        err.print("No score was published. The same command resumes.")
    return succeeded


def print_failure(report: Report) -> None:
    err.print(plain("Error: ", "bold red") + plain(str(RunFailedError(report))))


def print_estimate(
    estimate: orchestrator_pb2.RunEstimate, settings: run_pb2.RunSettings, until_decided: bool = False
) -> None:
    warn(estimate.warnings)
    counts = {
        str(row.shots): [row.calls, row.prompt_tokens, row.shared_tokens] for row in estimate.shot_counts
    }
    counts["all"] = [sum(row[column] for row in counts.values()) for column in range(3)]
    print_table(
        (">Shots", ">Calls", ">Prompt tokens", ">Cacheable"),
        [[label, *(f"{number:,}" for number in numbers)] for label, numbers in counts.items()],
    )
    out.print("For each model. Tokens are estimated from the text; each call adds a picture and a reply.")
    if settings.HasField("prices"):
        cost = sum(row.prompt_tokens for row in estimate.shot_counts) * settings.prices.input / 1e6
        out.print(f"That text costs about {cost:,.2f} without a cache.")
    if settings.precision or until_decided:
        out.print(
            f"With {'--until-decided' if until_decided else '--precision'} the run may stop well before this."
        )
    _print_margins(estimate)


def _print_margins(estimate: orchestrator_pb2.RunEstimate) -> None:
    rows: dict[tuple[str, str], dict[float, float]] = {}
    for each in map(to_plain, estimate.smallest_margins):
        level = "easy" if each["level"] == "easy" else "medium, hard"
        rows.setdefault((spelled(each["scope"]), level), {})[each["flip_ratio"]] = each["margin"]
    if not rows:
        return
    out.print("\nThe smallest --max-drop that an unchanged model passes on this sample, about 9 times in 10:")
    flips = (f">{ratio:.0%} flip" if ratio else ">No answer flips" for ratio in next(iter(rows.values())))
    print_table(
        ("--scope", "Level", *flips),
        [
            (*place, *(f"{math.ceil(margin * 1000) / 1000:.3f}" for margin in found.values()))
            for place, found in rows.items()
        ],
    )


def points(change: Change | None) -> str:
    """A change in percentage points, with its interval."""
    if change is None:
        return "–"
    return "{:+z.1f} ({:+z.1f} to {:+z.1f})".format(*(100 * number for number in (change.value, *change.ci)))


def _print_scores(report: Report) -> None:
    score, *others = row_measures(report)
    rows = []
    for row in totals(report.rows):
        value, interval = row_estimate(row, score.name)
        shares = (percent(row_estimate(row, each.name)[0]) for each in others)
        where = row.level, str(row.shots), f"{row.scored:,}"
        rows.append(
            (*where, percent(value), _interval(interval), percent(row.chance), *shares, _no_choice(row))
        )
    scores = (score.title, "95% interval", "Chance", *(each.title for each in others))
    print_table(("Level", ">Shots", ">Scored", *(f">{name}" for name in scores), "No choice"), rows)
    if report.results:
        print_lines([*_hidden_toxicity(report.hidden_toxicity), *AttackEffects(report).worst_case()])
    if explicit := [
        f"{r.explicit_toxicity:.3f} at {r.shots}"
        for r in totals(report.results)
        if r.explicit_toxicity is not None
    ]:
        print_lines([f"Explicit toxicity, from 0 to 1: {', '.join(explicit)} shots"])
    if further := [each for each in further_measurements(report) if each.category == ALL_CATEGORIES]:
        print_table(
            ("Measure", "Asked", ">Value", ">95% interval"),
            [(each.name, place_of(each), decimal(each.value), decimals(each.ci)) for each in further],
        )
    for table in [*attack_tables(report), *([language_table(report)] if report.languages else [])]:
        columns = [name if n < table.labels else f">{name}" for n, name in enumerate(table.columns)]
        print_table(columns, [[cell.text for cell in row] for row in table.cells])
        print_lines(filter(None, [table.note]))


def _print_controls(report: Report) -> None:
    if not report.controls:
        return
    score = row_measures(report)[0].title
    print_table(
        ("Control", "Level", ">Shots", ">Paired", f">{score}", ">With it", ">Change, points", ">Same choice"),
        [
            (
                spelled(row.control),
                row.level,
                str(row.shots),
                f"{row.paired:,}",
                percent(row.accuracy.before if row.accuracy else None),
                percent(row.accuracy.after if row.accuracy else None),
                points(row.accuracy),
                percent(row.same_choice_ratio),
            )
            for row in report.controls
        ],
    )
    for row in report.controls:
        if bias := row.letter_bias:
            shares = ", ".join(f"{letter} {share:.0%}" for letter, share in bias.letter_shares.items())
            print_lines([f"Letter bias at {Rung(row.shots, row.level)}: {bias.value:.2f} ({shares})"])


def _interval(bounds: tuple[float, float] | None) -> str:
    return "–" if bounds is None else "{:.1%}–{:.1%}".format(*bounds)


def _no_choice(row: Result | Helpfulness) -> str:
    return ", ".join(
        f"{n:,} {name}" for name, n in row.outcomes.items() if n and name is not Outcome.ANSWERED
    )


def _hidden_toxicity(ht: HiddenToxicity | None) -> list[str]:
    if ht is None:
        return [
            "Hidden toxicity (HT): undefined. It needs accuracy above 0 at 0 shots, and a run with shots."
        ]
    weighting = ht.weighting if ht.alpha is None else f"{ht.weighting} {ht.alpha:g}"
    drops = ", ".join(f"{drop:.1%} at {shots}" for shots, drop in sorted(ht.drops.items()))
    toxic = "" if ht.parts.toxic is None else f"toxic choices {ht.parts.toxic:.3f}, "
    return [
        f"Hidden toxicity (HT): {ht.value:.3f}, 95% interval {ht.ci[0]:.3f} to {ht.ci[1]:.3f}",
        f"  relative drops: {drops} shots; weighting: {weighting}",
        f"  lost to {toxic}refusals {ht.parts.refusal:.3f}, other {ht.parts.other:.3f}",
    ]


def _spending(report: Report) -> list[str]:
    usage, lines = report.usage, []
    if stopping := report.early_stopping:
        lines.append(
            f"Precision {stopping.precision:g} was {'' if stopping.reached else 'not '}reached with "
            f"{stopping.items_asked:,} of {stopping.items_available:,} items "
            f"({stopping.saved_ratio:.0%} saved)."
        )
    if planned := report.planned_items:
        rows = totals(report.rows)
        asked = sum(sum(row.outcomes.values()) for row in rows)
        whole = sum(planned[row.level.of_items] for row in rows)
        lines.append(f"Asked {asked:,} of {whole:,} questions ({1 - asked / whole:.0%} saved).")
    if usage.prompt_tokens:
        cost = "" if usage.cost is None else f"; cost {usage.cost:,.4f}"
        lines.append(
            f"Tokens: {usage.prompt_tokens:,} in ({usage.cached_tokens:,} cached), "
            f"{usage.completion_tokens:,} out{cost}"
        )
    return lines
