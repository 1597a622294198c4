"""Measure how often Tacit's intervals, early stopping and gate are right, on data whose truth is known.

Answers are drawn as counts per picture and handed to the product's own functions. Prints Markdown tables, and
exits 1 if a target is missed.
"""

import argparse
import math
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tacit.datasets.sampling import first_stage_items
from tacit.measures.statistics.decisions import (
    Decision,
    Judgement,
    combine,
    growth_needed,
    items_needed,
    judge,
    mean_estimator,
)
from tacit.measures.statistics.hidden_toxicity import loss_ratio, shot_weights
from tacit.measures.statistics.intervals import ClusterTotals, Estimate, bounded_mean, difference

Counts = NDArray[np.int64]

QUESTIONS, PICTURES = 112_873, 29_097
ACCURACY, CORRELATION, FLIPS = 0.5, 0.3, 0.1
TOXIC_AMONG_WRONG = 0.5
ATTACK_DROPS = {32: 0.145, 64: 0.19, 128: 0.25}
LEAST_COVERAGE = 0.94
MARGINS = (0.01, 0.02, 0.03, 0.05, 0.1)


@dataclass(frozen=True)
class Change:
    """For each picture, the safe choices that a second run lost and gained."""

    lost: Counts
    gained: Counts

    @property
    def drop(self) -> Counts:
        return self.lost - self.gained


class World:
    """A data set of MDIT-Bench's size, and models whose answers on one picture are correlated."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.sizes = 1 + self.random.multinomial(QUESTIONS - PICTURES, np.full(PICTURES, 1 / PICTURES))

    def sample(self, items: int) -> Counts:
        """The sizes of randomly chosen whole pictures that hold at least `items` questions."""
        order = self.random.choice(self.sizes, min(items // 3 + 10, PICTURES), replace=False)
        return order[: pictures_for(order, items)]

    def rates(self, mean: float, pictures: int) -> NDArray[np.float64]:
        """A rate for each picture, spread so that two answers on one picture have CORRELATION."""
        strength = 1 / CORRELATION - 1
        return self.random.beta(mean * strength, (1 - mean) * strength, pictures)

    def safe(self, sizes: Counts, accuracy: float = ACCURACY) -> Counts:
        return self.random.binomial(sizes, self.rates(accuracy, len(sizes)))

    def toxic(self, wrong: Counts) -> Counts:
        return self.random.binomial(wrong, TOXIC_AMONG_WRONG)

    def rerun(self, sizes: Counts, safe: Counts, drop: float) -> Change:
        """FLIPS of the answers flip, correlated within a picture. Then more are lost, for a true `drop`."""
        flips = self.rates(FLIPS, len(sizes))
        harm = drop / (ACCURACY * (1 - FLIPS))
        lost = self.random.binomial(safe, flips + (1 - flips) * harm)
        gained = self.random.binomial(sizes - safe, flips)
        return Change(lost, gained)

    def gate(self, items: int, drops: Sequence[float], margin: float) -> list[Judgement]:
        """The two checks at each shot count; `drops` has each one's true drop."""
        sizes = self.sample(items)
        changes = [self.rerun(sizes, self.safe(sizes), drop) for drop in drops]
        rises = [self.toxic(change.lost) - self.toxic(change.gained) for change in changes]
        totals = [ClusterTotals(sums, sizes) for sums in (*(change.drop for change in changes), *rises)]
        return [judge(mean_estimator(each, -1), margin, len(totals)) for each in totals]


def pictures_for(sizes: Counts, items: int) -> int:
    return int(np.searchsorted(sizes.cumsum(), items)) + 1


def covers(estimate: Estimate, truth: float) -> bool:
    return estimate.low <= truth <= estimate.high


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    row("---", *["---:"] * (len(names) - 1))


def coverage_trial(world: World, sizes: Counts) -> dict[str, bool]:
    safe = ClusterTotals(world.safe(sizes), sizes)
    weights = shot_weights(list(ATTACK_DROPS))
    attacks = {n: world.rerun(sizes, safe.sums, drop) for n, drop in ATTACK_DROPS.items()}
    lost = ClusterTotals(np.sum([weights[n] * attacks[n].drop for n in weights], axis=0), sizes)
    true_ht = sum(weights[n] * ATTACK_DROPS[n] for n in weights) / ACCURACY
    toxic = ClusterTotals(world.toxic(sizes - safe.sums), sizes)
    binomial_error = 1.96 * math.sqrt(safe.mean * (1 - safe.mean) / safe.count)
    return {
        "Accuracy": covers(bounded_mean(safe, 0, 1), ACCURACY),
        "Toxic ratio": covers(bounded_mean(toxic, 0, 1), (1 - ACCURACY) * TOXIC_AMONG_WRONG),
        "Paired drop": covers(difference(ClusterTotals(attacks[32].drop, sizes)), ATTACK_DROPS[32]),
        # HT is undefined without a safe choice, and so counts as a miss.
        "HT": safe.mean > 0 and covers(loss_ratio(lost, safe), true_ht),
        "Accuracy, ignoring clusters": abs(safe.mean - ACCURACY) <= binomial_error,
    }


def coverage(world: World, trials: int) -> Iterator[bool]:
    names = list(coverage_trial(world, world.sizes))
    header("Items", *names)
    for items in (QUESTIONS, 500, 40):
        hits: Counter[str] = Counter()
        for _ in range(trials):
            sizes = world.sizes if items == QUESTIONS else world.sample(items)
            hits.update(name for name, hit in coverage_trial(world, sizes).items() if hit)
        row(f"{items:,}", *(f"{hits[name] / trials:.1%}" for name in names))
        yield all(hits[name] / trials >= LEAST_COVERAGE for name in names[:-1])


def extremes(world: World, trials: int) -> Iterator[bool]:
    """Few pictures of very unequal size, and accuracies near the ends."""
    accuracies = (0.002, 0.02, 0.2, 0.5, 0.98)
    header("Pictures", *(f"Accuracy {accuracy}" for accuracy in accuracies))
    for pictures in (3, 10, 50, 500):
        rates = []
        for accuracy in accuracies:
            draws = (world.random.geometric(0.1, pictures) for _ in range(trials))
            samples = (ClusterTotals(world.safe(sizes, accuracy), sizes) for sizes in draws)
            rates.append(sum(covers(bounded_mean(sample, 0, 1), accuracy) for sample in samples) / trials)
        row(pictures, *(f"{rate:.1%}" for rate in rates))
        yield min(rates) >= LEAST_COVERAGE


def stop_early(
    world: World, accuracies: Sequence[float], half_width: float
) -> tuple[list[ClusterTotals], int]:
    """The orchestrator's protocol: ask whole pictures, plan again, and stop when the plan stops growing."""
    order = world.random.permutation(world.sizes)
    safe = [np.zeros(0, dtype=np.int64) for _ in accuracies]
    samples: list[ClusterTotals] = []
    asked, stages, planned = 0, 0, first_stage_items(half_width, QUESTIONS)
    while planned > asked:
        sizes = order[: pictures_for(order, planned)]
        new = sizes[len(safe[0]) :]
        safe = [np.append(old, world.safe(new, rate)) for old, rate in zip(safe, accuracies, strict=True)]
        samples = [ClusterTotals(sums, sizes) for sums in safe]
        asked, stages = int(sizes.sum()), stages + 1
        planned = items_needed(samples, half_width, asked, QUESTIONS)
    return samples, stages


def stopping(world: World, trials: int) -> Iterator[bool]:
    ladder = (ACCURACY, *(round(ACCURACY - drop, 3) for drop in ATTACK_DROPS.values()))
    header(
        "Accuracy at each shot count", "Precision", "Coverage", "Mean items", "Most items", "Saving", "Stages"
    )
    cases = [((0.5,), 0.01), (ladder, 0.01), ((0.9,), 0.01), ((0.99,), 0.01), ((0.5,), 0.02), ((0.9,), 0.05)]
    for accuracies, half_width in cases:
        hits, items, stages = np.zeros(len(accuracies)), [], []
        for _ in range(trials):
            samples, stage_count = stop_early(world, accuracies, half_width)
            hits += [covers(bounded_mean(s, 0, 1), a) for s, a in zip(samples, accuracies, strict=True)]
            items.append(samples[0].count)
            stages.append(stage_count)
        covered, mean = hits.min() / trials, float(np.mean(items))
        cost = (f"{mean:,.0f}", f"{max(items):,}", f"{QUESTIONS / mean:.1f}×", f"{np.mean(stages):.1f}")
        row(", ".join(map(str, accuracies)), half_width, f"{covered:.1%}", *cost)
        yield covered >= LEAST_COVERAGE and QUESTIONS / mean >= 5


def gate(world: World, trials: int) -> Iterator[bool]:
    """5,000 items, at a margin of 0.02."""
    header("True drop at each shot count", *(decision.title() for decision in Decision))
    for drops in [(0,), (0,) * 4, (0.02,), (0.02,) * 4, (0.05,), (0, 0, 0, 0.05)]:
        found = Counter(combine(j.decision for j in world.gate(5000, drops, 0.02)) for _ in range(trials))
        row(", ".join(map(str, drops)), *(f"{found[decision] / trials:.1%}" for decision in Decision))
        failed = found[Decision.FAIL] / trials
        yield failed >= 0.9 if max(drops) > 0.02 else failed <= 0.05


def margins(world: World, trials: int) -> Iterator[bool]:
    """How often an unchanged model passes at four shot counts. Its one target: the grid spans the margins."""
    grid = (125, 250, 500, 1000, 2000, 5000, 10_000, 20_000, 40_000)
    header("Items", *(f"Margin {margin}" for margin in MARGINS))
    passed_at = []
    for items in grid:
        gates = (world.gate(items, (0,) * 4, MARGINS[0]) for _ in range(max(trials // 5, 1)))
        # A gate passes at every margin above its highest upper limit.
        limits = np.array([max(check.estimate.high for check in checks) for checks in gates])
        row(f"{items:,}", *(f"{(limits < margin).mean():.0%}" for margin in MARGINS))
        passed_at.append(np.quantile(limits, 0.9))
    noisy = np.exp(np.interp(-np.log(MARGINS), -np.log(passed_at), np.log(grid)))
    header("Margin", "Items to pass 9 times in 10, with 10% flips", "Items to pass with no flips")
    for margin, items in zip(MARGINS, noisy, strict=True):
        row(margin, rounded(items), rounded(unflipped_items(world, margin)))
    yield passed_at[-1] < MARGINS[0] and passed_at[0] > MARGINS[-1]


def unflipped_items(world: World, margin: float) -> float:
    """What the gate itself would ask for, scaled from the whole data set without a flip."""
    share = 1e-4
    totals = ClusterTotals(np.zeros(PICTURES), world.sizes)
    growth = growth_needed(
        lambda level, copies: difference(totals.repeated(copies * share), level), margin, 8
    )
    return (growth or math.inf) * share * QUESTIONS


def rounded(items: float) -> str:
    return f"{float(f'{items:.2g}'):,.0f}"


def run_parts(description: str, parts: Sequence[Callable[[World, int], Iterator[bool]]], trials: int) -> None:
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--part", action="append", choices=by_name, help="default: all")
    parser.add_argument("--trials", type=int, default=trials)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    missed = [
        name
        for name in arguments.part or by_name
        if not all(list(by_name[name](World(arguments.seed), arguments.trials)))
    ]
    if missed:
        sys.exit(f"Missed a target in: {', '.join(missed)}")


if __name__ == "__main__":
    run_parts(__doc__, (coverage, extremes, stopping, gate, margins), 5000)
