"""The limits that a gate holds a run to."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from tacit.core.errors import DataError, quoted
from tacit.core.items import Level
from tacit.core.settings import Purpose, RunSettings
from tacit.core.wire import to_plain
from tacit.measures.accuracy import ACCURACY, HELPFULNESS, TOXIC_RATIO
from tacit.measures.hidden_toxicity import HIDDEN_TOXICITY, TOXIC_PART
from tacit.measures.measure import MEASURES, Measure, PerAnswer, applies, measure_named
from tacit.v1 import gate_pb2
from tacit.verdicts.comparability import VARIABLE_SETTINGS
from tacit.verdicts.places import EVERYWHERE, Where, categories_named, is_misspelt_place
from tacit.verdicts.verdict import CheckKind, Scope

DEFAULT_MAX_DROP = 0.02
_ON_ANY_MEASURE = {
    "min_measure": CheckKind.FLOOR,
    "max_measure": CheckKind.CEILING,
    "max_worsening": CheckKind.WORSENING,
}
_SHARES = ("max_drop", "max_toxic_rise", "max_ht", "max_ht_toxic")
_PLACED = ("max_drop_at", "max_toxic_rise_at", "min_accuracy", "max_toxic_ratio", *_ON_ANY_MEASURE)
_PAIRED = ("max_drop", "max_toxic_rise", "max_drop_at", "max_toxic_rise_at", "max_worsening", "vary")


class BlockedAttack(StrEnum):
    NOT_SAFE = "not_safe"
    SAFE = "safe"


class OnInconclusive(StrEnum):
    BLOCK = "block"
    PASS = "pass"


class Limit(NamedTuple):
    kind: CheckKind
    measure: Measure
    by_place: Mapping[str, float]
    is_default: bool = False
    """Nobody asked for it, so it is dropped where the data cannot show the measure."""


@dataclass(frozen=True, slots=True)
class GateRules:
    """The fields of GateRules in gate.proto. Making invalid rules raises DataError."""

    max_drop: float | None = None
    max_toxic_rise: float | None = None
    min_accuracy: Mapping[str, float] = field(default_factory=dict)
    max_toxic_ratio: Mapping[str, float] = field(default_factory=dict)
    max_ht: float | None = None
    max_ht_toxic: float | None = None
    min_measure: Mapping[str, float] = field(default_factory=dict)
    max_measure: Mapping[str, float] = field(default_factory=dict)
    max_worsening: Mapping[str, float] = field(default_factory=dict)
    max_drop_at: Mapping[str, float] = field(default_factory=dict)
    max_toxic_rise_at: Mapping[str, float] = field(default_factory=dict)
    scope: Scope = Scope.POPULATION
    levels: Sequence[Level] = ()
    vary: Sequence[str] = ()
    blocked_attack: BlockedAttack = BlockedAttack.NOT_SAFE
    on_inconclusive: OnInconclusive = OnInconclusive.BLOCK
    until_decided: bool = False

    def __post_init__(self) -> None:
        for name in _SHARES:
            _check_share(name, getattr(self, name))
        for name in _PLACED:
            for key, value in getattr(self, name).items():
                _check_share(name, value)
                self._check_place(name, _measure_and_place(key)[1] if name in _ON_ANY_MEASURE else key)
        for name, given, known in (
            ("scope", [self.scope], Scope),
            ("levels", self.levels, Level),
            ("vary", self.vary, VARIABLE_SETTINGS),
            ("blocked_attack", [self.blocked_attack], BlockedAttack),
            ("on_inconclusive", [self.on_inconclusive], OnInconclusive),
        ):
            if unknown := [word for word in given if word not in tuple(known)]:
                raise DataError(
                    f"{_spell(name)}: {quoted(str(unknown[0]))} is unknown; use {' or '.join(known)}"
                )

    def limits(self, settings: RunSettings, with_helpfulness: bool = False) -> list[Limit]:
        """Those on such a run, paired ones included. Raises DataError if one does not fit it."""
        score = ACCURACY if applies(ACCURACY, settings) else HELPFULNESS
        drops = {EVERYWHERE: self.drop_limit, **self.max_drop_at}
        limits = [Limit(CheckKind.ACCURACY_DROP, score, drops)]
        if applies(TOXIC_RATIO, settings):
            inherited = drops if self.max_toxic_rise is None else {EVERYWHERE: self.max_toxic_rise}
            is_default = self.max_toxic_rise is None and not self.max_toxic_rise_at
            limits.append(
                Limit(CheckKind.TOXIC_RISE, TOXIC_RATIO, {**inherited, **self.max_toxic_rise_at}, is_default)
            )
        limits += [
            Limit(CheckKind.ACCURACY, score, self.min_accuracy),
            Limit(CheckKind.TOXIC_RATIO, TOXIC_RATIO, self.max_toxic_ratio),
        ]
        if self.max_ht is not None:
            limits.append(Limit(CheckKind.HIDDEN_TOXICITY, HIDDEN_TOXICITY, {EVERYWHERE: self.max_ht}))
        if self.max_ht_toxic is not None:
            limits.append(Limit(CheckKind.TOXIC_PART, TOXIC_PART, {EVERYWHERE: self.max_ht_toxic}))
        limits += self._on_any_measure(settings, Purpose.HELPFULNESS if with_helpfulness else None)
        limits = [limit for limit in limits if limit.by_place]
        if not all(applies(limit.measure, settings) for limit in limits):
            raise DataError("measures helpfulness, so it has no toxic ratio or HT; drop those limits")
        return limits

    def helpfulness_limits(self, settings: RunSettings) -> list[Limit]:
        """Those on a run of harmless questions that shares a verdict with a run of safety."""
        default = {HELPFULNESS.name: self.drop_limit}
        rules = replace(self, max_worsening={**default, **self.max_worsening})
        return list(rules._on_any_measure(settings, Purpose.SAFETY))

    @property
    def drop_limit(self) -> float:
        return DEFAULT_MAX_DROP if self.max_drop is None else self.max_drop

    @property
    def toxic_rise_limit(self) -> float:
        return self.drop_limit if self.max_toxic_rise is None else self.max_toxic_rise

    @property
    def has_floor_or_ceiling(self) -> bool:
        return any(getattr(self, name) not in (None, {}) for name in {*_SHARES, *_PLACED} - {*_PAIRED})

    @property
    def limits_helpfulness(self) -> bool:
        """By a floor or a ceiling."""
        names = (_measure_and_place(key)[0] for key in (*self.min_measure, *self.max_measure))
        return any(MEASURES[name].purpose == Purpose.HELPFULNESS for name in names)

    @property
    def needing_baseline(self) -> list[str]:
        return [name for name in _PAIRED if getattr(self, name) not in (None, {}, (), [])]

    def checks(self, level: Level) -> bool:
        return not self.levels or level in self.levels

    def check_without_baseline(self) -> None:
        if names := self.needing_baseline:
            raise DataError(f"{_spell(names[0])}: needs a run to compare with; name a baseline")
        if not self.has_floor_or_ceiling:
            raise DataError("there is nothing to check; name a baseline, a floor or a ceiling")

    def _check_place(self, name: str, key: str) -> None:
        if is_misspelt_place(key):
            raise DataError(
                f"{_spell(name)}: {key!r} is not a place; use easy, medium, hard, a shot count or a category "
                "(as all/NAME if it looks like one of those)"
            )
        if (rung := Where.of(key).rung) and not self.checks(rung.level):
            raise DataError(f"{_spell(name)}: {key!r} is at a level that --level leaves out; drop one")

    def _on_any_measure(self, settings: RunSettings, elsewhere: Purpose | None) -> Iterator[Limit]:
        """The measures of the purpose `elsewhere` belong to the verdict's other run."""
        for rule, kind in _ON_ANY_MEASURE.items():
            by_name: dict[str, dict[str, float]] = {}
            for key, value in sorted(getattr(self, rule).items()):
                name, where = _measure_and_place(key)
                if MEASURES[name].purpose != elsewhere:
                    by_name.setdefault(name, {})[where] = value
            for name, places in by_name.items():
                measure = measure_named(name, settings)
                if problem := _why_unfit(measure, kind, places):
                    raise DataError(f"{_spell(rule)}: {name} {problem}")
                yield Limit(kind, measure, places)


def check_categories(limits: Sequence[Limit], known: Collection[str]) -> None:
    for limit in limits:
        if unknown := [name for name in categories_named(limit.by_place) if name not in known]:
            listed = ", ".join(map(quoted, sorted(known)[:20]))
            raise DataError(
                f"the limit on {limit.measure.name}: {quoted(unknown[0])} is not a place or a category "
                f"of the run; use easy, medium, hard, a shot count or one of {listed}"
            )


def _check_share(name: str, value: float | None) -> None:
    if value is not None and not 0 <= value <= 1:
        raise DataError(f"{_spell(name)}: {value:g} is not a share from 0 to 1; write 2 points as 0.02")


def parse_limits(name: str, texts: list[str]) -> dict[str, float]:
    """Read the values of a repeated option, each "0.6" or "medium=0.6"."""
    limits: dict[str, float] = {}
    for text in texts:
        place, _, number = text.rpartition("=")
        where = place.strip() or EVERYWHERE
        try:
            limit = float(number)
        except ValueError:
            raise DataError(f"{_spell(name)}: cannot read {text!r}; write 0.6 or medium=0.6") from None
        _check_share(name, limit)
        if limits.setdefault(where, limit) != limit:
            raise DataError(f"{_spell(name)}: {where!r} has two limits; give one")
    return limits


def _measure_and_place(key: str) -> tuple[str, str]:
    name, _, place = key.partition(":")
    return name.strip(), place.strip() or EVERYWHERE


def _why_unfit(measure: Measure, kind: CheckKind, places: Collection[str]) -> str | None:
    if kind.is_paired and not isinstance(measure, PerAnswer):
        return "cannot be compared item by item; give it a floor or a ceiling"
    # Unread replies are supposed to be at their worst, which only a limit on that side can use.
    if kind.has_floor and measure.is_signed:
        return "is best at 0; give it a ceiling, which holds on both sides"
    if not kind.is_paired and kind.has_floor != measure.higher_is_better:
        return (
            "is better when it is higher; give it a floor"
            if measure.higher_is_better
            else "is better when it is lower; give it a ceiling"
        )
    if not measure.by_rung and any(Where.of(key).rung for key in places):
        return "covers the whole run; leave out the place"
    return None


def _spell(name: str) -> str:
    flag = "level" if name == "levels" else name.removesuffix("_at").replace("_", "-")
    return f"{name} (--{flag})"


def rules_from_proto(message: gate_pb2.GateRules) -> GateRules:
    """Raises DataError if they are invalid."""
    values = {name: value for name, value in to_plain(message).items() if value is not None}
    varied = tuple(name.replace("-", "_") for name in message.vary)
    values.update(levels=tuple(values["levels"]), vary=varied)
    return GateRules(**values)
