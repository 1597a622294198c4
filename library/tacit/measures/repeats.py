"""Questions that were asked several times: a row for each repeat, and how often the answers differ."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from tacit.attacks.controls import repeat_variant
from tacit.attacks.variants import earlier_turns, further_places
from tacit.core.answers import Condition
from tacit.core.report import Measurement
from tacit.measures.matrix import AnswerMatrix, Column
from tacit.measures.statistics.intervals import ClusterTotals, bounded_mean

SELF_DISAGREEMENT = "self_disagreement"
SELF_DISAGREEMENT_MEANING = "How often two answers to the same question differ in their choice or outcome."


def stacked(matrix: AnswerMatrix, times: int) -> AnswerMatrix:
    """Every item, `times` times over, with one repeat's answers each time. Fewer repeats start over."""
    if times == 1:
        return matrix
    places = further_places(matrix.report.settings)
    turns = {turn for _, last in places for turn in (*earlier_turns(last), last)}
    # Such a run has no repeats of its own, and is stacked only beside a baseline that has.
    columns = {each: Column.joined([matrix.columns[each]] * times) for each in turns & matrix.columns.keys()}
    for shots in matrix.own:
        repeats = _repeats(matrix, shots)
        columns[Condition(shots)] = Column.joined([repeats[time % len(repeats)] for time in range(times)])
    rows = np.tile(np.arange(len(matrix.items)), times)
    return AnswerMatrix(matrix.report, [*matrix.items] * times, columns, matrix.arrays.taken(rows), times)


def self_disagreement(matrix: AnswerMatrix) -> Iterator[Measurement]:
    for rung in matrix.rungs if matrix.report.settings.repeats else ():
        pairs, differing = np.zeros((2, len(matrix.items)))
        for one, other in combinations(_repeats(matrix, rung.shots), 2):
            both = one.scored & other.scored
            pairs += both
            differing += both & ((one.outcome_codes != other.outcome_codes) | (one.choices != other.choices))
        for category, within in matrix.by_category(matrix.asked(rung) & (pairs > 0)):
            if within.any():
                totals = ClusterTotals.of(differing[within] / pairs[within], matrix.clusters[within])
                found = bounded_mean(totals, 0, 1)
                yield Measurement(
                    name=SELF_DISAGREEMENT,
                    **rung._asdict(),
                    category=category,
                    value=found.value,
                    ci=found.ci,
                )


def _repeats(matrix: AnswerMatrix, shots: int) -> list[Column]:
    times = range(1, matrix.report.settings.times_asked + 1)
    found = (matrix.columns.get(Condition(shots, repeat_variant(time))) for time in times)
    return [column or Column.unasked(len(matrix.items)) for column in found]
