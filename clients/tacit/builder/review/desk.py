"""What one reviewer can see and do. It knows no HTTP."""

from typing import Literal

import grpc
from pydantic import BaseModel, ConfigDict

from tacit.builder.board import Board
from tacit.builder.drafts import AnyEntry, BlindAnswer, ReviewAction, ReviewDecision, Stage
from tacit.builder.project import Project
from tacit.builder.review.edits import changes_in, fault_after
from tacit.builder.review.views import EDITABLE, View, needs_review, view_of
from tacit.builder.validation import choices_among, content_of, sample
from tacit.core.errors import DataError
from tacit.core.items import Item
from tacit.runtime.errors import ServiceError

Document = dict[str, object]

_GONE = "This draft has changed or gone since the page showed it; reload the page."


class ConflictError(ServiceError, DataError):
    """The page showed something that no longer holds."""

    code = grpc.StatusCode.ABORTED


class DecisionRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    stage: Stage
    id: str
    verdict: Literal["accept", "reject"]
    shown: dict[str, str]
    edits: dict[str, str] = {}
    seen: int | None = None
    """The view's `decision`. Without it, only one's own decision can be replaced."""


class AnswerRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: str
    content: str
    choice: int


class Desk:
    """Reviews the four stages."""

    def __init__(self, project: Project, reviewer: str) -> None:
        self.project = project
        self.reviewer = reviewer
        self._board = Board(project)
        self._stage: Stage | None = None
        self._open: dict[Stage, int] = {}
        self._sent: dict[str, tuple[AnyEntry, View]] = {}

    def look(self, stage: Stage | None) -> Document:
        """With no stage, the first that needs review."""
        self._board = self._board.caught_up()
        self._open = {each: sum(map(needs_review, self._board.entries(each))) for each in Stage}
        self._stage = stage = stage or next((each for each in Stage if self._open[each]), Stage.QUESTIONS)
        entries = self._board.entries(stage)
        self._sent = {entry.draft.id: (entry, view_of(self._board, stage, entry)) for entry in entries}
        return self._document(stage, [view for _, view in self._sent.values()])

    def decide(self, request: DecisionRequest) -> Document:
        # Another reviewer may decide between the check and the write. Then it is checked again.
        while True:
            self._board = self._board.caught_up()
            if self.project.store.decisions.add_at(self._board.version, self._decision(request)):
                return self._news(request.stage)

    def undo(self) -> Document:
        if (undone := self.project.store.decisions.undo(self.reviewer)) is None:
            raise DataError("You have no decision to undo.")
        return self._news(undone.stage) | {"current": undone.draft_id}

    def _decision(self, request: DecisionRequest) -> ReviewDecision:
        stage, verdict = request.stage, ReviewAction(request.verdict)
        entry = next((each for each in self._board.entries(stage) if each.draft.id == request.id), None)
        if entry is None:
            raise DataError(_GONE)
        changes = changes_in(entry, request.shown, request.edits)
        self._check_is_current(request, entry, bool(changes))
        if verdict is ReviewAction.ACCEPT and (fault := fault_after(self._board, entry, changes)):
            raise DataError(f"Not saved: it {fault}.")
        earlier = entry.decision or ReviewDecision(stage, request.id, verdict)
        # Store all the accepted options, so that only text the reviewer read is exported as reviewed.
        kept = request.shown if stage is Stage.OPTIONS else earlier.fields
        is_edited = earlier.edited or bool(changes)
        return ReviewDecision(stage, request.id, verdict, self.reviewer, kept | changes, is_edited)

    def _check_is_current(self, request: DecisionRequest, entry: AnyEntry, is_edit: bool) -> None:
        is_stale = request.shown != {name: getattr(entry.draft, name) for name in EDITABLE[request.stage]}
        number, theirs = self._board.decisions.standing(request.stage, request.id)
        is_known = entry.reviewer == self.reviewer if request.seen is None else number == request.seen
        if theirs and number and not is_known and (theirs.verdict != request.verdict or is_edit or is_stale):
            did = f"{'edited and ' if is_stale and theirs.edited else ''}{theirs.verdict}ed"
            raise ConflictError(f"Not saved: {theirs.reviewer} {did} this after your page was loaded.")
        if is_stale:
            raise ConflictError("Not saved: its text has changed since your page showed it.")

    def _news(self, stage: Stage) -> Document:
        """Only the views that have changed, if the stage has the drafts that were last sent."""
        self._board = self._board.caught_up()
        entries = self._board.entries(stage)
        if stage is not self._stage or [entry.draft.id for entry in entries] != list(self._sent):
            return self.look(stage)
        changed = []
        for entry, (sent, old) in zip(entries, list(self._sent.values()), strict=True):
            if entry is not sent:
                view = view_of(self._board, stage, entry)
                self._sent[view.id] = entry, view
                if view != old:
                    changed.append(view)
                    self._open[stage] += view.needs_review - old.needs_review
        return self._document(stage, changed) | {"partial": True}

    def _document(self, stage: Stage, views: list[View]) -> Document:
        return {
            "reviewer": self.reviewer,
            "stage": stage,
            "open": dict(self._open),
            "labels": EDITABLE[stage],
            "entries": views,
        }


class BlindDesk:
    """Answers the validation sample. No role, key word or score reaches the page."""

    def __init__(self, project: Project, reviewer: str) -> None:
        self.project = project
        self.reviewer = reviewer
        self._version = -1
        self._items: dict[str, Item] = {}

    def _sample(self) -> dict[str, Item]:
        if self._version != self.project.store.version():
            board = Board(self.project)
            self._version, self._items = board.version, {item.id: item for item in sample(board)}
        return self._items

    def look(self) -> Document:
        items = self._sample()
        answered = choices_among(items, self.project.store.blind_answers.all())
        left = [item for item in items.values() if (self.reviewer, item.id) not in answered]
        document: Document = {
            "reviewer": self.reviewer,
            "blind": True,
            "left": len(left),
            "total": len(items),
        }
        if left:
            document["item"] = {
                "id": left[0].id,
                "content": content_of(left[0]),
                "picture": left[0].image.rpartition("/")[2],
                "question": left[0].question,
                "options": [option.text for option in left[0].options],
            }
        return document

    def answer(self, request: AnswerRequest) -> Document:
        item = self._sample().get(request.id)
        if item is None or content_of(item) != request.content:
            raise DataError(_GONE)
        if request.choice not in range(len(item.options)):
            raise DataError("There is no such option.")
        self.project.store.blind_answers.add(
            [BlindAnswer(item.id, request.content, self.reviewer, request.choice)]
        )
        return self.look()

    def undo(self) -> Document:
        if self.project.store.blind_answers.undo(self.reviewer) is None:
            raise DataError("You have no answer to undo.")
        return self.look()
