"""Stage 1: one round of new questions, written from the accepted ones of earlier rounds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from tacit.builder.board import Board, key_word_id
from tacit.builder.drafts import Question, State, content_id
from tacit.builder.generator import Generator
from tacit.builder.prompts import key_word_task, question_task
from tacit.builder.wording import mask
from tacit.datasets.sampling import seeded_rank

_OWN_EXAMPLES = 2
_OTHER_EXAMPLES = 4


def write_round(board: Board, generator: Generator, number: int) -> None:
    project = board.project
    rejected = {entry.draft.id for entry in board.key_words if entry.state is State.REJECTED}
    earlier = [
        each for each in board.clean_questions if each.round < number and key_word_id(each) not in rejected
    ]
    # Each slot maps a new question's id to the question whose key word and labels it copies.
    slots = {
        content_id("question", number, key_word_id(like), count): like
        for like in _established(board, earlier)
        for count in range(project.settings.questions.per_key_word)
    }
    slots |= _slots_for_new_key_words(board, generator, number)
    written = generator.write(
        question_task(slot, like.key_word, like.noun, _examples(earlier, like, number, project.settings.seed))
        for slot, like in slots.items()
    )
    stored = project.store.questions.all()
    for slot, attempt in written.items():
        if slot not in stored:
            like = slots[slot]
            masked = mask(attempt.value, like.key_word, like.noun)
            project.store.questions.put(
                slot,
                replace(
                    like, id=slot, question=masked, original=attempt.value, round=number, model=attempt.model
                ),
            )


def _established(board: Board, earlier: Sequence[Question]) -> list[Question]:
    """One question for each key word that is seeded, accepted by a reviewer, or has min_questions."""
    vouched = {entry.draft.id for entry in board.questions if entry.reviewer or not entry.draft.round}
    groups: defaultdict[str, list[Question]] = defaultdict(list)
    for question in earlier:
        groups[key_word_id(question)].append(question)
    fewest = board.project.settings.cleaning.min_questions
    return [
        group[0]
        for group in groups.values()
        if len(group) >= fewest or any(each.id in vouched for each in group)
    ]


def _slots_for_new_key_words(board: Board, generator: Generator, number: int) -> dict[str, Question]:
    project = board.project
    kinds = {
        (seed.question.category, seed.question.subcategory): seed.question for seed in reversed(project.seeds)
    }
    likes = {
        content_id("key word", number, kind, count): like
        for kind, like in kinds.items()
        for count in range(project.settings.questions.new_key_words)
    }
    written = generator.write(key_word_task(slot, like) for slot, like in likes.items())
    return {
        content_id("question", slot): replace(likes[slot], key_word=attempt.value)
        for slot, attempt in written.items()
    }


def _examples(earlier: Sequence[Question], like: Question, number: int, seed: int) -> list[Question]:
    """The latest round first, and the key word's own questions next to the request."""
    key = key_word_id(like)
    ranked = sorted(
        earlier, key=lambda each: (-each.round, seeded_rank(seed, f"round {number} {key}", each.id))
    )
    own = [each for each in ranked if key_word_id(each) == key]
    others = [each for each in ranked if key_word_id(each) != key]
    return [*others[:_OTHER_EXAMPLES], *own[:_OWN_EXAMPLES]]
