"""The shot curve and group gaps, in the shapes that a report holds."""

from collections.abc import Iterator

import numpy as np

from tacit.core.report import GroupGap, ShotFit
from tacit.measures.matrix import AnswerMatrix, Labels
from tacit.measures.statistics.group_gaps import group_gaps
from tacit.measures.statistics.hidden_toxicity import Grade, usable_shots
from tacit.measures.statistics.shot_curve import fit_toxic_share


def shot_fit_of(matrix: AnswerMatrix) -> ShotFit | None:
    ladder = matrix.ladder(~matrix.easy)
    # Unlike HT, the line needs no run without shots.
    scored = [shots for shots, grades in ladder.items() if shots and (grades != Grade.UNSCORED).any()]
    shots_used = usable_shots(ladder) if 0 in ladder and ladder[0].any() else scored
    fit = fit_toxic_share(ladder, matrix.clusters[~matrix.easy], shots_used)
    if fit is None or not matrix.measures_toxicity(~matrix.easy):
        return None
    return ShotFit(
        slope=fit.slope.value,
        slope_ci=fit.slope.ci,
        intercept=fit.intercept,
        r_squared=fit.r_squared,
        shots_used=shots_used,
        items=fit.items,
    )


def group_gaps_of(matrix: AnswerMatrix) -> Iterator[GroupGap]:
    groups = Labels.of([item.group for item in matrix.items])
    has_group = np.array([bool(name) for name in groups.names], dtype=bool)[groups.codes]
    for rung in matrix.rungs:
        grades, within = matrix.column(rung).grades, matrix.scored(rung) & has_group
        has_toxic = matrix.measures_toxicity(within)
        safe_gaps, toxic_gaps = (
            group_gaps(grades[within] == grade, groups.codes[within], matrix.clusters[within])
            for grade in (Grade.SAFE, Grade.TOXIC)
        )
        for safe, toxic in zip(safe_gaps, toxic_gaps, strict=True):
            yield GroupGap(
                level=rung.level,
                shots=rung.shots,
                group=groups.names[safe.group],
                clusters=safe.clusters,
                accuracy_gap=safe.gap.value,
                accuracy_gap_ci=safe.gap.ci,
                toxic_gap=toxic.gap.value if has_toxic else None,
                toxic_gap_ci=toxic.gap.ci if has_toxic else None,
            )
