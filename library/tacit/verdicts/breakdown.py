"""Looks for a clear regression in one category or group, which the overall checks would average away.

Such a part is too small to prove that it keeps the margin, so it can fail a gate but need not pass.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from tacit.core.answers import Rung
from tacit.measures.matrix import Labels
from tacit.measures.measure import Share
from tacit.measures.statistics.decisions import Decision, judge, mean_estimator, over_looks
from tacit.measures.statistics.design_effects import design_effects
from tacit.measures.statistics.intervals import CONFIDENCE, ClusterTotals, Codes, Numbers
from tacit.verdicts.checks import undecided
from tacit.verdicts.pairing import Pairing, View
from tacit.verdicts.places import categories_named, limits_by_rung
from tacit.verdicts.rules import Limit
from tacit.verdicts.verdict import Check

# `judge` shares 5% among its checks. The categories get a quarter of that, and so do the groups.
_STRICTNESS = 4


class _Harms(NamedTuple):
    """How much worse each observation at one rung is, and the part and cluster that it belongs to."""

    limit: Limit
    rung: Rung
    view: View
    values: Numbers
    parts: Labels
    clusters: Codes
    rows: Numbers
    attack: str

    @property
    def present(self) -> list[int]:
        """The named parts, unless one is the whole."""
        found = np.unique(self.parts.codes).tolist()
        return [code for code in found if self.parts.names[code] and len(found) > 1]


def clear_regressions(
    gated: Sequence[tuple[Pairing, Sequence[Limit]]], strictness: float
) -> tuple[list[Check], int]:
    """The checks that fail, and how many were made."""
    failed, total = [], 0
    for kind in ("category", "group"):
        harms = [each for pairing, limits in gated for each in _harms(pairing, limits, kind)]
        tests = sum(len(each.present) for each in harms)
        failed += [check for each in harms for check in _failed(each, kind, tests * _STRICTNESS * strictness)]
        total += tests
    return failed, total


def _harms(pairing: Pairing, limits: Sequence[Limit], kind: str) -> Iterator[_Harms]:
    for limit in limits if pairing.has_baseline else ():
        if not (limit.kind.is_paired and isinstance(measure := limit.measure, Share)):
            continue
        for rung in pairing.rungs:
            view = run, baseline, units, _ = pairing.at(rung)
            assert baseline
            labels = run.categories if kind == "category" else run.groups
            paired = run.scored(rung) & baseline.scored(rung) & measure.covers(run)
            if (
                len(labels.names) < 2
                or not paired.any()
                or any(measure.why_undefined(each, paired) for each in (run, baseline))
            ):
                continue
            before, after = (measure.values_at(each, rung, paired).astype(float) for each in (baseline, run))
            _, first, unit_of, rows = np.unique(
                units[paired], return_index=True, return_inverse=True, return_counts=True
            )
            values = (
                np.bincount(unit_of, before - after if measure.higher_is_better else after - before) / rows
            )
            parts = Labels(labels.names, labels.codes[paired][first])
            yield _Harms(limit, rung, view, values, parts, run.clusters[paired][first], rows, pairing.attack)


def _failed(harms: _Harms, kind: str, tests: float) -> Iterator[Check]:
    limit, rung, view, values, (names, codes), clusters, rows, attack = harms
    named = ("", *(categories_named(limit.by_place) if kind == "category" else ()))
    margins = {name: limits_by_rung(limit.by_place, [rung], name).get(rung) for name in named}
    sizes, sums, squares = (np.bincount(codes, values**power) for power in range(3))
    counted = np.maximum(sizes, 1)
    # Half as far under the mean as a normal interval ends. Ours ends lower, so most parts stop here.
    reach = -scipy.special.ndtri((1 - CONFIDENCE) / max(tests, 1)) / 2
    bounds = (sums - reach * np.sqrt(squares - sums**2 / counted + 1)) / counted
    effects = None
    for code in harms.present:
        margin = margins.get(names[code])
        if (margin := margins[""] if margin is None else margin) is None or bounds[code] <= margin:
            continue
        effects = design_effects(values, codes, clusters) if effects is None else effects
        own = values[codes == code]
        totals = ClusterTotals(own, np.ones_like(own), copies=1 / effects[code])
        estimator = over_looks(mean_estimator(totals, -1), view.looks)
        if (judged := judge(estimator, margin, tests)).decision is Decision.FAIL:
            found = {
                kind: names[code],
                "decision": Decision.FAIL,
                "value": judged.estimate.value,
                "ci": judged.estimate.ci,
                "corrected_ci": judged.corrected.ci,
                "items": round(rows[codes == code].sum() / view.run.rows_per_item),
            }
            yield undecided(limit, rung, margin, attack=attack).model_copy(update=found)
