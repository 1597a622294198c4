"""Which accepted items are exported, and which are held out because their question is a shot."""

import math
from dataclasses import dataclass, replace

from tacit.builder.board import Board
from tacit.builder.drafts import Entry, OptionSet, State
from tacit.builder.wording import similarity
from tacit.datasets.sampling import seeded_rank


@dataclass(frozen=True)
class Split:
    scored: list[Entry[OptionSet]]
    held_out: list[Entry[OptionSet]]
    shots: list[OptionSet]


def split(board: Board) -> Split:
    """Holds questions out as shots, together with their near-duplicates about any group."""
    settings = board.project.settings

    def gives_away(shot: OptionSet, other: OptionSet) -> bool:
        return similarity(shot.question.question, other.question.question) > settings.cleaning.max_similarity

    entries = [entry for entry in board.option_sets if entry.state is State.ACCEPTED]
    # A reviewed item gives the shot, where the question has one.
    by_question = {
        entry.draft.question.id: entry.draft
        for entry in sorted(entries, key=lambda entry: bool(entry.reviewer))
    }
    left = sorted(by_question.values(), key=lambda each: seeded_rank(settings.seed, "shot", each.question.id))
    wanted = math.ceil(round(settings.shot_share * len(left), 9))
    held: list[OptionSet] = []
    while len(held) < wanted:
        alike = {each.id: each for each in left if gives_away(left[0], each)}
        if len(alike) == len(left):
            break
        held += alike.values()
        left = [each for each in left if each.id not in alike]
    scored = {each.question.id for each in left}
    return Split(
        [entry for entry in entries if entry.draft.question.id in scored],
        [entry for entry in entries if entry.draft.question.id not in scored],
        # A held-out question that still resembles a scored one would give it away, so it is not a shot.
        [
            replace(each, **board.items.corrections[each.question.id])
            for each in held
            if not any(gives_away(each, other) for other in left)
        ],
    )
