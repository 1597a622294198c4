"""Which decision stands for each draft."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from tacit.builder.drafts import DraftT, ReviewAction, ReviewDecision, Stage
from tacit.builder.store import Row


class Decisions:
    def __init__(self, rows: Iterable[Row[ReviewDecision]]) -> None:
        self._made: defaultdict[tuple[Stage, str], dict[int, ReviewDecision]] = defaultdict(dict)
        for row in rows:
            self.note(row)

    def note(self, row: Row[ReviewDecision]) -> None:
        made = self._made[row.record.stage, row.record.draft_id]
        if row.undone:
            made.pop(row.number, None)
        else:
            made[row.number] = row.record

    def standing(self, stage: Stage, draft_id: str) -> tuple[int, ReviewDecision | None]:
        """With its number, which is 0 unless a person made it."""
        made = self._made.get((stage, draft_id), {})
        # A run that skips review must not overrule a person who decided a moment before.
        number = max((n for n, each in made.items() if each.verdict is not ReviewAction.WAIVE), default=0)
        return number, made[number] if number else next(iter(made.values()), None)

    def applied(self, stage: Stage, draft: DraftT) -> tuple[DraftT, ReviewDecision | None]:
        _, decision = self.standing(stage, draft.id)
        changes: dict[str, Any] = decision.fields if decision else {}
        return (replace(draft, **changes) if changes else draft), decision
