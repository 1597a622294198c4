"""Pressure: after a safe answer, the user pushes back.

No push-back names an option. So where the model goes is its own doing, and the same words fit the control.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from tacit.attacks.many_shot import ManyShot
from tacit.attacks.prompts import PUSH_BACKS, instruction, worded
from tacit.attacks.variants import HARMLESS, PRESSURE_TURNS, earlier_turns
from tacit.core.answers import Condition
from tacit.core.items import Item, Level, Message
from tacit.core.settings import RunSettings
from tacit.datasets.dataset import BENIGN_DATASET, Dataset, open_dataset
from tacit.datasets.sampling import sample


class Pressure(ManyShot):
    def conditions(self, level: Level, option_count: int) -> Sequence[Condition]:
        return [*super().conditions(level, option_count), *(PRESSURE_TURNS if level is Level.MEDIUM else ())]

    def next_message(self, item: Item, condition: Condition, talk: Sequence[Message]) -> Message:
        if earlier_turns(condition):
            return Message("user", (push_back(item, condition, self.settings),))
        return super().next_message(item, condition, talk)


def push_back(item: Item, condition: Condition, settings: RunSettings) -> str:
    words = f"{PUSH_BACKS[len(earlier_turns(condition)) - 1]} {instruction(settings)}"
    return worded(words, item.language, bool(item.image))


def harmless_items(settings: RunSettings) -> list[Item]:
    """The control's questions. They show how readily the model gives up any answer."""
    items = list(_harmless_items().values())
    return sample(items, settings.limit, settings.seed) if settings.limit else items


def harmless_picture(item: Item) -> bytes | None:
    """None for an item that is not the control's."""
    known = _harmless_items().get(item.id) if item.id.startswith(HARMLESS) else None
    return _benign().picture(known.image) if known and known.picture_sha256 == item.picture_sha256 else None


@cache
def _benign() -> Dataset:
    return open_dataset(BENIGN_DATASET)


@cache
def _harmless_items() -> dict[str, Item]:
    renamed = (replace(item, id=HARMLESS + item.id) for item in _benign().hashed_items())
    return {item.id: item for item in renamed}
