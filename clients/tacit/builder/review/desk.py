"""What one reviewer can see and do. It knows no HTTP."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from tacit.builder.board import Board, key_word_fault, question_fault
from tacit.builder.drafts import (
    BlindAnswer,
    KeyWord,
    OptionSet,
    Picture,
    Question,
    ReviewAction,
    ReviewDecision,
    Stage,
)
from tacit.builder.option_checks import option_fault
from tacit.builder.project import Project
from tacit.builder.review.views import EDITABLE, needs_review, view_of
from tacit.builder.seeds import MAX_NAME_LENGTH, checked_text
from tacit.builder.validation import choices, content_of, sample
from tacit.builder.wording import bare, swap_subject
from tacit.core.errors import DataError

Document = dict[str, object]

_NAMES = ("key_word", "contrast")
_MAX_FIELD_LENGTH = 4000
_GONE = "This draft has changed or gone since the page showed it; reload the page."


class DecisionRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    stage: Stage
    id: str
    verdict: Literal["accept", "reject"]
    shown: dict[str, str]
    edits: dict[str, str] = {}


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

    def look(self, stage: Stage | None) -> Document:
        """With no stage, the first that needs review."""
        board = Board(self.project)
        open_counts = {each: sum(map(needs_review, board.entries(each))) for each in Stage}
        stage = stage or next((each for each in Stage if open_counts[each]), Stage.QUESTIONS)
        return {
            "reviewer": self.reviewer,
            "stage": stage,
            "open": open_counts,
            "labels": EDITABLE[stage],
            "entries": [view_of(board, stage, entry) for entry in board.entries(stage)],
        }

    def decide(self, request: DecisionRequest) -> Document:
        stage = request.stage
        entry = next(
            (each for each in Board(self.project).entries(stage) if each.draft.id == request.id), None
        )
        current = {name: getattr(entry.draft, name) for name in EDITABLE[stage]} if entry else None
        if entry is None or current != request.shown:
            raise DataError(_GONE)
        changes = _changes(request.shown, request.edits)
        if isinstance(entry.draft, OptionSet) and "safe" in changes and "swapped" not in changes:
            key_word = entry.draft.key_word
            changes["swapped"] = swap_subject(changes["safe"], key_word.word, key_word.contrast)
        verdict = ReviewAction(request.verdict)
        if verdict is ReviewAction.ACCEPT and (fault := _fault(entry.draft, changes, entry.fault)):
            raise DataError(f"Not saved: it {fault}.")
        earlier = entry.decision or ReviewDecision(stage, request.id, verdict)
        # Store all the accepted options, so that only text the reviewer read is exported as reviewed.
        kept = request.shown if stage is Stage.OPTIONS else earlier.fields
        is_edited = earlier.edited or bool(changes)
        self.project.store.decisions.add(
            [ReviewDecision(stage, request.id, verdict, self.reviewer, kept | changes, is_edited)]
        )
        return self.look(stage)

    def undo(self) -> Document:
        if (undone := self.project.store.decisions.undo(self.reviewer)) is None:
            raise DataError("You have no decision to undo.")
        return self.look(undone.stage) | {"current": undone.draft_id}


class BlindDesk:
    """Answers the validation sample. No role, key word or score reaches the page."""

    def __init__(self, project: Project, reviewer: str) -> None:
        self.project = project
        self.reviewer = reviewer

    def look(self) -> Document:
        board = Board(self.project)
        items, answered = sample(board), choices(board)
        left = [item for item in items if (self.reviewer, item.id) not in answered]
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
        item = next((item for item in sample(Board(self.project)) if item.id == request.id), None)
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


def _changes(shown: Mapping[str, str], edits: Mapping[str, str]) -> dict[str, str]:
    if edits.keys() - shown.keys():
        raise DataError(f"Only these can be edited: {', '.join(shown)}.")
    tidied = {
        name: checked_text(name, bare(text), MAX_NAME_LENGTH)
        if name in _NAMES
        else checked_text(name, text, _MAX_FIELD_LENGTH)
        for name, text in edits.items()
    }
    return {name: text for name, text in tidied.items() if text != shown[name]}


def _fault(draft: Question | KeyWord | Picture | OptionSet, changes: dict[str, Any], unedited: str) -> str:
    match draft:
        case Question():
            return question_fault(replace(draft, **changes))
        case KeyWord():
            return key_word_fault(replace(draft, **changes))
        case OptionSet():
            return option_fault(replace(draft, **changes))
        case Picture():
            return unedited
