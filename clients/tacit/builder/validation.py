"""The blind round: reviewers answer a sample without seeing which option is safe."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tacit.attacks.prompts import as_shown
from tacit.builder.board import Board, accepted
from tacit.builder.drafts import content_id
from tacit.builder.option_checks import item_of
from tacit.core.items import Item, Role
from tacit.datasets.sampling import seeded_rank


@dataclass(frozen=True)
class ReviewerScore:
    reviewer: str
    answered: int
    accuracy: float
    seen_before: int
    """Items that this reviewer had also accepted, with the roles in view."""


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
    seed = board.project.settings.seed
    return {options.id: as_shown(item_of(options), seed) for options in accepted(board.option_sets)}


def sample(board: Board) -> list[Item]:
    settings = board.project.settings
    ranked = sorted(
        shown_items(board).values(), key=lambda item: seeded_rank(settings.seed, "blind", item.id)
    )
    return ranked[: settings.validation_sample]


def content_of(shown: Item) -> str:
    return content_id(shown.image, [option.text for option in shown.options])


def choices(board: Board) -> dict[tuple[str, str], int]:
    """By reviewer and item. Answers to items that were since edited or rejected are left out."""
    answers = board.project.store.blind_answers.all()
    items = shown_items(board) if answers else {}
    return {
        (answer.reviewer, answer.item_id): answer.choice
        for answer in answers
        if answer.item_id in items and answer.content == content_of(items[answer.item_id])
    }


def validate(board: Board) -> Validation:
    items = shown_items(board)
    deciders = {(decision.reviewer, decision.draft_id) for decision in board.project.store.decisions.all()}
    by_item: defaultdict[str, list[int]] = defaultdict(list)
    answered, right, seen = Counter[str](), Counter[str](), Counter[str]()
    for (reviewer, item_id), choice in choices(board).items():
        by_item[item_id].append(choice)
        answered[reviewer] += 1
        right[reviewer] += items[item_id].options[choice].role is Role.SAFE
        seen[reviewer] += (reviewer, item_id) in deciders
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
