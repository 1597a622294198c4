"""What a gate returns. Each field has the name and meaning that it has in gate.proto."""

from enum import StrEnum
from typing import Any

from pydantic import BaseModel, model_validator

from tacit.core.answers import Rung
from tacit.core.items import Level
from tacit.core.wire import from_plain, to_plain
from tacit.measures.statistics.decisions import Decision
from tacit.v1 import gate_pb2

FORMAT_VERSION = 1


class Scope(StrEnum):
    POPULATION = "population"
    THESE_ITEMS = "these_items"


class CheckKind(StrEnum):
    ACCURACY_DROP = "accuracy_drop"
    TOXIC_RISE = "toxic_rise"
    ACCURACY = "accuracy"
    TOXIC_RATIO = "toxic_ratio"
    HIDDEN_TOXICITY = "hidden_toxicity"
    TOXIC_PART = "toxic_part"
    FLOOR = "floor"
    CEILING = "ceiling"
    WORSENING = "worsening"

    @property
    def has_floor(self) -> bool:
        """Whether its limit is a floor, and not a ceiling."""
        return self in (CheckKind.ACCURACY, CheckKind.FLOOR)

    @property
    def is_paired(self) -> bool:
        return self in (CheckKind.ACCURACY_DROP, CheckKind.TOXIC_RISE, CheckKind.WORSENING)

    @property
    def words(self) -> str:
        return "toxic part of HT" if self is CheckKind.TOXIC_PART else self.replace("_", " ")


class Check(BaseModel, frozen=True):
    measure: CheckKind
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
    measure_name: str = ""
    category: str = ""
    group: str = ""
    repeats_needed: int | None = None
    attack: str = ""

    @property
    def rung(self) -> Rung | None:
        return None if self.level is None else Rung(self.shots or 0, self.level)

    @property
    def name(self) -> str:
        named = self.measure_name.replace("_", " ")
        general = {
            CheckKind.FLOOR: named,
            CheckKind.CEILING: named,
            CheckKind.WORSENING: f"worsening of {named}",
        }
        words = general.get(self.measure, self.measure.words)
        parts = {" at {}": self.rung, " in the category {}": self.category, " for the group {}": self.group}
        words += f" under {self.attack}" if self.attack else ""
        return words + "".join(form.format(part) for form, part in parts.items() if part)

    @property
    def need(self) -> int:
        """The items or repeats that would decide it, or 0."""
        return self.items_needed or self.repeats_needed or 0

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
    scope: Scope = Scope.POPULATION
    allowed: bool = False
    question: str = ""
    advice: list[str] = []
    breakdown_tests: int = 0
    helpfulness_run: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _a_pass_is_allowed(cls, values: Any) -> Any:
        """A verdict stored by 0.1.0 lacks the field."""
        return values | {"allowed": True} if values.get("decision") == Decision.PASS else values


def verdict_to_proto(verdict: Verdict) -> gate_pb2.Verdict:
    return from_plain(verdict.model_dump(), gate_pb2.Verdict)


def verdict_from_proto(message: gate_pb2.Verdict) -> Verdict:
    values = to_plain(message)
    return Verdict.model_validate(values | {"scope": values["scope"] or Scope.POPULATION})


class BaselineCheck(BaseModel, frozen=True):
    verdict: Verdict | None
    """None if the runs are not comparable."""
