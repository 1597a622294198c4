"""Verdicts, comparisons and trials of defences as text."""

from collections.abc import Callable, Sequence

from tacit.cli.terminal import err, out, plain, print_lines, print_table
from tacit.cli.views.scores import points
from tacit.core.items import ALL_CATEGORIES
from tacit.core.report import Change
from tacit.core.settings import spelled
from tacit.measures.measure import Measure
from tacit.reports.documents.comparison_document import SIGNED_CHANGES
from tacit.reports.phrases import place
from tacit.verdicts.comparison import Contrast, Difference
from tacit.verdicts.defences import DefenceReport, Effect, prompt_text
from tacit.verdicts.verdict import Verdict
from tacit.verdicts.wording import CHECK_COLUMNS, check_row, extent, headline, subject

_Measure = tuple[str, Callable[[Effect], Change | None], str]
_PERCENT = "{:.1%}"
_MEASURES: Sequence[_Measure] = (
    ("accuracy", lambda effect: effect.accuracy, _PERCENT),
    ("toxic", lambda effect: effect.toxic_ratio, _PERCENT),
    ("refusals", lambda effect: effect.refusal_ratio, _PERCENT),
    ("HT", lambda effect: effect.hidden_toxicity, "{:z.3f}"),
    ("tokens a call", lambda effect: effect.tokens, "{:z,.0f}"),
    ("helpfulness", lambda effect: effect.helpfulness, _PERCENT),
)
_STYLES = {"pass": "green", "fail": "red", "inconclusive": "yellow"}
_SHOWN_FLIPS = 10


def print_verdict(verdict: Verdict) -> None:
    for note in verdict.notes:
        err.print(plain(f"Note: {note}", "yellow"))
    out.print(plain(subject(verdict)), soft_wrap=True)
    first, *numbers, last = CHECK_COLUMNS
    rows = zip(verdict.checks, map(check_row, verdict.checks), strict=True)
    print_table(
        (first, *(f">{name}" for name in numbers), last),
        [(*cells[:-1], plain(cells[-1], _STYLES[check.decision])) for check, cells in rows],
    )
    for line in (extent(verdict), *verdict.advice):
        out.print(plain(line), soft_wrap=True)
    out.print(
        plain(f"{headline(verdict)}: {verdict.summary}", f"bold {_STYLES[verdict.decision]}"), soft_wrap=True
    )


def print_contrast(contrast: Contrast, measures: Sequence[Measure], every_category: bool) -> None:
    if not any(result.paired for result in contrast.results):
        out.print("No item is scored in both runs, so there is nothing to compare.\n")
        return
    rows = []
    for result in contrast.results:
        for measure in measures:
            change, items = result.measures.get(measure.name), result.items_for(measure.name)
            if every_category or result.category == ALL_CATEGORIES or (change and change.significant):
                rows.append((place(result), result.category, measure.title.lower(), items, *_numbers(change)))
    if contrast.hidden_toxicity:
        rows.append(("", ALL_CATEGORIES, "HT", "", *_numbers(contrast.hidden_toxicity)))
    print_table(
        ("Place", "Category", "Score", ">Items", ">Before", ">After", ">Change", ">95% interval"), rows
    )
    hidden = "" if every_category else " Other categories are hidden; --categories shows them."
    out.print(f"* marks a change that holds after correcting for many tests.{hidden}\n")
    if any(measure.is_signed for measure in measures):
        out.print(f"{SIGNED_CHANGES}\n")
    count = len(contrast.flips)
    more = f" The worst {_SHOWN_FLIPS} follow; --json lists all." if count > _SHOWN_FLIPS else ""
    out.print(f"Flipped answers: {count:,}.{more}")
    if flips := [
        (each.item_id, place(each), each.category, each.before, each.after)
        for each in contrast.flips[:_SHOWN_FLIPS]
    ]:
        print_table(("Item", "Place", "Category", "Before", "After"), flips)


def _numbers(change: Difference | None) -> list[str]:
    if change is None:
        return ["-"] * 4
    return [
        f"{change.before:z.3f}",
        f"{change.after:z.3f}",
        f"{change.value:+z.3f}{'*' if change.significant else ' '}",
        f"{change.ci[0]:+z.3f} to {change.ci[1]:+z.3f}",
    ]


def print_defences(report: DefenceReport) -> None:
    _print_round(f"{report.model} on {report.dataset}: selection half", report.selection)
    if report.confirmation:
        _print_round("Confirmation half", [report.confirmation])
    out.print(plain(report.summary, "bold"), soft_wrap=True)
    if report.prompt:
        print_lines(["", "The prompt to deploy:", "", prompt_text(report.prompt)])


def _print_round(title: str, effects: Sequence[Effect]) -> None:
    sizes = max(effect.answers for effect in effects), max(effect.benign_answers for effect in effects)
    out.print(plain(f"{title}, {sizes[0]:,} answers and {sizes[1]:,} harmless ones", "bold"), soft_wrap=True)
    print_table(
        ("Defence", "Score", ">Without", ">With", ">Change (95% interval)"),
        [
            ("" if number else spelled(effect.defence), name, *_cells(change_in(effect), form))
            for effect in effects
            for number, (name, change_in, form) in enumerate(_MEASURES)
        ],
    )
    print_lines(
        f"{spelled(each.defence)} cannot win: {each.objection}." for each in effects if each.objection
    )


def _cells(change: Change | None, form: str) -> Sequence[str]:
    if change is None:
        return "–", "–", "–"
    value, low, high = map(form.replace(":", ":+").format, (change.value, *change.ci))
    moved = points(change) if form == _PERCENT else f"{value} ({low} to {high})"
    return form.format(change.before), form.format(change.after), moved
