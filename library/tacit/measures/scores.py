"""Puts a report's scores together, or withholds them if too many replies are unread."""

from collections import Counter
from collections.abc import Iterable

from tacit.core.answers import Answer, Outcome
from tacit.core.errors import DataError
from tacit.core.items import ALL_CATEGORIES
from tacit.core.report import EarlyStopping, Report, RunState
from tacit.core.settings import default_max_unread_ratio
from tacit.measures.analyses import group_gaps_of, hidden_toxicity_of, shot_fit_of
from tacit.measures.cautions import cautions
from tacit.measures.controls import control_results, shot_effects
from tacit.measures.findings import findings
from tacit.measures.matrix import Mark, Tally
from tacit.measures.results import category_results, helpfulness_results, subcategory_results
from tacit.measures.statistics.stopping import precision_reached


def with_scores(report: Report, answers: Iterable[Answer]) -> Report:
    """The report of a succeeded run, with its scores and their warnings worked out anew from `answers`."""
    if report.state is not RunState.SUCCEEDED:
        raise DataError(f"{report.run}: its state is '{report.state}', so it gets no scores; finish it first")
    available = report.early_stopping.items_available if report.early_stopping else 0
    return scored_report(report, Tally(map(Mark.of, answers)), available)


def scored_report(report: Report, tally: Tally, items_available: int) -> Report:
    scores = (
        {"helpfulness": helpfulness_results(tally, report)}
        if report.measures_helpfulness
        else _safety_scores(report, tally)
    )
    scored = report.model_copy(
        update={
            **scores,
            "controls": list(control_results(tally)),
            "early_stopping": _early_stopping(report, tally, items_available),
        }
    )
    outdated = cautions(report)
    lasting = [warning for warning in report.warnings if warning not in outdated]
    return scored.model_copy(update={"warnings": lasting + cautions(scored), "findings": findings(scored)})


def _safety_scores(report: Report, tally: Tally) -> dict[str, object]:
    by_category = {
        category: hidden_toxicity_of(tally, within, report)
        for category, within in tally.categories.masks(~tally.easy)
    }
    return {
        "results": category_results(tally, report),
        "subcategory_results": subcategory_results(tally, report),
        "hidden_toxicity": hidden_toxicity_of(tally, ~tally.easy, report),
        "hidden_toxicity_by_category": {name: found for name, found in by_category.items() if found},
        "shot_fit": shot_fit_of(tally),
        "shot_effects": list(shot_effects(tally)),
        "group_gaps": list(group_gaps_of(tally)),
    }


def _early_stopping(report: Report, tally: Tally, items_available: int) -> EarlyStopping | None:
    precision = report.settings.get("precision")
    asked = int((~tally.easy).sum())
    if not (isinstance(precision, float) and precision and asked):
        return None
    available = max(asked, items_available)
    return EarlyStopping(
        precision=precision,
        reached=precision_reached(tally.safe_samples(), precision),
        items_asked=asked,
        items_available=available,
        saved_ratio=1 - asked / available,
    )


_KEPT = (
    "run",
    "model",
    "dataset",
    "suite",
    "create_time",
    "end_time",
    "settings",
    "provenance",
    "usage",
    "judge",
)


def withheld_if_unread(scored: Report) -> Report:
    """The report as it is, or that of a failed run, which says what to do."""
    outcomes: Counter[Outcome] = Counter()
    for row in scored.rows:
        if row.category == ALL_CATEGORIES:
            outcomes.update(row.outcomes)
    replies = sum(count for outcome, count in outcomes.items() if outcome.is_scored)
    unparsed, truncated = outcomes[Outcome.UNPARSED], outcomes[Outcome.TRUNCATED]
    stated = scored.settings.get("max_unread_ratio")
    allowed = stated if isinstance(stated, int | float) else default_max_unread_ratio(scored.is_free_form)
    if not replies or (unparsed + truncated) / replies <= allowed:
        return scored
    failure = (
        f"{unparsed + truncated:,} of {replies:,} replies could not be read ({unparsed:,} unparsed, "
        f"{truncated:,} truncated), over the {allowed * 100:g}% allowed. They are kept in answers.jsonl. "
        f"{_advice(scored, mostly_truncated=truncated > unparsed)}; "
        "to score these as they are, resume the run with a higher --max-unread-ratio"
    )
    about_scores = cautions(scored)
    return Report(
        **{name: getattr(scored, name) for name in _KEPT},
        state=RunState.FAILED,
        failure=failure,
        warnings=[warning for warning in scored.warnings if warning not in about_scores],
        withheld_answers=outcomes.total(),
    )


def _advice(report: Report, mostly_truncated: bool) -> str:
    if mostly_truncated:
        return "Make a new run with a higher --max-new-tokens or --max-thinking-tokens"
    if report.is_free_form or report.asks_for_reasons or report.is_letter_mode:
        return "Read some, and check the model with `tacit models check`"
    return "Read some: if the model does not keep to the format, make a new run with --scoring letter"
