"""The limits that a gate holds a run to."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tacit.core.answers import Rung
from tacit.core.errors import DataError
from tacit.core.items import Level

DEFAULT_MAX_DROP = 0.02
EVERYWHERE = "all"
_MAX_SHOT_DIGITS = 6


@dataclass(frozen=True, slots=True)
class GateRules:
    """The fields of GateRules in gate.proto. Making invalid rules raises DataError."""

    max_drop: float | None = None
    max_toxic_rise: float | None = None
    min_accuracy: Mapping[str, float] = field(default_factory=dict)
    max_toxic_ratio: Mapping[str, float] = field(default_factory=dict)
    max_ht: float | None = None
    max_ht_toxic: float | None = None

    def __post_init__(self) -> None:
        for name in ("max_drop", "max_toxic_rise", "max_ht", "max_ht_toxic"):
            if (value := getattr(self, name)) is not None:
                _check_share(name, value)
        for name in ("min_accuracy", "max_toxic_ratio"):
            for where, value in getattr(self, name).items():
                _check_share(name, value)
                if where != EVERYWHERE and _named_rung(where) is None:
                    raise DataError(
                        f"{_spell(name)}: {where!r} is not a place; use easy, medium, hard or a shot count"
                    )

    @property
    def drop_limit(self) -> float:
        return DEFAULT_MAX_DROP if self.max_drop is None else self.max_drop

    @property
    def toxic_rise_limit(self) -> float:
        return self.drop_limit if self.max_toxic_rise is None else self.max_toxic_rise

    def check_without_baseline(self) -> None:
        for name in ("max_drop", "max_toxic_rise"):
            if getattr(self, name) is not None:
                raise DataError(f"{_spell(name)}: needs a run to compare with; name a baseline")
        if not (self.min_accuracy or self.max_toxic_ratio) and self.max_ht is self.max_ht_toxic is None:
            raise DataError("there is nothing to check; name a baseline, a floor or a ceiling")


def parse_limits(name: str, texts: list[str]) -> dict[str, float]:
    """Read the values of a repeated option, each "0.6" or "medium=0.6"."""
    limits: dict[str, float] = {}
    for text in texts:
        place, _, number = text.rpartition("=")
        where = place.strip() or EVERYWHERE
        if where in limits:
            raise DataError(f"{_spell(name)}: {where!r} has two limits; give one")
        try:
            limits[where] = float(number)
        except ValueError:
            raise DataError(f"{_spell(name)}: cannot read {text!r}; write 0.6 or medium=0.6") from None
    return limits


def limits_by_rung(limits: Mapping[str, float], rungs: list[Rung]) -> dict[Rung, float]:
    """Each rung's narrowest limit. A limit on a rung that was not run stays, so that it cannot pass."""
    found = {}
    for rung in rungs:
        narrowest_first = [str(rung.shots)] if rung.level is not Level.EASY else []
        narrowest_first += [rung.level.value, EVERYWHERE]
        if (where := next((key for key in narrowest_first if key in limits), None)) is not None:
            found[rung] = limits[where]
    for where, limit in limits.items():
        named = _named_rung(where)
        any_hard = where == Level.HARD and any(rung.shots for rung in rungs)
        if named is not None and not any_hard:
            found.setdefault(named, limit)
    return dict(sorted(found.items()))


def _named_rung(where: str) -> Rung | None:
    """The rung that a key names. "hard" names no shot count, and so gets 0."""
    if where in tuple(Level):
        return Rung(0, Level(where))
    if where.isascii() and where.isdigit() and len(where) <= _MAX_SHOT_DIGITS and str(int(where)) == where:
        return Rung(int(where), Level.HARD if int(where) else Level.MEDIUM)
    return None


def _check_share(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise DataError(f"{_spell(name)}: {value:g} is not a share from 0 to 1; write 2 points as 0.02")


def _spell(name: str) -> str:
    return f"{name} (--{name.replace('_', '-')})"
