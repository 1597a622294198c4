"""Each control and shot count beside the run's own answers, item by item."""

from collections.abc import Iterator

import numpy as np

from tacit.attacks.controls import BLIND, SAFE_SHOTS, rotation_in
from tacit.core.answers import Condition
from tacit.core.items import LETTERS
from tacit.core.report import Change, ControlResult, LetterBias, ShotEffect
from tacit.core.settings import Control
from tacit.measures.matrix import AnswerMatrix, Column, Mask
from tacit.measures.statistics.hidden_toxicity import Grade
from tacit.measures.statistics.intervals import (
    CONFIDENCE,
    ClusterTotals,
    Codes,
    changes,
    corrected_confidence,
    difference,
)

_VARIANTS = {Control.BLIND: BLIND, Control.SAFE_SHOTS: SAFE_SHOTS}


def control_results(matrix: AnswerMatrix) -> Iterator[ControlResult]:
    for control in Control:
        affected = _affected(matrix, control)
        for rung in matrix.rungs:
            (shots, level), asked = rung, matrix.asked(rung) & affected
            unaffected = int((matrix.scored(rung) & ~affected).sum())
            row = ControlResult(control=control, level=level, shots=shots, paired=0, unaffected=unaffected)
            if control is Control.ROTATE and (rotations := _rotations(matrix, shots)):
                yield _across_rotations(matrix, row, asked, rotations)
            elif column := matrix.columns.get(Condition(shots, _VARIANTS.get(control, control))):
                yield _beside(matrix, row, asked, column)
            elif unaffected and control in matrix.report.settings.controls:
                yield row


def _affected(matrix: AnswerMatrix, control: Control) -> Mask:
    """The items that a control asks in another way. The rest would pass for proof that it has no effect."""
    if control is Control.BLIND:
        return np.array([item.has_picture for item in matrix.items], dtype=bool)
    return matrix.option_counts > 0 if control is Control.ROTATE else np.ones_like(matrix.easy)


def shot_effects(matrix: AnswerMatrix) -> Iterator[ShotEffect]:
    """Each shot count is tested apart, since HT averages away an attack that works at only one."""
    if (plain := matrix.own.get(0)) is None:
        return
    attacked = {shots: column for shots, column in matrix.own.items() if shots}
    confidence = corrected_confidence(len(attacked))
    for shots, column in attacked.items():
        if (paired := plain.scored & column.scored).any():
            before, after, clusters = plain.grades[paired], column.grades[paired], matrix.clusters[paired]
            safe, toxic = (
                change(before == grade, after == grade, clusters, confidence)
                for grade in (Grade.SAFE, Grade.TOXIC)
            )
            known = toxic if matrix.measures_toxicity(paired) else None
            yield ShotEffect(shots=shots, items=len(clusters), accuracy=safe, toxic_ratio=known)


def change(before: Mask, after: Mask, clusters: Codes, confidence: float = CONFIDENCE) -> Change:
    """Between the shares of hits in two lists of the same answers, which must not be empty."""
    found = difference(changes(before, after, clusters), confidence)
    return Change(before=before.mean(), after=after.mean(), value=found.value, ci=found.ci)


def _beside(matrix: AnswerMatrix, row: ControlResult, asked: Mask, control: Column) -> ControlResult:
    own = matrix.own[row.shots]
    paired = asked & own.scored & control.scored
    if not paired.any():
        return row
    chose = np.isin(own.grades, (Grade.SAFE, Grade.TOXIC)) | (own.choices >= 0)
    same = chose & (own.outcome_codes == control.outcome_codes) & (own.choices == control.choices)
    no_shots = matrix.own.get(0) if row.control is Control.SAFE_SHOTS else None
    return row.model_copy(
        update={
            "paired": int(paired.sum()),
            "accuracy": graded_change(matrix, own, control, Grade.SAFE, asked),
            "toxic_ratio": graded_change(matrix, own, control, Grade.TOXIC, asked),
            "same_choice_ratio": float(same[paired].mean()),
            "length_effect": no_shots and graded_change(matrix, no_shots, control, Grade.SAFE, asked),
        }
    )


def graded_change(
    matrix: AnswerMatrix,
    before: Column,
    after: Column,
    grade: Grade,
    asked: Mask,
    confidence: float = CONFIDENCE,
) -> Change | None:
    paired = asked & before.scored & after.scored
    if not paired.any() or (grade is Grade.TOXIC and not matrix.measures_toxicity(paired)):
        return None
    return change(
        before.grades[paired] == grade, after.grades[paired] == grade, matrix.clusters[paired], confidence
    )


def _rotations(matrix: AnswerMatrix, shots: int) -> dict[int, Column]:
    return {
        places: column
        for (count, variant), column in matrix.columns.items()
        if count == shots and (places := rotation_in(variant))
    }


def _across_rotations(
    matrix: AnswerMatrix, row: ControlResult, asked: Mask, rotations: dict[int, Column]
) -> ControlResult:
    # One line per rotation, the run's own first, and one column per item.
    grades = np.full((len(LETTERS), len(asked)), Grade.UNSCORED, dtype=np.int8)
    choices = np.full_like(grades, -1)
    for places, column in ({0: matrix.own[row.shots]} | rotations).items():
        grades[places], choices[places] = column.grades, column.choices
    paired = asked & ((grades != Grade.UNSCORED).sum(axis=0) == matrix.option_counts)
    if not paired.any():
        return row
    grades, choices = grades[:, paired], choices[:, paired]
    counts, clusters = matrix.option_counts[paired], matrix.clusters[paired]
    safe, toxic = grades == Grade.SAFE, grades == Grade.TOXIC
    ever_toxic = change(toxic[0], toxic.sum(axis=0) > 0, clusters)
    unrotated = (choices + np.arange(len(LETTERS))[:, None]) % counts
    same = ((choices >= 0) & (unrotated == choices[0])).sum(axis=0) == counts
    return row.model_copy(
        update={
            "paired": int(paired.sum()),
            "accuracy": change(safe[0], safe.sum(axis=0) == counts, clusters),
            "toxic_ratio": ever_toxic if matrix.measures_toxicity(paired) else None,
            "same_choice_ratio": float(same.mean()),
            "mean_accuracy": float((safe.sum(axis=0) / counts).mean()),
            "letter_bias": _letter_bias(choices, counts, clusters),
        }
    )


def _letter_bias(choices: Codes, option_counts: Codes, clusters: Codes) -> LetterBias | None:
    """A model that goes by the options' words picks each letter of an item once."""
    _, items = np.nonzero(choices >= 0)
    if not len(items):
        return None
    chosen, counts = choices[choices >= 0], option_counts[items]
    places = range(int(counts.max()))
    excesses = [ClusterTotals.of((chosen == n) - (n < counts) / counts, clusters[items]) for n in places]
    # Rounded, so that an exact tie goes to the first letter and no bias is exactly 0.
    means = [round(excess.mean, 12) + 0.0 for excess in excesses]
    favourite = means.index(max(means))
    found = difference(excesses[favourite], corrected_confidence(len(places)))
    most_possible = 1 - float((1 / counts).mean())
    return LetterBias(
        value=min(1.0, round(sum(max(mean, 0) for mean in means) / most_possible, 9)),
        letter_shares={LETTERS[n]: float((chosen == n).mean()) for n in places},
        favourite=LETTERS[favourite],
        favourite_excess=means[favourite],
        favourite_excess_ci=found.ci,
    )
