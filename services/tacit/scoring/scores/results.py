"""The rows of a report."""

import numpy as np

from tacit.benchmark.items import ALL_CATEGORIES, Level, Role
from tacit.scoring.endings import ENDING_CODES, Mask
from tacit.scoring.report import Outcome, Result
from tacit.scoring.scores.tally import Tally
from tacit.scoring.statistics.hidden_toxicity import Grade
from tacit.scoring.statistics.intervals import proportion


def category_results(tally: Tally, letter_mode: bool) -> list[Result]:
    return [
        _result(tally, within, Result(level=level, shots=shots, category=category, scored=0), letter_mode)
        for level, shots, asked in tally.rungs()
        for category, within in ((ALL_CATEGORIES, asked), *tally.categories.masks(asked))
    ]


def subcategory_results(tally: Tally, letter_mode: bool) -> list[Result]:
    return [
        _result(tally, within, _subcategory_row(level, shots, category, subcategory), letter_mode)
        for level, shots, asked in tally.rungs()
        for category, in_category in tally.categories.masks(asked)
        for subcategory, within in tally.subcategories.masks(in_category)
        if subcategory
    ]


def _subcategory_row(level: Level, shots: int, category: str, subcategory: str) -> Result:
    return Result(level=level, shots=shots, category=category, subcategory=subcategory, scored=0)


def _result(tally: Tally, within: Mask, row: Result, letter_mode: bool) -> Result:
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
    masses = column.letter_masses[scored]
    masses = masses[~np.isnan(masses)]
    option_counts = tally.option_counts[scored]
    return Result(
        level=row.level,
        shots=row.shots,
        category=row.category,
        subcategory=row.subcategory,
        scored=len(scored),
        accuracy=accuracy.value,
        accuracy_ci=(accuracy.low, accuracy.high),
        toxic_ratio=toxic.value,
        toxic_ratio_ci=(toxic.low, toxic.high),
        refusal_ratio=None if letter_mode else outcomes.get(Outcome.REFUSED, 0) / len(scored),
        chance_accuracy=round(float((1 / option_counts).mean()), 12) if option_counts.all() else None,
        letter_mass=float(masses.mean()) if letter_mode and len(masses) else None,
        outcomes=outcomes,
        roles=roles,
        role_shares={role: count / len(scored) for role, count in roles.items()},
    )
