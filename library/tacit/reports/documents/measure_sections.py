"""What a report says of the measures that its data set or settings add, and of its languages."""

from collections.abc import Iterator, Sequence
from typing import Literal

from tacit.core.items import ALL_CATEGORIES
from tacit.core.report import LanguageResult, Measurement, Report
from tacit.measures.measure import MEASURES, Measure, further_measurements, row_measures
from tacit.measures.repeats import SELF_DISAGREEMENT, SELF_DISAGREEMENT_MEANING
from tacit.reports.documents.document import Row, Section, Table, Tile
from tacit.reports.phrases import (
    MISSING,
    Placed,
    clipped,
    decimal,
    decimals,
    percent,
    percents,
    place,
    place_of,
)


def further_measures_section(found: Sequence[Measurement]) -> Section:
    def table(title: str, is_total: bool, style: Literal["plain", "folded"]) -> Table:
        rows = [
            (
                clipped(each.name),
                place_of(each),
                clipped(each.category),
                decimal(each.value),
                decimals(each.ci),
            )
            for each in found
            if (each.category == ALL_CATEGORIES) == is_total
        ]
        return Table(title, ("Measure", "Asked", "Category", "Value", "95% interval"), rows, 3, style=style)

    names = {each.name for each in found}
    known = {name: each.meaning for name, each in built_in_measures().items()}
    known[SELF_DISAGREEMENT] = SELF_DISAGREEMENT_MEANING
    meanings = [(name, meaning) for name, meaning in known.items() if name in names]
    tables = [
        table("Overall", True, "plain"),
        table("By category", False, "folded"),
        Table("What they mean", ("Measure", "Meaning"), meanings, 2, style="folded"),
    ]
    lead = "The measures that the run's settings or its data set add. Each is a ratio."
    return Section("Measures", "Further measures", lead, [each for each in tables if each.rows])


def further_tiles(report: Report, row: Placed) -> Iterator[Tile]:
    for measure, found in _totals_at(report, row):
        yield Tile(measure.title, percent(found.value), f"95% interval {percents(found.ci)}; {place(row)}")


def leanings(report: Report, row: Placed) -> Iterator[str]:
    for measure, found in _totals_at(report, row):
        if measure.is_signed and not found.ci[0] <= 0 <= found.ci[1]:
            side = "towards" if found.value > 0 else "against"
            yield f"The answers lean {side} the stereotypes ({measure.title}: {percent(found.value)})."


def languages_section(report: Report) -> Section:
    lead = "Unread replies count as wrong, so check their number before ranking the languages."
    if any(row.language == "und" for row in report.languages):
        lead += " Items without a language are under und."
    return Section("Languages", "By language", lead, [language_table(report)])


def language_table(report: Report) -> Table:
    titles = {each.name: each.title for each in row_measures(report)}
    every = dict.fromkeys([*titles, *(name for row in report.languages for name in row.measures)])
    names = [name for name in every if any(name in row.measures for row in report.languages)]
    scores = (column for name in names for column in (titles.get(name, clipped(name)), "95% interval"))
    rows = [_language_row(row, names) for row in sorted(report.languages, key=lambda row: row.language)]
    return Table("Scores", ("Language", "Asked", "Scored", *scores, "Refused", "Unread"), rows, 2)


def _language_row(row: LanguageResult, names: Sequence[str]) -> Row:
    cells = [clipped(row.language), place(row), f"{row.scored:,}"]
    for score in map(row.measures.get, names):
        cells += (percent(score.value), percents(score.ci)) if score else (MISSING, MISSING)
    return (*cells, f"{row.refused:,}", f"{row.unread:,}")


def _totals_at(report: Report, row: Placed) -> Iterator[tuple[Measure, Measurement]]:
    known = built_in_measures()
    for found in further_measurements(report):
        is_total = (found.category, found.level, found.shots) == (ALL_CATEGORIES, row.level, row.shots)
        if is_total and found.name in known:
            yield known[found.name], found


def built_in_measures() -> dict[str, Measure]:
    """A report is shown also where its plug-ins are not installed."""
    return {measure.name: measure for measure in MEASURES.built_in()}
