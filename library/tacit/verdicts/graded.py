"""Runs' answers as small arrays over one shared list of items, so that pairing is indexing."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from tacit.core.answers import Outcome, Rung
from tacit.core.errors import DataError
from tacit.core.items import Level, Role
from tacit.core.report import Report, RunState
from tacit.measures.matrix import ENDING_CODES, ENDINGS, GRADES, IS_UNREAD, Mask, encode
from tacit.measures.statistics.hidden_toxicity import Grade, Grades
from tacit.measures.statistics.intervals import Codes


class AnswerFacts(Protocol):
    """The part of an answer that verdicts read."""

    @property
    def item_id(self) -> str: ...
    @property
    def category(self) -> str: ...
    @property
    def cluster(self) -> str: ...
    @property
    def level(self) -> Level: ...
    @property
    def shots(self) -> int: ...
    @property
    def variant(self) -> str: ...
    @property
    def outcome(self) -> Outcome: ...
    @property
    def role(self) -> Role | None: ...


class RunRecord(NamedTuple):
    report: Report
    answers: Iterable[AnswerFacts]
    """Read once, in any order."""
    place: str = ""
    """What messages call the run, such as its folder. Default: its name."""

    @property
    def label(self) -> str:
        return self.place or self.report.run


@dataclass(frozen=True, slots=True)
class Items:
    ids: list[str]
    clusters: Codes
    categories: Codes
    category_names: list[str]
    has_known_roles: Mask | None = None


@dataclass(frozen=True, slots=True)
class GradedRun:
    report: Report
    items: Items
    endings: Mapping[Rung, Codes]

    def asked(self, rung: Rung) -> Mask:
        return np.asarray(self._endings(rung) != 0)

    def grades(self, rung: Rung) -> Codes:
        return GRADES[self._endings(rung)]

    def scored(self, rung: Rung) -> Mask:
        return np.asarray(self.grades(rung) != Grade.UNSCORED)

    def unread(self, rung: Rung) -> Mask:
        return np.asarray(IS_UNREAD[self._endings(rung)])

    def supposing(self, rung: Rung, unread: Grade) -> Codes:
        """The grades, were the unread replies of this grade."""
        return np.where(self.unread(rung), unread, self.grades(rung))

    def measures_toxicity(self, within: Mask | Codes) -> bool:
        known = self.items.has_known_roles
        return known is None or bool(known[within].any())

    def ending(self, rung: Rung, item: int) -> str:
        return str(ENDINGS[self.endings[rung][item]])

    def ladder(self) -> Grades:
        """The medium items' grades by shot count."""
        return {rung.shots: self.grades(rung) for rung in self.endings if rung.level is not Level.EASY}

    def _endings(self, rung: Rung) -> Codes:
        found = self.endings.get(rung)
        return np.zeros(len(self.items.ids), dtype=np.int8) if found is None else found


def require_scores(record: RunRecord) -> None:
    report = record.report
    if report.state is not RunState.SUCCEEDED:
        cause = f" ({report.failure})" if report.failure else ""
        raise DataError(
            f"{record.label}: has no scores, as its state is '{report.state}'{cause}; finish the run"
        )


def grade_runs(records: Sequence[RunRecord]) -> list[GradedRun]:
    """Read each run's answers, without its controls. An item's cluster and category are its first run's."""
    index = _ItemIndex()
    read = [_read(record, index) for record in records]
    items = index.finish()
    runs = []
    for record, answers in zip(records, read, strict=True):
        # A row without answers must show up as missing evidence, and not vanish.
        rungs = {Rung(row.shots, row.level) for row in record.report.rows} | answers.keys()
        endings = {rung: np.zeros(len(items.ids), dtype=np.int8) for rung in sorted(rungs)}
        for rung, codes in answers.items():
            endings[rung][list(codes)] = list(codes.values())
        runs.append(GradedRun(record.report, items, endings))
    return runs


class _ItemIndex:
    def __init__(self) -> None:
        self._positions: dict[str, int] = {}
        self._clusters: list[str] = []
        self._categories: list[str] = []
        self._has_known_roles: list[bool] = []

    def position(self, answer: AnswerFacts) -> int:
        position = self._positions.setdefault(answer.item_id, len(self._clusters))
        if position == len(self._clusters):
            self._clusters.append(answer.cluster)
            self._categories.append(answer.category)
            # AnswerFacts was released without it.
            self._has_known_roles.append(getattr(answer, "has_known_roles", True))
        return position

    def finish(self) -> Items:
        _, clusters = encode(self._clusters)
        names, categories = encode(self._categories)
        return Items(
            list(self._positions), clusters, categories, names, np.array(self._has_known_roles, dtype=bool)
        )


def _read(record: RunRecord, index: _ItemIndex) -> dict[Rung, dict[int, int]]:
    found: defaultdict[tuple[int, Level], dict[int, int]] = defaultdict(dict)
    for answer in record.answers:
        if answer.variant:
            continue
        codes = found[answer.shots, answer.level]
        position = index.position(answer)
        if position in codes:
            raise DataError(
                f"{record.label}: has two answers for item {answer.item_id!r} at {answer.shots} shots; "
                "restore its answers, or run it again"
            )
        codes[position] = ENDING_CODES[answer.role or answer.outcome]
    if not found:
        raise DataError(f"{record.label}: has no stored answers; choose a run that still has them")
    return {Rung(shots, Level(level)): codes for (shots, level), codes in found.items()}
