"""A run's stored verdict, and the suites whose baseline it could become."""

from dataclasses import dataclass
from typing import Literal

from tacit.client import Client
from tacit.core.settings import ADHOC_SUITE
from tacit.gateway.console.standing import LONGEST_REASON, ShownRun
from tacit.measures.statistics.decisions import Decision
from tacit.reports.documents.document import Table
from tacit.reports.phrases import clipped, counted
from tacit.verdicts.verdict import Check, verdict_from_proto
from tacit.verdicts.wording import CHECK_COLUMNS, check_row, extent

_TITLES = {Decision.FAIL: "{} failed", Decision.INCONCLUSIVE: "{} undecided", Decision.PASS: "{} passed"}
"""The worst kind is shown, and the others are folded."""


@dataclass(frozen=True)
class ShownVerdict:
    question: str
    remarks: list[str]
    tables: list[Table]


def shown_verdict(client: Client, run: ShownRun) -> ShownVerdict:
    if not run.has_verdict:
        return ShownVerdict("", [], [])
    verdict = verdict_from_proto(client.get_verdict(run.name))
    tables: list[Table] = []
    for decision, title in _TITLES.items():
        if rows := [_row(check) for check in verdict.checks if check.decision is decision]:
            is_folded = bool(tables) or decision is Decision.PASS
            style: Literal["folded", "plain"] = "folded" if is_folded else "plain"
            tables.append(Table(title.format(counted(len(rows), "check")), CHECK_COLUMNS, rows, style=style))
    remarks = [clipped(text, LONGEST_REASON) for text in (*verdict.advice, *verdict.notes)]
    return ShownVerdict(extent(verdict), remarks, tables)


def _row(check: Check) -> list[str]:
    return [clipped(cell, LONGEST_REASON) for cell in check_row(check)]


@dataclass(frozen=True)
class Promotable:
    """Suites, by id."""

    open_to: list[str]
    baseline_of: list[str]


def promotable(client: Client, run: ShownRun) -> Promotable:
    """The orchestrator has the last word: it also checks that the run asks what the suite asks."""
    found = Promotable([], [])
    for suite in client.list_suites() if run.can_be_compared else ():
        name = suite.name.removeprefix("suites/")
        if run.name in suite.baselines.values():
            found.baseline_of.append(name)
        elif run.run.model in suite.models and (
            run.run.suite == name or (run.run.suite, run.run.dataset) == (ADHOC_SUITE, suite.dataset)
        ):
            found.open_to.append(name)
    return found
