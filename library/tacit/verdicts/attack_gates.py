"""Holds the attacks that a report's rows lack to the limits of the hard level."""

from collections.abc import Iterator, Mapping, Sequence

from tacit.attacks.variants import further_places
from tacit.core.items import Level
from tacit.measures.measure import PerAnswer
from tacit.verdicts.pairing import Pairing
from tacit.verdicts.places import EVERYWHERE, Where
from tacit.verdicts.rules import Limit


def with_attacks(pairing: Pairing, limits: Sequence[Limit]) -> Iterator[tuple[Pairing, Sequence[Limit]]]:
    """An attack that only one of two runs has is missing evidence, as a shot count would be."""
    own, *others = (further_places(report.settings) for report in pairing.reports)
    places = dict.fromkeys([*own, *(place for each in others for place in each)])
    if not (places and pairing.rules.checks(Level.HARD)):
        yield pairing, limits
        return
    by_answer = [limit for limit in limits if isinstance(limit.measure, PerAnswer)]
    hard = [limit._replace(by_place=_at_hard(limit.by_place)) for limit in by_answer]
    if own and not any(rung.shots for rung in pairing.rungs):
        # The attacks are this run's hard level.
        pairing = pairing.without_hard_level()
        limits = [limit._replace(by_place=_elsewhere(limit.by_place)) for limit in limits]
    yield pairing, limits
    for place in places:
        yield pairing.under(place), [limit for limit in hard if limit.kind.is_paired or place in own]


def _at_hard(by_place: Mapping[str, float]) -> dict[str, float]:
    found = {Where.of(key): limit for key, limit in by_place.items()}
    return {
        f"{EVERYWHERE}/{where.category}" if where.category else EVERYWHERE: limit
        for place in (EVERYWHERE, Level.HARD)
        for where, limit in found.items()
        if where.place == place
    }


def _elsewhere(by_place: Mapping[str, float]) -> dict[str, float]:
    return {key: limit for key, limit in by_place.items() if Where.of(key).place != Level.HARD}
