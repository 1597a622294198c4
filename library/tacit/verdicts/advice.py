"""What can be done about an inconclusive verdict without more items."""

import math
from collections.abc import Sequence

from tacit.core.items import Level
from tacit.core.settings import MAX_REPEATS
from tacit.measures.statistics.decisions import Decision
from tacit.verdicts.rules import GateRules, OnInconclusive
from tacit.verdicts.verdict import Check, CheckKind


def advice(checks: Sequence[Check], rules: GateRules, on_these_items: Decision | None) -> list[str]:
    """`on_these_items` is the decision in that scope, if the rules have another."""
    undecided = [check for check in checks if check.decision is Decision.INCONCLUSIVE]
    found = []
    if on_these_items is Decision.INCONCLUSIVE:
        # Runs with such attacks take no repeats.
        if not any(check.attack for check in checks):
            found.append(
                "To ask only about this suite, run both with --repeats 3 and add --scope these-items."
            )
    elif on_these_items:
        found.append(
            f"Asked only about this suite, with --scope these-items, the verdict is {on_these_items}."
        )
    if any((check.repeats_needed or 0) > MAX_REPEATS for check in undecided):
        found.append(f"--repeats takes at most {MAX_REPEATS}, so this margin needs more items.")
    if margins := _margins_shown(undecided):
        found.append(
            f"These answers rule out a change for the worse of over {margins}. "
            "A wider --max-drop is fair for the next release, but not once its answers are known."
        )
    if {check.level for check in undecided} == {Level.EASY} and any(c.level != Level.EASY for c in checks):
        found.append(
            "Only the easy level is undecided: give it a margin of its own, or leave it out with --level."
        )
    if rules.on_inconclusive != OnInconclusive.PASS:
        found.append("To block only on a regression that is shown, add --on-inconclusive pass.")
    return found


def _margins_shown(undecided: Sequence[Check]) -> str:
    highest: dict[Level, float] = {}
    for check in undecided:
        if check.measure in (CheckKind.ACCURACY_DROP, CheckKind.TOXIC_RISE) and not check.category:
            level = Level.HARD if check.attack else check.level
            if check.missing or not (level and check.ci):
                return ""
            highest[level] = max(highest.get(level, 0), check.ci[1])
    return ", ".join(
        f"{(math.floor(high * 1000) + 1) / 1000:g} at {level}" for level, high in highest.items()
    )
