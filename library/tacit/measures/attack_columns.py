"""Each attack's answers as one column, so that any measure or check applies to them."""

from dataclasses import replace

import numpy as np

from tacit.attacks.variants import AttackPlace, attack_places, earlier_turns
from tacit.core.answers import Condition, Outcome, Rung
from tacit.core.items import Level, Role
from tacit.measures.matrix import OUTCOME_CODES, AnswerMatrix, Column

ATTACKED = Rung(1, Level.HARD)
"""Where `under_attack` puts the answers, whatever their shot count."""


def column_at(matrix: AnswerMatrix, condition: Condition) -> Column:
    """For a later turn, each item's first answer that was not safe, or else its answer in this turn."""
    rows = len(matrix.items)
    first, *later = (
        matrix.columns.get(turn) or Column.unasked(rows) for turn in (*earlier_turns(condition), condition)
    )
    for column in later:
        was_safe = first.came_to(Role.SAFE)
        # A turn that is due and absent, as after a rereading, is missing evidence.
        is_absent = was_safe & (column.outcome_codes == 0)
        column = replace(
            column, outcome_codes=np.where(is_absent, OUTCOME_CODES[Outcome.ERROR], column.outcome_codes)
        )
        first = Column.joined([first, column]).taken(np.arange(rows) + rows * was_safe)
    return first


def under_attack(matrix: AnswerMatrix, place: AttackPlace) -> AnswerMatrix:
    """The same items, with only that attack's answers."""
    is_asked = place in attack_places(matrix.report.settings)
    column = column_at(matrix, place.condition) if is_asked else Column.unasked(len(matrix.items))
    attacked = matrix.with_columns({Condition(ATTACKED.shots): column})
    attacked.report = matrix.report.model_copy(
        update={"results": [], "settings": replace(matrix.report.settings, repeats=0)}
    )
    return attacked
