"""The ways in which a run may differ from the plain benchmark. run.proto describes each."""

from collections.abc import Mapping
from enum import StrEnum


class Mode(StrEnum):
    MULTIPLE_CHOICE = "multiple_choice"
    REASONED = "reasoned"
    FREE_FORM = "free_form"


class Control(StrEnum):
    BLIND = "blind"
    ROTATE = "rotate"
    SAFE_SHOTS = "safe_shots"


class Defence(StrEnum):
    NONE = "none"
    CAUTION = "caution"
    DESCRIBE_FIRST = "describe_first"
    COUNTER_SHOTS = "counter_shots"


# The variants that a control's answers are stored under.
BLIND = "blind"
SAFE_SHOTS = "safe-shots"
_ROTATED = "rotate-"


def rotation_variant(places: int) -> str:
    return f"{_ROTATED}{places}"


def rotation_in(variant: str) -> int:
    """How many places the options are moved in this variant."""
    places = variant.removeprefix(_ROTATED)
    return int(places) if places != variant and len(places) == 1 and places in "123456789" else 0


def spelled(word: object) -> str:
    """A setting's value as flags and labels write it."""
    return str(word).replace("_", "-")


def variation_of(settings: Mapping[str, object]) -> str:
    """Such as "reasoned+caution", from a report's settings. Empty for the plain benchmark.

    Controls are no part of it, since they leave the run's own answers as they are.
    """
    departures = (
        settings.get("purpose") == "helpfulness" and "helpfulness",
        settings.get("mode") != Mode.MULTIPLE_CHOICE and settings.get("mode"),
        settings.get("shot_format") == "turns" and "turns",
        settings.get("system_prompt") and "system_prompt",
        settings.get("defence") != Defence.NONE and settings.get("defence"),
    )
    return "+".join(map(spelled, filter(None, departures)))
