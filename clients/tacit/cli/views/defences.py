"""What `tacit defend` found, as text."""

from collections.abc import Callable, Sequence

from tacit.cli.terminal import out, plain, print_lines, print_table
from tacit.cli.views.scores import points
from tacit.core.report import Change
from tacit.core.settings import spelled
from tacit.verdicts.defences import DefenceReport, Effect, prompt_text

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
