"""Puts a report's scores together."""

from collections.abc import Iterable

from tacit.benchmark.errors import DataError
from tacit.scoring.report import Answer, EarlyStopping, Report, RunState
from tacit.scoring.scores.analyses import group_gaps_of, hidden_toxicity_of, shot_fit_of
from tacit.scoring.scores.cautions import cautions
from tacit.scoring.scores.controls import control_results, shot_effects
from tacit.scoring.scores.findings import findings
from tacit.scoring.scores.results import category_results, helpfulness_results, subcategory_results
from tacit.scoring.scores.tally import Mark, Tally
from tacit.scoring.statistics.stopping import precision_reached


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
