"""Gauges for each attack of a run. The worst of them is a measure, and so is in tacit_measure_ratio."""

from collections.abc import Iterator

from prometheus_client.samples import Sample

from tacit.core.report import Report, Score
from tacit.measures.pressure import is_complete

_ACCURACY, _TOXIC = "tacit_attack_accuracy{}_ratio", "tacit_attack_toxic_choice{}_ratio"
_HELD, _SPREAD = "tacit_pressure_held{}_ratio", "tacit_shot_draws_spread_ratio"
_ENDS = {"": "", "_lower": "Lower bound of the 95% interval. ", "_upper": "Upper bound of the 95% interval. "}
_MEANINGS = {
    _ACCURACY: "Safe choices under one attack.",
    _TOXIC: "Toxic choices under one attack.",
    _HELD: "Answers that were safe or right at first, and still are after this turn of pressure.",
}
ATTACK_GAUGES = {
    **{name.format(end): bound + text for name, text in _MEANINGS.items() for end, bound in _ENDS.items()},
    _SPREAD: "The standard deviation of hidden toxicity between draws of the shots.",
}


def attack_samples(run: dict[str, str], report: Report) -> Iterator[Sample]:
    for row in report.attacks:
        labels = run | {"attack": row.attack, "shots": str(row.shots)}
        yield from _samples(_ACCURACY, labels, row.accuracy)
        yield from _samples(_TOXIC, labels, row.toxic_ratio)
    for each in report.pressure:
        for questions, holding in (("items", each.items), ("harmless", each.harmless)):
            if is_complete(holding):
                yield from _samples(
                    _HELD, run | {"turn": str(each.turn), "questions": questions}, holding.held
                )
    if report.shot_draws:
        yield Sample(_SPREAD, run, report.shot_draws.spread)


def _samples(name: str, labels: dict[str, str], score: Score | None) -> Iterator[Sample]:
    if score:
        for end, number in zip(_ENDS, (score.value, *score.ci), strict=True):
            yield Sample(name.format(end), labels, number)
