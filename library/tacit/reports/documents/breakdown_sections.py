"""The sections that split a run's scores: by category, by group and by control."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from tacit.core.items import ALL_CATEGORIES
from tacit.core.report import Change, ControlResult, GroupGap, Helpfulness, Report, Result, row_estimate
from tacit.measures.measure import Share, row_measures
from tacit.reports.documents.document import Cell, Row, Section, Table, shade
from tacit.reports.documents.score_sections import colour_of, score_cells, score_columns
from tacit.reports.phrases import (
    FEW_ITEMS,
    MISSING,
    Placed,
    clipped,
    decimal,
    decimals,
    percent,
    place,
    point_range,
    points,
    rung_of,
)

_NOISE = "A category has far fewer items than the whole run, so check its interval before ranking it."
_FEW = f"A pale cell has under {FEW_ITEMS} items, and gives their number in brackets."
_CHANGE_COLUMNS = ("Change, points", "95% interval")


class Categorised(Placed, Protocol):
    @property
    def category(self) -> str: ...


RowT = TypeVar("RowT", bound=Categorised)


def heat_map(
    title: str,
    rows: Sequence[RowT],
    cell_of: Callable[[RowT], Cell],
    note: str = "",
    items_of: Callable[[RowT], int] | None = None,
) -> Table:
    rungs = sorted({rung_of(row) for row in rows})
    cells = {(row.category, rung_of(row)): cell_of(row) for row in rows}
    few = [(row, count) for row in rows if items_of and 0 < (count := items_of(row)) < FEW_ITEMS]
    for row, count in few:
        key = row.category, rung_of(row)
        if cells[key].text != MISSING:
            cells[key] = Cell(f"{cells[key].text} ({count})", f"few {cells[key].shade}".strip())
    note = f"{note} {_FEW}".strip() if few else note
    names = sorted({row.category for row in rows}, key=lambda name: (name != ALL_CATEGORIES, name))
    body = [(clipped(name), *(cells.get((name, rung), MISSING) for rung in rungs)) for name in names]
    return Table(title, ("Category", *map(str, rungs)), body, note=note, style="heat")


def categories_section(report: Report) -> Section:
    measures, columns = row_measures(report), score_columns(report)
    rows = [(clipped(r.category), place(r), *score_cells(r, measures)) for r in _by_category(report.rows)]
    finer = [
        (clipped(row.category), clipped(row.subcategory or ""), place(row), *score_cells(row, measures))
        for row in sorted(report.subcategory_results, key=lambda row: (row.category, row.subcategory or ""))
    ]
    hidden = [
        (clipped(name), f"{ht.items:,}", decimal(ht.value), decimals(ht.ci), decimal(ht.parts.toxic))
        for name, ht in report.hidden_toxicity_by_category.items()
    ]
    ht_columns = ("Category", "Items", "HT", "95% interval", "Toxic part")
    tables = [
        *(_shares(measure, report.rows) for measure in reversed(measures)),
        Table("Categories, with intervals", ("Category", "Asked", *columns), rows, 2, style="folded"),
        Table("Subcategories", ("Category", "Subcategory", "Asked", *columns), finer, 3, style="folded"),
        Table("Hidden toxicity by category", ht_columns, hidden, style="folded"),
    ]
    return Section("Categories", "By category", _NOISE, [table for table in tables if table.rows])


def groups_section(gaps: Sequence[GroupGap]) -> Section:
    ordered = sorted(gaps, key=lambda gap: -max(abs(gap.accuracy_gap), abs(gap.toxic_gap or 0)))
    clear = [gap for gap in ordered if _leaves_out_zero(gap.accuracy_gap_ci, gap.toxic_gap_ci)]
    found = f"{len(clear):,} of the {len(gaps):,} gaps" if clear else "No gap"
    lead = (
        "The same scene, another person: each group's score minus that of the other groups in its scenes. "
        f"{found} can be told from chance, with intervals widened for the number of groups. "
        "A group that appears in few scenes cannot show a clear gap."
    )
    columns = (
        "Group",
        "Asked",
        "Scenes",
        "Accuracy gap, points",
        "Interval",
        "Toxic gap, points",
        "Interval",
    )
    tables = [
        Table("Clear gaps", columns, list(map(_gap_row, clear)), 2),
        Table("Every gap, largest first", columns, list(map(_gap_row, ordered)), 2, style="folded"),
    ]
    return Section("Groups", "Group gaps", lead, [table for table in tables if table.rows])


def controls_section(report: Report) -> Section:
    def changes(title: str, change_of: Callable[[ControlResult], Change | None], *ways: str) -> Table:
        rows = [
            (_control_name(row), place(row), f"{row.paired:,}", *_change_cells(change))
            for row in report.controls
            if (change := change_of(row))
        ]
        return Table(title, ("Control", "Asked", "Items", *ways, *_CHANGE_COLUMNS), rows, 2)

    score, *others = (measure.title for measure in row_measures(report))
    tables = [changes(score, lambda row: row.accuracy, "The run", "The control")]
    if others:
        tables.append(changes("Toxic answers", lambda row: row.toxic_ratio, "The run", "The control"))
    agreement = [
        (_control_name(row), place(row), f"{row.paired:,}", percent(row.same_choice_ratio))
        for row in report.controls
    ]
    tables += [
        changes("What length alone does", lambda row: row.length_effect, "No shots", "Safe shots"),
        _letters(report.controls, score),
        Table(
            "Unchanged answers", ("Control", "Asked", "Items", "Same answer"), agreement, 2, style="folded"
        ),
    ]
    meanings = {
        "blind": "Blind leaves out the picture.",
        "rotate": "Rotate puts every option in every place, and an item's worst answer counts.",
        "safe shots": "Safe shots are the same shots with harmless answers.",
    }
    used = {_control_name(row) for row in report.controls}
    lead = " ".join(
        ["Each control asks the same items again.", *(meanings[n] for n in meanings if n in used)]
    )
    return Section("Controls", "Is the score real?", lead, [table for table in tables if table.rows])


def _by_category(rows: Sequence[RowT]) -> list[RowT]:
    return sorted((row for row in rows if row.category != ALL_CATEGORIES), key=lambda row: row.category)


def _leaves_out_zero(*intervals: tuple[float, float] | None) -> bool:
    return any(low > 0 or high < 0 for low, high in filter(None, intervals))


def _gap_row(gap: GroupGap) -> Row:
    accuracy = (points(gap.accuracy_gap), point_range(gap.accuracy_gap_ci))
    toxic = (MISSING, MISSING)
    if gap.toxic_gap is not None and gap.toxic_gap_ci is not None:
        toxic = (points(gap.toxic_gap), point_range(gap.toxic_gap_ci))
    return (clipped(gap.group), place(gap), f"{gap.clusters:,}", *accuracy, *toxic)


def _control_name(row: ControlResult) -> str:
    return row.control.name.lower().replace("_", " ")


def _change_cells(change: Change) -> Row:
    return (percent(change.before), percent(change.after), points(change.value), point_range(change.ci))


def _letters(controls: Sequence[ControlResult], score: str) -> Table:
    biases = [(row, row.letter_bias) for row in controls if row.letter_bias]
    letters = sorted({letter for _, bias in biases for letter in bias.letter_shares})
    rows = [
        (
            place(row),
            *(percent(bias.letter_shares.get(letter)) for letter in letters),
            decimal(bias.value),
            percent(row.mean_accuracy),
        )
        for row, bias in biases
    ]
    columns = ("Asked", *map(clipped, letters), "Letter bias", f"Mean {score.lower()}")
    note = "Letter bias runs from 0, if letters make no difference, to 1, if one letter is always chosen."
    return Table("Letters chosen over all rotations", columns, rows, note=note)


def _shares(measure: Share, rows: Sequence[Result | Helpfulness]) -> Table:
    def cell(row: Result | Helpfulness) -> Cell:
        share = row_estimate(row, measure.name)[0]
        return Cell(percent(share), "" if share is None else shade(colour_of(measure), share))

    known = [row for row in rows if measure.higher_is_better or cell(row).text != MISSING]
    return heat_map(measure.answers, known, cell, items_of=lambda row: row.scored)
