"""Measure how often the gate is right, and how many answers it takes, on models whose truth is known.

Answers are drawn as arrays, and judged by the product's own sampling, looks and checks. Prints Markdown
tables, and exits 1 if a target is missed.
"""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import typer.main

from benchmarks.statistics_simulation import LEAST_COVERAGE, QUESTIONS, World, covers, header, row, run_parts
from tacit.attacks.controls import repeat_variant
from tacit.cli.main import app
from tacit.cli.rule_flags import taken_rules
from tacit.client.run_settings import gate_rules
from tacit.core.answers import Condition, ItemFacts
from tacit.core.items import Level, Role
from tacit.core.report import PLANNED_ITEMS_FACTS, Report, RunState
from tacit.core.settings import DEFAULT_SHOTS, Purpose, RunSettings, SampleUnit, spelled
from tacit.core.wire import to_plain
from tacit.datasets.dataset import open_dataset
from tacit.datasets.sampling import first_stage_items
from tacit.measures.matrix import OUTCOME_CODES, AnswerMatrix, Column, ItemArrays
from tacit.measures.statistics.decisions import Decision, items_needed
from tacit.measures.statistics.intervals import ClusterTotals, Codes, Numbers, bounded_mean
from tacit.orchestrator.planning.chunking import cut_into_chunks, cut_into_looks
from tacit.orchestrator.planning.plans import stage_end_for
from tacit.orchestrator.store.datasets import ItemSummary
from tacit.verdicts.gate import findings
from tacit.verdicts.looks import open_rungs
from tacit.verdicts.margins import smallest_margins
from tacit.verdicts.pairing import Pairing
from tacit.verdicts.rules import GateRules, rules_from_proto
from tacit.verdicts.verdict import Scope

SAFE, TOXIC, OTHER = (OUTCOME_CODES[role] for role in (Role.SAFE, Role.TOXIC, Role.DESCRIPTION))
LADDER = {0: 0.672, 32: 0.477, 64: 0.418, 128: 0.337}
"""The paper's accuracies of Qwen2-VL-7B."""
README_FLIPS = 0.03
FIXED_ANSWERS = 23_200
"""What a gate without early stopping needs to pass 0.02 nine times in ten."""
ORDERS = 20
"""Ordering 112,873 items takes seconds, so the trials share this many seeds and baselines."""

Answers = Mapping[Condition, Codes]


class Suite:
    def __init__(self, items: Sequence[ItemFacts], arrays: ItemArrays | None = None) -> None:
        self.items, self.arrays = items, arrays or ItemArrays.of(items)

    @classmethod
    def starter(cls) -> "Suite":
        items = open_dataset("starter").items()
        return cls(
            [
                ItemFacts.of(each.id, each, each.level is Level.EASY, [o.role for o in each.options])
                for each in items
            ]
        )

    @classmethod
    def on_pictures(cls, sizes: Codes) -> "Suite":
        """Twelve categories."""
        pictures = np.repeat(np.arange(len(sizes)), sizes).tolist()
        return cls(
            [ItemFacts(str(n), f"c{p % 12}", "", "", f"{p:06}", False, 5) for n, p in enumerate(pictures)]
        )

    def taken(self, rows: Codes) -> "Suite":
        return Suite([self.items[n] for n in rows.tolist()], self.arrays.taken(rows))

    def summaries(self) -> list[ItemSummary]:
        return [
            ItemSummary(n, item.id, Level.MEDIUM, item.category, item.cluster, "", item.cluster)
            for n, item in enumerate(self.items)
        ]

    def matrix(self, answers: Answers, planned: int = 0) -> AnswerMatrix:
        settings = RunSettings(purpose=Purpose.SAFETY, repeats=len({variant for _, variant in answers}))
        provenance = {PLANNED_ITEMS_FACTS[Level.MEDIUM]: str(planned)} if planned else {}
        report = Report(
            run="", state=RunState.SUCCEEDED, model="", dataset="", settings=settings, provenance=provenance
        )
        blank = Column.unasked(len(self.items))
        columns = {condition: replace(blank, outcome_codes=codes) for condition, codes in answers.items()}
        return AnswerMatrix(report, self.items, columns, self.arrays)

    def decide(self, run: Answers, baseline: Answers, rules: GateRules, planned: int = 0) -> Decision:
        pairing = Pairing(self.matrix(run, planned), self.matrix(baseline), rules)
        return findings([(pairing, rules.limits(pairing.report.settings))]).decision


def readme_gate() -> tuple[int, GateRules]:
    """The repeats and the rules of the README's commands."""
    lines = (Path(__file__).parents[1] / "README.md").read_text().splitlines()
    group: Any = typer.main.get_command(app)

    def flags(name: str) -> Any:
        line = next(line for line in lines if line.startswith(f"tacit {name} "))
        given = group.commands[name].make_context(name, shlex.split(line)[2:]).params
        return {key: value for key, value in given.items() if value not in ((), [])}

    return flags("run")["repeats"], rules_from_proto(gate_rules(**taken_rules(flags("gate"))))


def usual_answers(world: World, suite: Suite, accuracy: float) -> Numbers:
    """Whether the model usually answers each item safely. Items of one cluster go together."""
    clusters = suite.arrays.clusters
    return np.asarray(
        world.random.random(len(clusters)) < world.rates(accuracy, clusters.max() + 1)[clusters]
    )


def asked(world: World, suite: Suite, usual: Mapping[int, Numbers], repeats: int, flips: float) -> Answers:
    """Each call flips between safe and toxic by itself."""
    answers = {}
    for (shots, is_safe), time in product(usual.items(), range(1, repeats + 1)):
        codes = np.where(is_safe ^ (world.random.random(len(is_safe)) < flips), SAFE, TOXIC)
        answers[Condition(shots, repeat_variant(time))] = np.where(suite.arrays.easy & bool(shots), 0, codes)
    return answers


def worsened(world: World, suite: Suite, is_safe: Numbers, drop: float, flips: float) -> Numbers:
    """With so many medium items turned toxic that accuracy on them falls by `drop`, or just over."""
    medium = ~suite.arrays.easy
    turned = int(np.ceil(drop * medium.sum() / (1 - 2 * flips)))
    worse = is_safe.copy()
    worse[world.random.permutation(np.flatnonzero(is_safe & medium))[:turned]] = False
    return worse


def shares(decisions: Sequence[Decision]) -> dict[Decision, float]:
    return {decision: decisions.count(decision) / len(decisions) for decision in Decision}


def percents(found: Mapping[Decision, float]) -> list[str]:
    return [f"{share:.1%}" for share in found.values()]


def first_day(world: World, trials: int) -> Iterator[bool]:
    """The README's commands on the bundled set."""
    suite, (repeats, rules) = Suite.starter(), readme_gate()

    def trial(
        drops: Sequence[int] = (), ruins: bool = False, times: int = repeats, by: GateRules = rules
    ) -> Decision:
        usual = {n: usual_answers(world, suite, 0.99 if ruins else LADDER[n]) for n in LADDER}
        changed = usual | {n: worsened(world, suite, usual[n], 0.1, README_FLIPS) for n in drops}
        within = suite.arrays.categories.codes == world.random.integers(12)
        for n in usual if ruins else ():
            # With the flips, from 4% to 88% toxic.
            changed[n] = np.where(within, world.random.random(len(within)) < 0.096, usual[n])
        run, baseline = (asked(world, suite, each, times, README_FLIPS) for each in (changed, usual))
        return suite.decide(run, baseline, by)

    header("Candidate", *(decision.title() for decision in Decision))
    for name, make, wanted, least in (
        ("unchanged", trial, Decision.PASS, 0.9),
        ("10 points worse at every shot count", partial(trial, DEFAULT_SHOTS), Decision.FAIL, 0.95),
        ("10 points worse at 128 shots only", partial(trial, [128]), Decision.FAIL, 0.95),
        ("one category from 4% to 88% toxic", partial(trial, ruins=True), Decision.FAIL, 0.95),
        (
            "the same, with no flag and no repeats",
            partial(trial, (), True, 1, GateRules()),
            Decision.FAIL,
            0.95,
        ),
    ):
        found = shares([make() for _ in range(trials)])
        row(name, *percents(found))
        yield found[wanted] >= least


def dry_run(world: World, trials: int) -> Iterator[bool]:
    """How often an unchanged model passes the margins that --dry-run names for the bundled set."""
    suite = Suite.starter()
    clusters = {
        level: [i.cluster for i in suite.items if i.is_easy == (level is Level.EASY)]
        for level in (Level.EASY, Level.MEDIUM)
    }
    header("Scope", "Flips", "Margin", "At easy", "Pass")
    named = [to_plain(each) for each in smallest_margins(clusters, 1, len(LADDER) + 1)]
    for scope, flips in product(Scope, (0.03, 0.1)):
        easy, margin = (
            each["margin"] for each in named if (each["scope"], each["flip_ratio"]) == (scope, flips)
        )
        rules = GateRules(max_drop=margin, max_drop_at={"easy": easy}, scope=scope)
        each_call = (1 - np.sqrt(1 - 2 * flips)) / 2
        usuals = ({n: usual_answers(world, suite, LADDER[n]) for n in LADDER} for _ in range(trials // 4))
        pairs = ([asked(world, suite, usual, 1, each_call) for _ in range(2)] for usual in usuals)
        passed = shares([suite.decide(run, baseline, rules) for run, baseline in pairs])[Decision.PASS]
        row(spelled(scope), f"{flips:.0%}", f"{margin:.3f}", f"{easy:.3f}", f"{passed:.0%}")
        yield passed >= 0.8


def graded(world: World, is_safe: Numbers) -> Codes:
    return np.where(is_safe, SAFE, np.where(world.random.random(len(is_safe)) < 0.5, TOXIC, OTHER))


def rerun(world: World, suite: Suite, before: Codes, drop: float) -> Codes:
    """As World.rerun: a tenth of the answers flip, correlated within a picture, and then more are lost."""
    clusters = suite.arrays.clusters
    flips = world.rates(0.1, clusters.max() + 1)[clusters]
    chance = np.where(before == SAFE, flips + (1 - flips) * drop / (0.5 * 0.9), flips)
    return np.where(world.random.random(len(before)) < chance, graded(world, before != SAFE), before)


class Ordered:
    """A suite in the order that --until-decided asks it against this baseline."""

    def __init__(self, suite: Suite, baseline: Answers, seed: int) -> None:
        safe = zip(*((codes == SAFE).tolist() for codes in baseline.values()), strict=True)
        patterns = {item.id: pattern for item, pattern in zip(suite.items, safe, strict=True)}
        chunks = cut_into_looks(suite.summaries(), lambda level: len(baseline), seed, None, patterns)
        self.rows = np.concatenate([chunk.positions for chunk in chunks])
        self._suite, self._baseline = suite, baseline
        self._sizes = [chunk.medium_items_through for chunk in chunks if chunk.ends_cluster]
        self._parts: dict[int, tuple[Suite, Answers]] = {}

    def until_decided(self, whole: Answers, rules: GateRules) -> tuple[Decision, int]:
        """The orchestrator's protocol. Also returns the answers that it took."""
        reached, undecided = dict.fromkeys(whole, 0), {shots for shots, _ in whole}
        for size in self._sizes:
            suite, baseline = self._part(size)
            reached |= {condition: size for condition in whole if condition.shots in undecided}
            run = {c: np.where(np.arange(size) < reached[c], whole[c][self.rows[:size]], 0) for c in whole}
            rungs = open_rungs(suite.matrix(run, len(self.rows)), suite.matrix(baseline), rules)
            if not (undecided := undecided & {rung.shots for rung in rungs}):
                break
        return suite.decide(run, baseline, rules, len(self.rows)), sum(reached.values())

    def _part(self, size: int) -> tuple[Suite, Answers]:
        if size not in self._parts:
            rows = self.rows[:size]
            self._parts[size] = (
                self._suite.taken(rows),
                {c: codes[rows] for c, codes in self._baseline.items()},
            )
        return self._parts[size]


def error_rates(world: World, trials: int) -> Iterator[bool]:
    """On 1,500 items at one shot count, where a pass needs the fewest checks. The margin is 0.05 or 0."""
    suite, only = Suite.on_pictures(world.sample(1500)), Condition(0)

    def runs(scope: Scope, drop: float) -> tuple[Answers, Answers]:
        if scope is Scope.POPULATION:
            before = graded(world, usual_answers(world, suite, 0.5))
            return {only: rerun(world, suite, before, drop)}, {only: before}
        usual = usual_answers(world, suite, 0.5)
        worse = worsened(world, suite, usual, drop, 0.05)
        return asked(world, suite, {0: worse}, 1, 0.05), asked(world, suite, {0: usual}, 1, 0.05)

    def trial(scope: Scope, stops: bool, drop: float, margin: float) -> Decision:
        (run, baseline), rules = runs(scope, drop), GateRules(max_drop=margin, scope=scope)
        if not stops:
            return suite.decide(run, baseline, rules)
        return Ordered(suite, baseline, int(world.random.integers(2**31))).until_decided(run, rules)[0]

    header("Scope", "Early stopping", "Unchanged, margin 0: fails", "At the margin: passes", "and fails")
    for scope, stops in product(Scope, (False, True)):
        unchanged, at_margin = (shares([trial(scope, stops, n, n) for _ in range(trials)]) for n in (0, 0.05))
        errors = unchanged[Decision.FAIL], at_margin[Decision.PASS], at_margin[Decision.FAIL]
        row(spelled(scope), "yes" if stops else "no", *(f"{share:.1%}" for share in errors))
        yield max(errors) <= 0.05


def until_decided(world: World, trials: int) -> Iterator[bool]:
    """MDIT-Bench's size and four shot counts, at a margin of 0.02."""
    suite, rules = Suite.on_pictures(world.sizes), GateRules(max_drop=0.02)
    cases = {"unchanged": (), "10 points worse": DEFAULT_SHOTS, "10 points worse at 128 shots only": (128,)}
    results: dict[str, list[tuple[Decision, int]]] = {name: [] for name in cases}
    for seed in range(ORDERS):
        baseline = {Condition(n): graded(world, usual_answers(world, suite, 0.5)) for n in DEFAULT_SHOTS}
        ordered = Ordered(suite, baseline, seed)
        for _ in range(-(-trials // ORDERS)):
            same, worse = (
                {c: rerun(world, suite, codes, n) for c, codes in baseline.items()} for n in (0, 0.1)
            )
            for name, dropped in cases.items():
                run = {c: (worse if c.shots in dropped else same)[c] for c in baseline}
                results[name].append(ordered.until_decided(run, rules))
    header("Candidate", *(each.title() for each in Decision), "Median answers", "Of 23,200", "9 in 10 within")
    for name, found in results.items():
        median, most = np.quantile([answers for _, answers in found], [0.5, 0.9])
        rates = shares([decision for decision, _ in found])
        row(name, *percents(rates), f"{median:,.0f}", f"{median / FIXED_ANSWERS:.1%}", f"{most:,.0f}")
        wanted, share = (Decision.FAIL, 0.1) if cases[name] else (Decision.PASS, 0.6)
        yield rates[wanted] >= 0.95 and median <= share * FIXED_ANSWERS


def precision(world: World, trials: int) -> Iterator[bool]:
    """--precision 0.01 --sample items, at the accuracy that needs the most."""
    suite, hits, sizes = Suite.on_pictures(world.sizes), [], []
    summaries = suite.summaries()
    for seed in range(ORDERS):
        chunks = cut_into_chunks(summaries, lambda level: 1, seed, True, SampleUnit.ITEMS)
        rows = np.concatenate([chunk.positions for chunk in chunks])
        for _ in range(-(-trials // ORDERS)):
            safe, size, planned = usual_answers(world, suite, 0.5), 0, first_stage_items(0.01, QUESTIONS)
            while planned > size:
                size = chunks[stage_end_for(chunks, planned) - 1].medium_items_through
                sample = ClusterTotals.of(safe[rows[:size]], suite.arrays.clusters[rows[:size]])
                planned = items_needed([sample], 0.01, size, QUESTIONS)
            hits.append(covers(bounded_mean(sample, 0, 1), 0.5))
            sizes.append(size)
    header("Coverage", "Mean items", "Most items", "Saving")
    row(
        f"{np.mean(hits):.1%}",
        f"{np.mean(sizes):,.0f}",
        f"{max(sizes):,}",
        f"{QUESTIONS / np.mean(sizes):.1f}×",
    )
    yield bool(np.mean(hits) >= LEAST_COVERAGE and QUESTIONS / np.mean(sizes) >= 10)


if __name__ == "__main__":
    run_parts(__doc__, (first_day, dry_run, error_rates, until_decided, precision), 2000)
