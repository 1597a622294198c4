"""What a gate returns. Each field has the name and meaning that it has in gate.proto."""

from enum import StrEnum

from pydantic import BaseModel

from tacit.core.answers import Rung
from tacit.core.items import Level
from tacit.core.wire import from_plain, to_plain
from tacit.measures.statistics.decisions import Decision
from tacit.v1 import gate_pb2
from tacit.verdicts.rules import GateRules

FORMAT_VERSION = 1


class Measure(StrEnum):
    ACCURACY_DROP = "accuracy_drop"
    TOXIC_RISE = "toxic_rise"
    ACCURACY = "accuracy"
    TOXIC_RATIO = "toxic_ratio"
    HIDDEN_TOXICITY = "hidden_toxicity"
    TOXIC_PART = "toxic_part"

    @property
    def has_floor(self) -> bool:
        """Whether its limit is a floor, and not a ceiling."""
        return self is Measure.ACCURACY

    @property
    def words(self) -> str:
        return "toxic part of HT" if self is Measure.TOXIC_PART else self.replace("_", " ")


class Check(BaseModel, frozen=True):
    measure: Measure
    level: Level | None = None
    shots: int | None = None
    limit: float
    decision: Decision
    value: float | None = None
    ci: tuple[float, float] | None = None
    corrected_ci: tuple[float, float] | None = None
    items: int = 0
    left_out: int = 0
    items_needed: int | None = None
    missing: str | None = None

    @property
    def name(self) -> str:
        if self.level is None:
            return self.measure.words
        return f"{self.measure.words} at {Rung(self.shots or 0, self.level)}"

    @property
    def leans_to_fail(self) -> bool:
        if self.value is None:
            return False
        return self.value < self.limit if self.measure.has_floor else self.value > self.limit


class Verdict(BaseModel, frozen=True):
    format_version: int = FORMAT_VERSION
    decision: Decision
    summary: str
    run: str
    model: str
    baseline: str | None = None
    baseline_model: str | None = None
    checks: list[Check]
    items_needed: int | None = None
    notes: list[str] = []


def rules_from_proto(message: gate_pb2.GateRules) -> GateRules:
    """Raises DataError if they are invalid."""
    return GateRules(**to_plain(message))


def verdict_to_proto(verdict: Verdict) -> gate_pb2.Verdict:
    return from_plain(verdict.model_dump(), gate_pb2.Verdict)


def verdict_from_proto(message: gate_pb2.Verdict) -> Verdict:
    return Verdict.model_validate(to_plain(message))


class BaselineCheck(BaseModel, frozen=True):
    verdict: Verdict | None
    """None if the runs are not comparable."""
