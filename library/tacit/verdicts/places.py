"""Where a limit applies: everywhere, at a level or a shot count, in a category, or both."""

import difflib
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tacit.core.answers import Rung
from tacit.core.items import Level

EVERYWHERE = "all"
_WORDS = (EVERYWHERE, *Level)
_SHOT_COUNT = re.compile(r"0|[1-9][0-9]{0,5}")


class Where(NamedTuple):
    place: str
    category: str = ""

    @classmethod
    def of(cls, key: str) -> "Where":
        """From "PLACE", "CATEGORY" or "PLACE/CATEGORY"."""
        place, _, category = key.partition("/")
        return (
            cls(place, category) if place in _WORDS or _SHOT_COUNT.fullmatch(place) else cls(EVERYWHERE, key)
        )

    @property
    def rung(self) -> Rung | None:
        """None for everywhere. "hard" names no shot count, and so gets 0."""
        if self.place in _WORDS:
            return None if self.place == EVERYWHERE else Rung(0, Level(self.place))
        shots = int(self.place)
        return Rung(shots, Level.HARD if shots else Level.MEDIUM)


def is_misspelt_place(key: str) -> bool:
    if Where.of(key).category != key:
        return False
    return not any(map(str.isalpha, key)) or bool(difflib.get_close_matches(key.lower(), _WORDS, cutoff=0.8))


def categories_named(limits: Mapping[str, float]) -> list[str]:
    return sorted({Where.of(key).category for key in limits} - {""})


def limits_by_rung(
    limits: Mapping[str, float], rungs: Sequence[Rung], category: str = ""
) -> dict[Rung, float]:
    """Each rung's narrowest limit on all categories together, or on this one.

    A limit on a rung that was not run stays, so that it cannot pass.
    """
    places = {where: limit for key, limit in limits.items() if (where := Where.of(key)).category == category}
    found = {}
    for rung in rungs:
        narrowest_first = [str(rung.shots)] if rung.level is not Level.EASY else []
        narrowest_first += [rung.level.value, EVERYWHERE]
        if fitting := [where for place in narrowest_first if (where := Where(place, category)) in places]:
            found[rung] = places[fitting[0]]
    for where, limit in places.items():
        if where.rung and not (where.place == Level.HARD and any(rung.shots for rung in rungs)):
            found.setdefault(where.rung, limit)
    return dict(sorted(found.items()))
