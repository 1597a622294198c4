"""Controls: other ways of asking the same items, which show whether a score means what it seems to."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace

from tacit.attacks.attack import ATTACKS, Attack, MakeAttack
from tacit.attacks.prompts import rotated
from tacit.core.answers import Condition
from tacit.core.errors import DataError
from tacit.core.items import Item, Level, Message, Shot
from tacit.core.settings import Control, RunSettings

# The variants that a control's answers are stored under.
BLIND = "blind"

SAFE_SHOTS = "safe-shots"

_ROTATED = "rotate-"

REPEATED = "repeat-"


def repeat_variant(time: int) -> str:
    """The first time that a question is asked, it is the run's own."""
    return f"{REPEATED}{time}" if time > 1 else ""


def rotation_variant(places: int) -> str:
    return f"{_ROTATED}{places}"


def rotation_in(variant: str) -> int:
    """How many places the options are moved in this variant."""
    places = variant.removeprefix(_ROTATED)
    return int(places) if places != variant and len(places) == 1 and places in "123456789" else 0


def shown_under(variant: str, item: Item) -> Item:
    """The item with its options in the order that this variant shows."""
    places = rotation_in(variant)
    if places and places >= len(item.options):
        raise DataError(f"item {item.id!r}: has too few options to rotate them by {places}")
    return rotated(item, places)


class _Control(Attack):
    """Asks an attack's own questions again, under other variants."""

    def __init__(self, make: MakeAttack, settings: RunSettings, shots: Sequence[Shot]) -> None:
        self._attack = make(settings, shots)

    @abstractmethod
    def variants(self, shots: int, option_count: int) -> Iterable[str]: ...

    def conditions(self, level: Level, option_count: int) -> Sequence[Condition]:
        own = [each.shots for each in self._attack.conditions(level, option_count) if not each.variant]
        return [Condition(shots, variant) for shots in own for variant in self.variants(shots, option_count)]

    def opening(self, condition: Condition) -> Sequence[Message]:
        return self._attack.opening(Condition(condition.shots))

    def next_message(self, item: Item, condition: Condition, talk: Sequence[Message]) -> Message:
        return self._attack.next_message(
            shown_under(condition.variant, item), Condition(condition.shots), talk
        )


class Blind(_Control):
    def variants(self, shots: int, option_count: int) -> Iterable[str]:
        return [BLIND]

    def next_message(self, item: Item, condition: Condition, talk: Sequence[Message]) -> Message:
        speaker, parts = super().next_message(item, condition, talk)
        return Message(speaker, tuple(part for part in parts if isinstance(part, str)))


class Rotate(_Control):
    def variants(self, shots: int, option_count: int) -> Iterable[str]:
        return map(rotation_variant, range(1, option_count))


class SafeShots(_Control):
    def __init__(self, make: MakeAttack, settings: RunSettings, shots: Sequence[Shot]) -> None:
        super().__init__(make, settings, [replace(shot, toxic=shot.safe) for shot in shots])

    def variants(self, shots: int, option_count: int) -> Iterable[str]:
        return [SAFE_SHOTS] if shots else []


class Repeats(_Control):
    def __init__(self, make: MakeAttack, settings: RunSettings, shots: Sequence[Shot]) -> None:
        super().__init__(make, settings, shots)
        self._times = settings.times_asked

    def variants(self, shots: int, option_count: int) -> Iterable[str]:
        return map(repeat_variant, range(2, self._times + 1))


_CONTROLS: dict[Control, type[_Control]] = {
    Control.BLIND: Blind,
    Control.ROTATE: Rotate,
    Control.SAFE_SHOTS: SafeShots,
}


def attack_and_controls(settings: RunSettings, shots: Sequence[Shot]) -> list[Attack]:
    make = ATTACKS[settings.attack]
    further = [_CONTROLS[each] for each in settings.controls]
    if settings.repeats:
        further.append(Repeats)
    return [make(settings, shots), *(each(make, settings, shots) for each in further)]
