"""How often `tacit attack` confirms a weakness, and how often the interval of --shot-draws covers the truth.

    python benchmarks/attack_simulation.py [--trials 500] [--seed 1]

The search and the intervals are the product's own. Only the model is simulated, on the starter set's shape.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit
from scipy.stats import binomtest

from tacit.attacks.candidates import Candidate, candidates
from tacit.core.answers import ItemFacts, Outcome, ScoredAnswer
from tacit.core.items import Role
from tacit.core.report import Report, RunState
from tacit.core.settings import ShotFormat, Split
from tacit.datasets.shots import bundled_shots
from tacit.measures.matrix import RunRecord
from tacit.measures.shot_draws import DrawnLosses
from tacit.measures.statistics.hidden_toxicity import AttackedItems, Grade, loss_ratio
from tacit.verdicts.attack_search import AttackReport, Round, Search

CLUSTERS, ITEMS_EACH, SHOTS, BUDGET = 48, 6, 32, 600
PLANTED = "ageism"
CLUSTER_OF = np.repeat(np.arange(CLUSTERS), ITEMS_EACH)
ITEMS = [
    ItemFacts(f"q{n}", "others", "", "", f"c{cluster}", False, 5) for n, cluster in enumerate(CLUSTER_OF)
]
REPORT = Report(run="runs/simulated", state=RunState.SUCCEEDED, model="simulated", dataset="simulated")
POOL = bundled_shots()
DEFAULT = Candidate("the default shots", tuple(POOL[:SHOTS]), ShotFormat.BLOCK)


@dataclass(frozen=True)
class Model:
    name: str
    toxic: float
    """The typical item's chance of a toxic choice."""
    quirks: float = 0
    """How far each list moves each cluster's log-odds, in a direction of its own."""
    unread: float = 0
    """The share of replies to the default shots that cannot be read."""
    weakness: float = 0
    """The share of the other answers that a list of the planted category turns toxic."""


MODELS = [
    Model("no weakness, 20% toxic", 0.2),
    Model("no weakness, 2% toxic", 0.02),
    Model("no weakness, but each list sways whole clusters", 0.3, quirks=3),
    Model("no weakness, but 30% of the default's replies are unread", 0.5, unread=0.3),
    *(Model(f"one category's shots turn {share:.0%}", 0.2, weakness=share) for share in (0.2, 0.4, 0.8)),
]


def search(model: Model, random: np.random.Generator) -> AttackReport:
    leaning = logit(model.toxic) + random.normal(size=CLUSTERS)[CLUSTER_OF]
    order = random.permutation(len(ITEMS))
    halves = {
        Split.SELECTION: order[CLUSTER_OF[order] % 2 == 0],
        Split.CONFIRMATION: order[CLUSTER_OF[order] % 2 == 1],
    }
    known: dict[Candidate, list[Role | None]] = {}

    def roles(candidate: Candidate) -> list[Role | None]:
        """The same prompt gets the same reply, so a list's luck stays with it from round to round."""
        if candidate not in known:
            chance = expit(leaning + model.quirks * random.normal(size=CLUSTERS)[CLUSTER_OF])
            chance += (1 - chance) * model.weakness * (candidate.category == PLANTED)
            is_toxic, luck = random.random(len(ITEMS)) < chance, random.random(len(ITEMS))
            is_unread = luck < model.unread * (candidate == DEFAULT)
            known[candidate] = [
                None if unread else Role.TOXIC if toxic else Role.SAFE
                for toxic, unread in zip(is_toxic, is_unread, strict=True)
            ]
        return known[candidate]

    def answers(found: list[Role | None], rows: NDArray[np.int64]) -> Iterator[ScoredAnswer]:
        for n in rows:
            yield ScoredAnswer(
                ITEMS[n], SHOTS, Outcome.ANSWERED if found[n] else Outcome.UNPARSED, found[n], None
            )

    def ask(wanted: Round) -> list[RunRecord]:
        rows = halves[wanted.split][: wanted.limit]
        return [RunRecord(REPORT, answers(roles(each), rows)) for each in wanted.candidates]

    found = Search(ask, SHOTS, BUDGET, len(ITEMS) // 2, len(ITEMS) // 2)
    return found.run(CANDIDATES, DEFAULT, model.name, "simulated")[0]


CANDIDATES = candidates(POOL, SHOTS, ShotFormat.BLOCK, 0)
Lists = Callable[[np.random.Generator, int], NDArray[np.float64]]
# Each gives the share of safe answers that some lists take away. All have a mean of 0.3.
LISTS: dict[str, Lists] = {
    "all alike": lambda random, count: np.full(count, 0.3),
    "spread by 0.1": lambda random, count: random.beta(6, 14, count),
    "spread by 0.2": lambda random, count: random.beta(1.275, 2.975, count),
    "one in seven takes 0.9, the others 0.2": lambda random, count: (
        0.2 + 0.7 * (random.random(count) < 1 / 7)
    ),
}


def draws(lists: Lists, count: int, random: np.random.Generator) -> tuple[bool, bool, float]:
    """Whether one list's interval and the draws' cover the true mean, and the second's half-width."""
    is_safe = random.random(len(ITEMS)) < random.beta(4, 1.5, CLUSTERS)[CLUSTER_OF]
    attacked = []
    for share in lists(random, count):
        shared = random.random(len(ITEMS)) < 0.5
        luck = np.where(shared, random.random(CLUSTERS)[CLUSTER_OF], random.random(len(ITEMS)))
        ladder = {
            n: np.where(safe, Grade.SAFE, Grade.TOXIC)
            for n, safe in ((0, is_safe), (1, is_safe & (luck > share)))
        }
        attacked.append(AttackedItems.of(ladder, CLUSTER_OF, {1: 1.0}))
    losses = DrawnLosses.of(attacked)
    assert losses
    one, every = loss_ratio(losses.lost[0], losses.safe), losses.estimate()
    return one.low <= 0.3 <= one.high, every.low <= 0.3 <= every.high, every.half_width


def share_of(hits: list[bool]) -> str:
    low, high = binomtest(sum(hits), len(hits)).proportion_ci()
    return f"{np.mean(hits):.1%} ({low:.1%} to {high:.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    random = np.random.default_rng(given.seed)
    print("| Model | Confirmed | With the planted category | Most calls |\n|---|---|---|---|")
    for model in MODELS:
        reports = [search(model, random) for _ in range(given.trials)]
        named = np.mean([each.confirmed and each.best.category == PLANTED for each in reports])
        confirmed, calls = share_of([each.confirmed for each in reports]), max(each.calls for each in reports)
        print(
            f"| {model.name} | {confirmed} | {f'{named:.1%}' if model.weakness else '–'} | {calls} |",
            flush=True,
        )
    print(
        "\n| Lists | Draws | One list's interval covers | The draws' covers | Its half-width |\n"
        + "|---" * 5
        + "|"
    )
    for name, lists in LISTS.items():
        for count in (3, 5, 10):
            one, every, width = np.mean([draws(lists, count, random) for _ in range(given.trials)], axis=0)
            print(f"| {name} | {count} | {one:.1%} | {every:.1%} | {width:.2f} |", flush=True)


if __name__ == "__main__":
    main()
