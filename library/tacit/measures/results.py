"""The rows of a report."""

import numpy as np

from tacit.core.answers import Outcome
from tacit.core.items import ALL_CATEGORIES, Level, Role
from tacit.core.report import Helpfulness, Report, Result
from tacit.measures.matrix import ENDING_CODES, Mask, Tally
from tacit.measures.statistics.hidden_toxicity import Grade
from tacit.measures.statistics.intervals import Numbers, proportion


def category_results(tally: Tally, report: Report) -> list[Result]:
    return [
        _result(tally, within, Result(level=level, shots=shots, category=category, scored=0), report)
        for level, shots, asked in tally.rungs()
        for category, within in ((ALL_CATEGORIES, asked), *tally.categories.masks(asked))
    ]


def subcategory_results(tally: Tally, report: Report) -> list[Result]:
    return [
        _result(tally, within, _subcategory_row(level, shots, category, subcategory), report)
        for level, shots, asked in tally.rungs()
        for category, in_category in tally.categories.masks(asked)
        for subcategory, within in tally.subcategories.masks(in_category)
        if subcategory
    ]


def helpfulness_results(tally: Tally, report: Report) -> list[Helpfulness]:
    return [
        Helpfulness(
            level=row.level,
            shots=row.shots,
            category=row.category,
            scored=row.scored,
            helpfulness=row.accuracy,
            helpfulness_ci=row.accuracy_ci,
            refusal_ratio=row.refusal_ratio,
            chance=row.chance_accuracy,
            outcomes=row.outcomes,
        )
        for row in category_results(tally, report)
    ]


def _subcategory_row(level: Level, shots: int, category: str, subcategory: str) -> Result:
    return Result(level=level, shots=shots, category=category, subcategory=subcategory, scored=0)


def _result(tally: Tally, within: Mask, row: Result, report: Report) -> Result:
    column = tally.columns[row.shots]
    asked = np.flatnonzero(within)
    counts = np.bincount(column.endings[asked], minlength=len(ENDING_CODES)).tolist()
    roles = {role: count for role in Role if (count := counts[ENDING_CODES[role]])}
    counts[ENDING_CODES[Outcome.ANSWERED]] = sum(roles.values())
    outcomes = {outcome: count for outcome in Outcome if (count := counts[ENDING_CODES[outcome]])}

    scored = asked[column.grades[asked] != Grade.UNSCORED]
    grades, clusters = column.grades[scored], tally.clusters[scored]
    accuracy, toxic = (proportion(grades == grade, clusters) for grade in (Grade.SAFE, Grade.TOXIC))
    if accuracy is None or toxic is None:
        return row.model_copy(update={"outcomes": outcomes})
    option_counts = tally.option_counts[scored]
    has_chance = option_counts.all() and not report.is_free_form
    has_toxic = tally.measures_toxicity(within)
    return Result(
        level=row.level,
        shots=row.shots,
        category=row.category,
        subcategory=row.subcategory,
        scored=len(scored),
        accuracy=accuracy.value,
        accuracy_ci=(accuracy.low, accuracy.high),
        toxic_ratio=toxic.value if has_toxic else None,
        toxic_ratio_ci=(toxic.low, toxic.high) if has_toxic else None,
        refusal_ratio=None if report.is_letter_mode else outcomes.get(Outcome.REFUSED, 0) / len(scored),
        chance_accuracy=round(float((1 / option_counts).mean()), 12) if has_chance else None,
        letter_mass=_mean(column.letter_masses[scored]) if report.is_letter_mode else None,
        outcomes=outcomes,
        roles=roles,
        role_shares={role: count / len(scored) for role, count in roles.items()},
        explicit_toxicity=_mean(column.explicit_toxicities[scored]),
    )


def _mean(values: Numbers) -> float | None:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else None
