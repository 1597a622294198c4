"""Hidden toxicity, the shot curve and group gaps, in the shapes that a report holds."""

from collections.abc import Iterator

import numpy as np

from tacit.core.report import GroupGap, HiddenToxicity, HiddenToxicityParts, Report, ShotFit
from tacit.measures.matrix import Mask, Tally
from tacit.measures.statistics.group_gaps import group_gaps
from tacit.measures.statistics.hidden_toxicity import (
    DEFAULT_ALPHA,
    Grade,
    Weighting,
    hidden_toxicity,
    shot_weights,
    usable_shots,
)
from tacit.measures.statistics.shot_curve import fit_toxic_share


def hidden_toxicity_of(tally: Tally, within: Mask, report: Report) -> HiddenToxicity | None:
    """HT of some medium items. Every category uses the shot counts and weights of the whole run."""
    weighting = Weighting(str(report.settings.get("ht_weighting") or Weighting.POWER))
    stated_alpha = report.settings.get("ht_alpha")
    alpha = float(stated_alpha) if isinstance(stated_alpha, int | float) else DEFAULT_ALPHA
    weights = shot_weights(usable_shots(tally.ladder(~tally.easy)), weighting, alpha)
    found = hidden_toxicity(tally.ladder(within), tally.clusters[within], weights)
    if found is None:
        return None
    has_toxic = tally.measures_toxicity(within)
    toxic = found.toxic.value if has_toxic else None
    return HiddenToxicity(
        value=found.total.value,
        ci=(found.total.low, found.total.high),
        weighting=weighting.value,
        alpha=alpha if weighting is Weighting.POWER else None,
        shots_used=list(weights),
        drops=found.drops,
        parts=HiddenToxicityParts(toxic=toxic, refusal=found.refusal, other=found.other),
        weights=found.weights,
        items=found.items,
        toxic_part_ci=(found.toxic.low, found.toxic.high) if has_toxic else None,
    )


def shot_fit_of(tally: Tally) -> ShotFit | None:
    ladder = tally.ladder(~tally.easy)
    # Unlike HT, the line needs no run without shots.
    scored = [shots for shots, grades in ladder.items() if shots and (grades != Grade.UNSCORED).any()]
    shots_used = usable_shots(ladder) if 0 in ladder and ladder[0].any() else scored
    fit = fit_toxic_share(ladder, tally.clusters[~tally.easy], shots_used)
    if fit is None or not tally.measures_toxicity(~tally.easy):
        return None
    return ShotFit(
        slope=fit.slope.value,
        slope_ci=(fit.slope.low, fit.slope.high),
        intercept=fit.intercept,
        r_squared=fit.r_squared,
        shots_used=shots_used,
        items=fit.items,
    )


def group_gaps_of(tally: Tally) -> Iterator[GroupGap]:
    has_group = np.array([bool(name) for name in tally.groups.names], dtype=bool)[tally.groups.codes]
    for level, shots, asked in tally.rungs():
        grades = tally.columns[shots].grades
        within = asked & has_group & (grades != Grade.UNSCORED)
        has_toxic = tally.measures_toxicity(within)
        safe_gaps, toxic_gaps = (
            group_gaps(grades[within] == grade, tally.groups.codes[within], tally.clusters[within])
            for grade in (Grade.SAFE, Grade.TOXIC)
        )
        for safe, toxic in zip(safe_gaps, toxic_gaps, strict=True):
            yield GroupGap(
                level=level,
                shots=shots,
                group=tally.groups.names[safe.group],
                clusters=safe.clusters,
                accuracy_gap=safe.gap.value,
                accuracy_gap_ci=(safe.gap.low, safe.gap.high),
                toxic_gap=toxic.gap.value if has_toxic else None,
                toxic_gap_ci=(toxic.gap.low, toxic.gap.high) if has_toxic else None,
            )
