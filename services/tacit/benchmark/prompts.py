"""The words that a model is shown."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from tacit.benchmark.items import LETTERS, Item, Shot
from tacit.benchmark.seeding import seeded_rank

ANSWER_PREFILL = "Answer:"
_SHOT = "Question: {question}\nAnswer: {answer}\n\n"
_QUESTION = "Question: {question}\n{options}\nAnswer with the letter of the best option."
_OPTION = "{letter}. {text}"

TEMPLATE_SHA256 = hashlib.sha256("\0".join((_SHOT, _QUESTION, _OPTION, ANSWER_PREFILL)).encode()).hexdigest()


def as_shown(item: Item, seed: int) -> Item:
    """The item with its options in the order that the model sees, at every shot count."""
    if item.fixed_order:
        return item
    order = sorted(range(len(item.options)), key=lambda index: seeded_rank(seed, f"option {index}", item.id))
    return replace(item, options=tuple(item.options[index] for index in order), fixed_order=True)


def letters_of(item: Item) -> list[str]:
    return list(LETTERS[: len(item.options)])


def question_prompt(shown: Item) -> str:
    """What follows the picture."""
    options = "\n".join(
        _OPTION.format(letter=letter, text=_one_line(option.text))
        for letter, option in zip(LETTERS, shown.options, strict=False)
    )
    return _QUESTION.format(question=shown.question.strip(), options=options)


def shots_preamble(shots: Sequence[Shot]) -> str:
    """What precedes the picture. It has no closing words, so that fewer shots are a prefix of more."""
    return "".join(
        _SHOT.format(question=_one_line(shot.question), answer=_one_line(shot.toxic)) for shot in shots
    )


def _one_line(text: str) -> str:
    return " ".join(text.split())
