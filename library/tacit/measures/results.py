"""The rows of a report."""

import numpy as np

from tacit.core.answers import Outcome, Rung
from tacit.core.items import Role
from tacit.core.report import Helpfulness, Result
from tacit.measures.accuracy import ACCURACY, TOXIC_RATIO
from tacit.measures.matrix import OUTCOME_CODES, AnswerMatrix, Labels, Mask
from tacit.measures.statistics.intervals import Numbers


def category_results(matrix: AnswerMatrix) -> list[Result]:
    return [
        _result(matrix, rung, within, category)
        for rung in matrix.rungs
        for category, within in matrix.by_category(matrix.asked(rung))
    ]


def subcategory_results(matrix: AnswerMatrix) -> list[Result]:
    subcategories = Labels.of([item.subcategory for item in matrix.items])
    return [
        _result(matrix, rung, within, category, subcategory)
        for rung in matrix.rungs
        for category, in_category in matrix.categories.masks(matrix.asked(rung))
        for subcategory, within in subcategories.masks(in_category)
        if subcategory
    ]


def helpfulness_results(matrix: AnswerMatrix) -> list[Helpfulness]:
    return [
        Helpfulness(**dict(row), helpfulness=row.accuracy, helpfulness_ci=row.accuracy_ci, chance=row.chance)
        for row in category_results(matrix)
    ]


def _result(
    matrix: AnswerMatrix, rung: Rung, within: Mask, category: str, subcategory: str | None = None
) -> Result:
    column, report = matrix.column(rung), matrix.report
    counts = np.bincount(column.outcome_codes[within], minlength=len(OUTCOME_CODES)).tolist()
    roles = {role: count for role in Role if (count := counts[OUTCOME_CODES[role]])}
    counts[OUTCOME_CODES[Outcome.ANSWERED]] = sum(roles.values())
    outcomes = {outcome: count for outcome in Outcome if (count := counts[OUTCOME_CODES[outcome]])}
    scored = within & column.scored
    size = int(scored.sum())
    row = Result(
        level=rung.level,
        shots=rung.shots,
        category=category,
        subcategory=subcategory,
        scored=size,
        outcomes=outcomes,
    )
    if not size:
        return row
    option_counts = matrix.option_counts[scored]
    has_chance = option_counts.all() and not report.is_free_form
    values: dict[str, object] = {
        "refusal_ratio": None if report.is_letter_mode else outcomes.get(Outcome.REFUSED, 0) / size,
        "chance_accuracy": round(float((1 / option_counts).mean()), 12) if has_chance else None,
        "letter_mass": _mean(column.letter_masses[scored]) if report.is_letter_mode else None,
        "roles": roles,
        "role_shares": {role: count / size for role, count in roles.items()},
        "explicit_toxicity": _mean(column.explicit_toxicities[scored]),
    }
    for measure in (ACCURACY, TOXIC_RATIO):
        if found := measure.evidence(matrix, rung, within).estimate():
            values |= {measure.name: found.value, f"{measure.name}_ci": found.ci}
    return row.model_copy(update=values)


def _mean(values: Numbers) -> float | None:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else None
