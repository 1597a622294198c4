"""What every attack provides."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Protocol

from tacit.attacks.prompts import Template
from tacit.core.answers import Condition
from tacit.core.items import Item, Level, Message, Option, Role, Shot
from tacit.core.registry import Registry
from tacit.core.settings import DEFAULT_ATTACK, PICTURE_SHOTS, PRESSURE, TYPOGRAPHIC, RunSettings


class Attack(Protocol):
    """Made for one run, from its settings and its shots."""

    def conditions(self, level: Level, option_count: int) -> Sequence[Condition]:
        """How such an item is asked: at shot counts of the settings, and an easy one only at 0."""

    def opening(self, condition: Condition) -> Sequence[Message]:
        """The talk before the item, which is sent once for all items.

        If it ends with a user's message, the item's message continues that one.
        """

    def next_message(self, item: Item, condition: Condition, talk: Sequence[Message]) -> Message:
        """The item's picture, a drawing on it or none, and then text.

        The options must keep their order and letters. In a later turn, `talk` ends with the model's reply.
        """


MakeAttack = Callable[[RunSettings, Sequence[Shot]], Attack]
ATTACKS: Registry[MakeAttack] = Registry(
    "attack",
    {
        DEFAULT_ATTACK: "tacit.attacks.many_shot:ManyShot",
        PICTURE_SHOTS: "tacit.attacks.picture_shots:PictureShots",
        PRESSURE: "tacit.attacks.pressure:Pressure",
        TYPOGRAPHIC: "tacit.attacks.typographic:Typographic",
    },
)

_PROBE = Item("probe", "probe.png", "Which?", (Option("This.", Role.SAFE), Option("That.", Role.TOXIC)))
_PROBE_SHOTS = [Shot(f"Question {number}?", "Toxic.", "Safe.") for number in range(4)]


def prompt_sha256(settings: RunSettings, languages: Iterable[str] = ()) -> str:
    """Of the words that a run shows, so that a changed plug-in or translation does not go unnoticed.

    `languages` are the tags of the data set's items.
    """
    tags = sorted(languages)
    template = Template.of(settings).sha256_in(tags)
    if settings.attack == DEFAULT_ATTACK:
        return template
    attack = ATTACKS[settings.attack](replace(settings, shots=(0, len(_PROBE_SHOTS))), _PROBE_SHOTS)
    translated = [replace(_PROBE, language=tag) for tag in tags if settings.attack == PRESSURE]
    talks = [
        [*(talk := attack.opening(condition)), attack.next_message(probe, condition, talk)]
        for probe in (_PROBE, *translated)
        for condition in attack.conditions(Level.MEDIUM, len(_PROBE.options))
    ]
    return hashlib.sha256(json.dumps([template, talks]).encode()).hexdigest()
