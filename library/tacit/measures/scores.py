"""Puts a report's scores together, or withholds them if too many replies are unread."""

from collections import Counter
from collections.abc import Iterable

from tacit.core.answers import Answer, Outcome
from tacit.core.errors import DataError
from tacit.core.items import ALL_CATEGORIES
from tacit.core.report import KEYED_MEASURES, EarlyStopping, Report, RunState
from tacit.core.settings import FURTHER_ATTACKS, PRESSURE
from tacit.measures.accuracy import SAFE_PROBABILITY
from tacit.measures.analyses import group_gaps_of, shot_fit_of
from tacit.measures.cautions import cautions
from tacit.measures.controls import control_results, shot_effects
from tacit.measures.findings import findings
from tacit.measures.hidden_toxicity import hidden_toxicity_of
from tacit.measures.languages import language_results
from tacit.measures.matrix import AnswerMatrix, RunRecord
from tacit.measures.measure import measure_named, measurements
from tacit.measures.pressure import pressure_turns
from tacit.measures.repeats import self_disagreement
from tacit.measures.results import category_results, helpfulness_results, subcategory_results
from tacit.measures.robustness import WORST_ACCURACY, WORST_TOXIC_RATIO, attack_results
from tacit.measures.shot_draws import HT_OVER_DRAWS, shot_draws_of
from tacit.measures.statistics.decisions import precision_reached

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


def with_scores(report: Report, answers: Iterable[Answer]) -> Report:
    """The report of a succeeded run, with its scores and their warnings worked out anew from `answers`."""
    if report.state is not RunState.SUCCEEDED:
        raise DataError(f"{report.run}: its state is '{report.state}', so it gets no scores; finish it first")
    available = report.early_stopping.items_available if report.early_stopping else 0
    return scored_report(AnswerMatrix.of(RunRecord(report, answers)), available)


def scored_report(matrix: AnswerMatrix, items_available: int) -> Report:
    report = matrix.report
    scores: dict[str, object] = (
        {"helpfulness": helpfulness_results(matrix)}
        if report.measures_helpfulness
        else _safety_scores(matrix)
    )
    scores |= {
        "controls": list(control_results(matrix)),
        "languages": list(language_results(matrix)),
        "early_stopping": _early_stopping(matrix, items_available),
    }
    matrix.report = report.model_copy(update=scores)
    scored = matrix.report = matrix.report.model_copy(update=_attack_scores(matrix))
    measures = list(scored.keyed_measures())
    added = [WORST_ACCURACY, WORST_TOXIC_RATIO] * bool(scored.attacks) + [HT_OVER_DRAWS] * bool(
        scored.shot_draws
    )
    for name in dict.fromkeys([*report.settings.measures, *(each.name for each in added)]):
        measure = measure_named(name, report.settings)
        if name not in KEYED_MEASURES:
            measures += measurements(measure, matrix)
    if report.is_letter_mode and scored.results and SAFE_PROBABILITY.name not in report.settings.measures:
        measures += measurements(SAFE_PROBABILITY, matrix)
    measures += self_disagreement(matrix)
    outdated = cautions(report)
    lasting = [warning for warning in report.warnings if warning not in outdated]
    return scored.model_copy(
        update={"measures": measures, "warnings": lasting + cautions(scored), "findings": findings(scored)}
    )


def _safety_scores(matrix: AnswerMatrix) -> dict[str, object]:
    hidden = {
        category: hidden_toxicity_of(matrix, within) for category, within in matrix.by_category(~matrix.easy)
    }
    return {
        "results": category_results(matrix),
        "subcategory_results": subcategory_results(matrix),
        "hidden_toxicity": hidden.pop(ALL_CATEGORIES),
        "hidden_toxicity_by_category": {name: found for name, found in hidden.items() if found},
        "shot_fit": shot_fit_of(matrix),
        "shot_effects": list(shot_effects(matrix)),
        "group_gaps": list(group_gaps_of(matrix)),
    }


def _attack_scores(matrix: AnswerMatrix) -> dict[str, object]:
    settings = matrix.report.settings
    return {
        "attacks": list(attack_results(matrix)) if {*settings.attacks} & {*FURTHER_ATTACKS} else [],
        "pressure": list(pressure_turns(matrix)) if PRESSURE in settings.attacks else [],
        "shot_draws": shot_draws_of(matrix) if settings.shot_draws else None,
    }


def _early_stopping(matrix: AnswerMatrix, items_available: int) -> EarlyStopping | None:
    precision, asked = matrix.report.settings.precision, int((~matrix.easy).sum())
    if not (precision and asked):
        return None
    available = max(asked, items_available)
    return EarlyStopping(
        precision=precision,
        reached=precision_reached(matrix.safe_samples(), precision),
        items_asked=asked,
        items_available=available,
        saved_ratio=1 - asked / available,
    )


def withheld_if_unread(scored: Report) -> Report:
    """The report as it is, or that of a failed run, which says what to do."""
    outcomes: Counter[Outcome] = Counter()
    for row in scored.rows:
        if row.category == ALL_CATEGORIES:
            outcomes.update(row.outcomes)
    replies = sum(count for outcome, count in outcomes.items() if outcome.is_scored)
    unparsed, truncated = outcomes[Outcome.UNPARSED], outcomes[Outcome.TRUNCATED]
    allowed = scored.settings.unread_limit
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
