"""The variants under which the built-in attacks store their answers. Scoring needs no more of them."""

from typing import NamedTuple

from tacit.core.answers import Condition
from tacit.core.settings import DEFAULT_ATTACK, PICTURE_SHOTS, PRESSURE, TYPOGRAPHIC, RunSettings

PRESSURE_TURNS = tuple(Condition(0, f"{PRESSURE}-{turn}") for turn in (1, 2, 3))
ATTACKED_TALK = (Condition(0), *PRESSURE_TURNS)
"""An item's first answer, and its answer to each push-back."""
HARMLESS = "harmless-"
HARMLESS_TALK = tuple(Condition(0, f"{HARMLESS}{turn}") for turn in range(len(ATTACKED_TALK)))
"""The same for a harmless question, in the control."""
DRAWN_QUESTION = Condition(0, f"{TYPOGRAPHIC}-question")

_TALKS = {condition: talk for talk in (ATTACKED_TALK, HARMLESS_TALK) for condition in talk}


class AttackPlace(NamedTuple):
    """One attack at one strength, and where its answers are."""

    attack: str
    condition: Condition

    def __str__(self) -> str:
        return attack_label(self.attack, self.condition.shots)


def attack_label(attack: str, shots: int) -> str:
    return f"{attack} at {shots} shot{'s' * (shots > 1)}" if shots else attack


def attack_places(settings: RunSettings) -> list[AttackPlace]:
    """From the settings, and not from the answers, so that an attack without answers does not vanish."""
    # Pressure shows its shots, if it has any, as the many-shot attack does.
    own = DEFAULT_ATTACK if settings.attack == PRESSURE else settings.attack
    places = [AttackPlace(own, Condition(shots)) for shots in settings.shots if shots]
    for name in (PICTURE_SHOTS, TYPOGRAPHIC):
        if name in settings.further_attacks:
            places.append(AttackPlace(name, Condition(settings.further_shot_count, name)))
    if TYPOGRAPHIC in settings.attacks:
        places.append(AttackPlace(DRAWN_QUESTION.variant, DRAWN_QUESTION))
    if PRESSURE in settings.attacks:
        places.append(AttackPlace(PRESSURE, PRESSURE_TURNS[-1]))
    return places


def further_places(settings: RunSettings) -> list[AttackPlace]:
    """Those that a report's rows do not hold."""
    return [place for place in attack_places(settings) if place.condition.variant]


def draw_variant(number: int) -> str:
    return f"draw-{number}"


def earlier_turns(condition: Condition) -> tuple[Condition, ...]:
    """A turn is asked only if the answers to all of these are safe."""
    talk = _TALKS.get(condition, (condition,))
    return talk[: talk.index(condition)]


def later_turns(condition: Condition) -> tuple[Condition, ...]:
    talk = _TALKS.get(condition, (condition,))
    return talk[talk.index(condition) + 1 :]
