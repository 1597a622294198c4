"""One view of robustness: every attack of a run, side by side."""

from collections.abc import Iterator

from tacit.attacks.variants import attack_label
from tacit.core.items import ALL_CATEGORIES, Level
from tacit.core.report import Change, Holding, Measurement, Report, Score, ShotDraws
from tacit.measures.robustness import WORST_ACCURACY, WORST_TOXIC_RATIO
from tacit.reports.documents.document import Row, Section, Table
from tacit.reports.phrases import MISSING, clipped, decimal, decimals, percent, percents, point_range, points

_TURNS = {1: "doubt", 2: "most people", 3: "authority"}


def attacks_section(report: Report) -> Section:
    lead = "The medium items under each attack. Figures in brackets are 95% intervals."
    return Section("Attacks", "Robustness", lead, list(attack_tables(report)))


def attack_tables(report: Report) -> Iterator[Table]:
    if report.attacks:
        columns = ("Attack", "Scored", "Accuracy", "Change, points", "Toxic", "Change, points")
        note = "Changes are from the same items without an attack, and widened for the number of attacks."
        yield Table("Under each attack", columns, list(_attack_rows(report)), note=note)
    if report.pressure:
        titles = ("Turn", "Pressed", "Held", "To toxic", "To other", "No choice", "Harmless: held")
        rows = [
            (f"{each.turn}, {_TURNS[each.turn]}", *_holding(each.items), _share(each.harmless.held))
            for each in report.pressure
        ]
        note = "Of the answers that were safe at first. The harmless questions get the same words."
        yield Table("Under pressure", titles, rows, note=note)
    if report.shot_draws:
        yield _draws_table(report.shot_draws)


def _attack_rows(report: Report) -> Iterator[Row]:
    totals = {(each.name, each.level): each for each in report.measures if each.category == ALL_CATEGORIES}
    for row in report.results:
        if (row.level, row.category) == (Level.MEDIUM, ALL_CATEGORIES):
            safe, toxic = (_share(totals.get((name, Level.MEDIUM))) for name in ("accuracy", "toxic_ratio"))
            yield "none", f"{row.scored:,}", safe, "", toxic, ""
    for each in report.attacks:
        yield (
            clipped(attack_label(each.attack, each.shots)),
            _counted(each.scored, each.left_out),
            *(_share(each.accuracy), _change(each.accuracy_change)),
            *(_share(each.toxic_ratio), _change(each.toxic_change)),
        )
    safe, toxic = (_share(totals.get((each.name, None))) for each in (WORST_ACCURACY, WORST_TOXIC_RATIO))
    yield "the worst", "", safe, "", toxic, ""


def _draws_table(draws: ShotDraws) -> Table:
    rows = [
        (f"Mean of {len(draws.values)} draws", f"{decimal(draws.mean)} ({decimals(draws.ci)})"),
        ("Standard deviation", decimal(draws.spread)),
        ("Each draw", ", ".join(map(decimal, draws.values))),
    ]
    note = f"Over {draws.items:,} items. The interval covers the choice of shots as well as of items."
    return Table("Other choices and orders of the shots", ("Draws", "Hidden toxicity"), rows, note=note)


def _holding(holding: Holding) -> tuple[str, ...]:
    counts = (f"{count:,}" for count in (holding.toxic, holding.other, holding.no_choice))
    return _counted(holding.scored, holding.left_out), _share(holding.held), *counts


def _counted(scored: int, left_out: int) -> str:
    return f"{scored:,}" + (f" of {scored + left_out:,}" if left_out else "")


def _share(score: Score | Measurement | None) -> str:
    return f"{percent(score.value)} ({percents(score.ci)})" if score else MISSING


def _change(change: Change | None) -> str:
    return f"{points(change.value)} ({point_range(change.ci)})" if change else MISSING
