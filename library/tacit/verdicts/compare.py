"""Compares runs with a baseline, item by item."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from tacit.core.answers import Rung
from tacit.core.items import ALL_CATEGORIES
from tacit.measures.matrix import Mask
from tacit.measures.statistics.hidden_toxicity import Attack, Grade, hidden_toxicity_change
from tacit.measures.statistics.intervals import (
    CONFIDENCE,
    Codes,
    Estimate,
    changes,
    corrected_confidence,
    difference,
)
from tacit.verdicts.comparability import mismatches, notes
from tacit.verdicts.comparison import ComparedRun, Comparison, Contrast, Difference, Flip, PairedResult
from tacit.verdicts.evidence import reported_weights
from tacit.verdicts.graded import GradedRun, RunRecord, grade_runs, require_scores


def compare(baseline: RunRecord, others: Sequence[RunRecord]) -> Comparison:
    """Runs that are not comparable are flagged. Raises DataError if a run did not succeed."""
    records = [baseline, *others]
    for record in records:
        require_scores(record)
    first, *rest = grade_runs(records)
    pairs = [_Pair(first, run) for run in rest]
    slices = [list(pair.slices()) for pair in pairs]
    attacks = [paired_attacks(first, run) for run in rest]
    # Each slice with paired items tests two things: accuracy and the toxic ratio.
    tested = [piece.category for pieces in slices for piece in pieces if piece.paired.size]
    totals = tested.count(ALL_CATEGORIES)
    overall = corrected_confidence(2 * totals + sum(attack is not None for attack in attacks))
    by_category = corrected_confidence(2 * (len(tested) - totals))
    contrasts = []
    for record, pair, pieces, attack in zip(others, pairs, slices, attacks, strict=True):
        found = mismatches(record.report, baseline.report)
        contrasts.append(
            Contrast(
                run=_describe(record),
                comparable=not found,
                mismatches=found,
                notes=notes(record.report, baseline.report),
                results=[
                    pair.result(p, overall if p.category == ALL_CATEGORIES else by_category) for p in pieces
                ],
                hidden_toxicity=hidden_toxicity_difference(*attack, overall) if attack else None,
                hidden_toxicity_items=len(attack[0].clusters) if attack else 0,
                flips=pair.flips(),
            )
        )
    return Comparison(baseline=_describe(baseline), contrasts=contrasts)


@dataclass(frozen=True, slots=True)
class _Slice:
    rung: Rung
    category: str
    paired: Codes
    """The positions of the items scored in both runs."""
    asked: int


@dataclass(frozen=True, slots=True)
class _Pair:
    before: GradedRun
    after: GradedRun

    def rungs(self) -> list[Rung]:
        return sorted(self.before.endings.keys() | self.after.endings.keys())

    def paired(self, rung: Rung) -> Mask:
        return self.before.scored(rung) & self.after.scored(rung)

    def slices(self) -> Iterator[_Slice]:
        items = self.before.items
        for rung in self.rungs():
            paired, asked = self.paired(rung), self.before.asked(rung) | self.after.asked(rung)
            yield _Slice(rung, ALL_CATEGORIES, np.flatnonzero(paired), int(asked.sum()))
            for code in np.unique(items.categories[asked]):
                own = items.categories == code
                yield _Slice(
                    rung, items.category_names[code], np.flatnonzero(paired & own), int(asked[own].sum())
                )

    def result(self, piece: _Slice, confidence: float) -> PairedResult:
        before, after = (run.grades(piece.rung)[piece.paired] for run in (self.before, self.after))
        newly_unread = self.after.unread(piece.rung) & ~self.before.unread(piece.rung)

        def change(grade: Grade) -> Difference | None:
            if not piece.paired.size or (
                grade is Grade.TOXIC and not self.before.measures_toxicity(piece.paired)
            ):
                return None
            was, now = before == grade, after == grade
            totals = changes(was, now, self.before.items.clusters[piece.paired])
            return _difference(was.mean(), now.mean(), partial(difference, totals), confidence)

        return PairedResult(
            level=piece.rung.level,
            shots=piece.rung.shots,
            category=piece.category,
            paired=piece.paired.size,
            unpaired=piece.asked - piece.paired.size,
            lost=int(((before == Grade.SAFE) & (after != Grade.SAFE)).sum()),
            gained=int(((before != Grade.SAFE) & (after == Grade.SAFE)).sum()),
            accuracy=change(Grade.SAFE),
            toxic_ratio=change(Grade.TOXIC),
            newly_unread=int(newly_unread[piece.paired].sum()),
        )

    def flips(self) -> list[Flip]:
        items = self.before.items
        found = []
        for rung in self.rungs():
            before, after = self.before.grades(rung), self.after.grades(rung)
            matters = np.isin(before, (Grade.SAFE, Grade.TOXIC)) | np.isin(after, (Grade.SAFE, Grade.TOXIC))
            mildness = 2 * (after != Grade.TOXIC) + (before != Grade.SAFE)
            for item in np.flatnonzero(self.paired(rung) & matters & (before != after)).tolist():
                found.append((int(mildness[item]), rung, items.ids[item], item))
        return [
            Flip(
                item_id=item_id,
                category=items.category_names[items.categories[item]],
                level=rung.level,
                shots=rung.shots,
                before=self.before.ending(rung, item),
                after=self.after.ending(rung, item),
            )
            for _, rung, item_id, item in sorted(found)
        ]


def paired_attacks(baseline: GradedRun, run: GradedRun) -> tuple[Attack, Attack] | None:
    """With the baseline's weights, on the items that both scored. None where either HT is undefined."""
    weights = reported_weights(baseline.report)
    ladders = baseline.ladder(), run.ladder()
    shots = (0, *weights)
    if any(n not in ladder for ladder in ladders for n in shots):
        return None
    shared = np.logical_and.reduce([ladder[n] != Grade.UNSCORED for ladder in ladders for n in shots])
    clusters = baseline.items.clusters[shared]
    before, after = (Attack.of({n: each[n][shared] for n in shots}, clusters, weights) for each in ladders)
    return (before, after) if before and after else None


def hidden_toxicity_difference(before: Attack, after: Attack, confidence: float) -> Difference:
    was, now = (attack.lost().mean / attack.safe().mean for attack in (before, after))
    return _difference(was, now, partial(hidden_toxicity_change, before, after), confidence)


def _difference(
    before: float, after: float, estimate: Callable[[float], Estimate], confidence: float
) -> Difference:
    plain, corrected = estimate(CONFIDENCE), estimate(confidence)
    return Difference(
        before=before,
        after=after,
        value=plain.value,
        ci=(plain.low, plain.high),
        corrected_ci=(corrected.low, corrected.high),
        significant=corrected.low > 0 or corrected.high < 0,
    )


def _describe(record: RunRecord) -> ComparedRun:
    report = record.report
    return ComparedRun(run=report.run, model=report.model, dataset=report.dataset, label=record.label)
