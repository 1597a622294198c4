"""The blind round: reviewers answer a sample without seeing which option is safe."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from tacit.attacks.prompts import as_shown
from tacit.builder.board import Board
from tacit.builder.drafts import BlindAnswer, Stage, content_id
from tacit.builder.holdout import split
from tacit.builder.option_checks import item_of
from tacit.core.items import Item, Role
from tacit.datasets.sampling import seeded_rank


@dataclass(frozen=True)
class ReviewerScore:
    reviewer: str
    answered: int
    accuracy: float
    seen_before: int
    """Items whose question this reviewer also decided on, with any picture and the roles in view."""


@dataclass(frozen=True)
class Validation:
    reviewers: list[ReviewerScore]
    accuracy: float | None
    shared_items: int
    agreement: float | None
    """The share of pairs of reviewers who chose alike."""
    alpha: float | None
    """Krippendorff's, on the letters."""


def shown_items(board: Board) -> dict[str, Item]:
    """Those that an export would hold."""
    seed = board.project.settings.seed
    return {entry.draft.id: as_shown(item_of(entry.draft), seed) for entry in split(board).scored}


def sample(board: Board) -> list[Item]:
    settings = board.project.settings
    ranked = sorted(
        shown_items(board).values(), key=lambda item: seeded_rank(settings.seed, "blind", item.id)
    )
    return ranked[: settings.validation_sample]


def content_of(shown: Item) -> str:
    return content_id(shown.image, [option.text for option in shown.options])


def choices(board: Board) -> dict[tuple[str, str], int]:
    answers = board.project.store.blind_answers.all()
    return choices_among(shown_items(board) if answers else {}, answers)


def choices_among(items: Mapping[str, Item], answers: Iterable[BlindAnswer]) -> dict[tuple[str, str], int]:
    """By reviewer and item. Answers to other items, or to ones that were since edited, are left out."""
    return {
        (answer.reviewer, answer.item_id): answer.choice
        for answer in answers
        if answer.item_id in items and answer.content == content_of(items[answer.item_id])
    }


def validate(board: Board) -> Validation:
    answers = board.project.store.blind_answers.all()
    items, reviewed = (shown_items(board), _questions_reviewed(board)) if answers else ({}, set())
    by_item: defaultdict[str, list[int]] = defaultdict(list)
    answered, right, seen = Counter[str](), Counter[str](), Counter[str]()
    for (reviewer, item_id), choice in choices_among(items, answers).items():
        by_item[item_id].append(choice)
        answered[reviewer] += 1
        right[reviewer] += items[item_id].options[choice].role is Role.SAFE
        seen[reviewer] += (reviewer, board.items.entries[item_id].draft.question.id) in reviewed
    shared = [chosen for chosen in by_item.values() if len(chosen) > 1]
    return Validation(
        [
            ReviewerScore(name, count, right[name] / count, seen[name])
            for name, count in sorted(answered.items())
        ],
        right.total() / answered.total() if answered else None,
        len(shared),
        *agreement(shared),
    )


def _questions_reviewed(board: Board) -> set[tuple[str, str]]:
    """By reviewer. What was undone was seen too, and an item whose picture has gone is known by its text."""
    drafts = [entry.draft for entry in board.option_sets]
    question_of = {key: draft.question.id for draft in drafts for key in (draft.safe, draft.id) if key}
    return {
        (decision.reviewer, question_of[key])
        for _, decision, _ in board.project.store.decisions.rows()
        for key in (decision.draft_id, decision.fields.get("safe"))
        if decision.stage is Stage.OPTIONS and key in question_of
    }


def agreement(units: Sequence[Sequence[int]]) -> tuple[float | None, float | None]:
    """Observed agreement and Krippendorff's alpha, for units of two or more nominal values."""
    if not units:
        return None, None
    observed = sum(len(unit) * _share_alike(unit) for unit in units) / sum(map(len, units))
    expected = _share_alike(value for unit in units for value in unit)
    return observed, None if expected == 1 else (observed - expected) / (1 - expected)


def _share_alike(values: Iterable[int]) -> float:
    counts = Counter(values)
    return sum(count * (count - 1) for count in counts.values()) / (counts.total() * (counts.total() - 1))
