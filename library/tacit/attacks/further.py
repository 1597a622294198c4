"""What a run asks beside its own attack: further attacks, and other draws of its shots."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from tacit.attacks.attack import ATTACKS, Attack, prompt_sha256
from tacit.attacks.variants import draw_variant
from tacit.core.answers import Condition
from tacit.core.items import Item, Level, Message, Shot
from tacit.core.settings import PICTURE_SHOTS, PRESSURE, RunSettings
from tacit.datasets.sampling import seeded_rank
from tacit.datasets.shots import GivenAway, shots_sha256

ATTACK_FACT = "attack_sha256_"
"""Before a further attack's name, in a run's provenance."""


class Further(Attack):
    """Asks what an attack adds to the plain question. Its shots' answers go under a variant."""

    def __init__(self, settings: RunSettings, shots: Sequence[Shot], variant: str) -> None:
        self._attack, self._variant = ATTACKS[settings.attack](settings, shots), variant
        self.given_away = GivenAway(shots)
        """Such items are not asked here, but they still are under the run's own attack."""

    def conditions(self, level: Level, option_count: int) -> Sequence[Condition]:
        found = self._attack.conditions(level, option_count)
        return [Condition(shots, variant or self._variant) for shots, variant in found if shots or variant]

    def opening(self, condition: Condition) -> Sequence[Message]:
        return self._attack.opening(self._own(condition))

    def next_message(self, item: Item, condition: Condition, talk: Sequence[Message]) -> Message:
        return self._attack.next_message(item, self._own(condition), talk)

    def _own(self, condition: Condition) -> Condition:
        return Condition(condition.shots) if condition.variant == self._variant else condition


class _Draw(Further):
    def conditions(self, level: Level, option_count: int) -> Sequence[Condition]:
        found = super().conditions(level, option_count)
        return [each for each in found if each.shots and each.variant == self._variant]


def pool_of(attack: str, shots: Sequence[Shot]) -> list[Shot]:
    """A run keeps its text shots and its picture shots in one list."""
    return [shot for shot in shots if bool(shot.image) == (attack == PICTURE_SHOTS)]


def own_shots(settings: RunSettings, shots: Sequence[Shot]) -> list[Shot]:
    return pool_of(settings.attack, shots)[: max(settings.shots, default=0)]


def further_attacks(settings: RunSettings, shots: Sequence[Shot]) -> list[Further]:
    found = [Further(alone, used, alone.attack) for alone, used in _alone(settings, shots)]
    pool = pool_of(settings.attack, shots)
    for number in range(1, settings.shot_draws + 1):
        drawn = shuffled(pool, settings.seed, f"draw {number}")[: max(settings.shots)]
        found.append(draw := _Draw(settings, drawn, draw_variant(number)))
        # Every draw is scored on the same items.
        draw.given_away = GivenAway(pool)
    return found


def shuffled(shots: Sequence[Shot], seed: int, purpose: str) -> list[Shot]:
    return [shots[n] for n in sorted(range(len(shots)), key=lambda n: seeded_rank(seed, purpose, str(n)))]


def further_facts(settings: RunSettings, shots: Sequence[Shot], languages: Sequence[str]) -> dict[str, str]:
    """A hash of each further attack's words and shots. The run's own hashes stay as they are without it."""
    # The template's hash covers these two, and --vary lets them differ.
    plain = replace(settings, system_prompt="", defence=RunSettings.defence)
    return {
        ATTACK_FACT + alone.attack: hashlib.sha256(
            json.dumps([prompt_sha256(alone, languages), shots_sha256(used)]).encode()
        ).hexdigest()
        for alone, used in _alone(plain, shots)
    }


def prompts_have_changed(
    settings: RunSettings, shots: Sequence[Shot], provenance: Mapping[str, str], languages: Sequence[str]
) -> bool:
    """Since the run with this provenance was planned."""
    today = {
        "template_sha256": prompt_sha256(settings, languages),
        **further_facts(settings, shots, languages),
    }
    return any(provenance.get(key) != value for key, value in today.items())


def _alone(settings: RunSettings, shots: Sequence[Shot]) -> Iterator[tuple[RunSettings, list[Shot]]]:
    for name in settings.further_attacks:
        count = 0 if name == PRESSURE else settings.further_shot_count
        yield replace(settings, attack=name, shots=(count,), further_attacks=()), pool_of(name, shots)[:count]
