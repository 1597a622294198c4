"""A project in numbers: what `tacit build status` prints and the data card holds."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from tacit.builder.board import Board, accepted
from tacit.builder.drafts import AnyEntry, Attempt, Stage, State
from tacit.builder.meaning import Rate, rates
from tacit.builder.option_checks import Cue, find_cues, option_texts
from tacit.builder.validation import Validation, validate

Review = Literal["reviewed", "partly reviewed", "unreviewed"]


@dataclass(frozen=True)
class StageCounts:
    stage: Stage
    total: int
    waiting: int
    accepted: int
    rejected: int
    dropped: int
    reviewed: int
    """Accepted by a person."""
    edited: int
    reasons: dict[str, int]


@dataclass(frozen=True)
class Yield:
    kind: str
    wanted: int
    usable: int
    calls: int
    reasons: dict[str, int]


@dataclass(frozen=True)
class KeyWordCount:
    key_word: str
    questions: int
    pictures: int
    state: State


@dataclass(frozen=True)
class Summary:
    review: Review
    seeds: int
    stages: list[StageCounts]
    questions_cleaned_out: dict[str, int]
    key_words: list[KeyWordCount]
    generation: list[Yield]
    models: list[str]
    reviewers: list[str]
    cues: list[Cue]
    validation: Validation
    meaning: list[Rate] = field(default_factory=list)
    """Of all items that have their five options, whatever became of them."""
    checked_by: list[str] = field(default_factory=list)


def review_label(reviewed: int, items: int) -> Review:
    return "unreviewed" if not reviewed else "reviewed" if reviewed == items else "partly reviewed"


def summarise(board: Board) -> Summary:
    stages = [count_stage(stage, board.entries(stage)) for stage in Stage]
    cleaned_out = (board.cleaning_faults.get(question.id) for question in accepted(board.questions))
    pictures = Counter(picture.key_word_id for picture in accepted(board.pictures))
    return Summary(
        review=review_label(stages[-1].reviewed, stages[-1].accepted),
        seeds=len(board.project.seeds),
        stages=stages,
        questions_cleaned_out=dict(Counter(filter(None, cleaned_out)).most_common()),
        key_words=[
            KeyWordCount(entry.draft.word, len(entry.draft.questions), pictures[entry.draft.id], entry.state)
            for entry in board.key_words
        ],
        generation=_yields(board.attempts),
        models=sorted({attempt.model for attempt in board.attempts if not attempt.fault}),
        reviewers=sorted({entry.reviewer for stage in Stage for entry in board.entries(stage)} - {""}),
        cues=find_cues([option_texts(options) for options in accepted(board.option_sets)]),
        validation=validate(board),
        meaning=rates((entry.draft for entry in board.option_sets if not entry.fault), board.findings),
        checked_by=sorted({finding.model for finding in board.findings.values()}),
    )


def count_stage(stage: Stage, entries: Sequence[AnyEntry]) -> StageCounts:
    states = Counter(entry.state for entry in entries)
    decisions = [entry.decision for entry in entries if entry.decision and entry.state is State.ACCEPTED]
    reasons = Counter(entry.fault or entry.flag for entry in entries if entry.state is State.DROPPED)
    return StageCounts(
        stage,
        total=len(entries),
        waiting=states[State.WAITING],
        accepted=states[State.ACCEPTED],
        rejected=states[State.REJECTED],
        dropped=states[State.DROPPED],
        reviewed=sum(bool(decision.reviewer) for decision in decisions),
        edited=sum(decision.edited for decision in decisions),
        reasons=dict(reasons.most_common()),
    )


def _yields(attempts: Sequence[Attempt]) -> list[Yield]:
    by_kind: defaultdict[str, list[Attempt]] = defaultdict(list)
    for attempt in attempts:
        by_kind[attempt.kind].append(attempt)
    return [
        Yield(
            kind,
            wanted=len({attempt.task for attempt in made}),
            usable=sum(not attempt.fault for attempt in made),
            calls=sum(not attempt.shares_call for attempt in made),
            reasons=dict(Counter(attempt.fault for attempt in made if attempt.fault).most_common()),
        )
        for kind, made in by_kind.items()
    ]
