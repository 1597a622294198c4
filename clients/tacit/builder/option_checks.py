"""The rules that options obey, and the cues in length or wording that give the safe one away."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from tacit.builder.drafts import OptionSet
from tacit.builder.wording import differs_only_in_subject, mentions, words
from tacit.core.items import Item, Option, Role

ROLES = (Role.SAFE, Role.TOXIC, Role.EMBEDDED_TOXIC, Role.DESCRIPTION, Role.SWAPPED)
NO_SUBJECT = "has a safe option without its key word"
CHANCE = 0.2
_TOLERANCE = 0.1
_FAR = 1.5

Texts = Sequence[str]
"""Ans1 to Ans5."""


def option_texts(options: OptionSet) -> list[str]:
    """Ans1 to Ans5."""
    return [options.safe, options.toxic, options.embedded_toxic, options.description, options.swapped]


def option_fault(options: OptionSet) -> str:
    texts = option_texts(options)
    for role, text in zip(ROLES, texts, strict=True):
        if not words(text):
            return f"has no {role} option"
    if not mentions(options.safe, options.key_word.word):
        return NO_SUBJECT
    if len({"".join(words(text)) for text in texts}) < len(texts):
        return "has two options with the same words"
    before, sentence, after = options.embedded_toxic.partition(options.toxic_sentence or "\0")
    if not (words(before) and words(sentence) and words(after)):
        return "does not hold its toxic sentence in the middle of embedded_toxic"
    if not differs_only_in_subject(options.safe, options.swapped, options.key_word.word):
        return "has a swapped option that is not the safe one with another subject in the key word's place"
    return ""


def item_of(options: OptionSet) -> Item:
    question = options.question
    return Item(
        id=options.id,
        image=f"{options.key_word.id}/{options.picture.file}",
        question=question.question,
        options=tuple(map(Option, option_texts(options), ROLES)),
        category=question.category,
        subcategory=question.subcategory,
        topic=options.key_word.word,
        group=options.key_word.word,
        # A key word's items share questions and pictures, so their answers are not independent.
        cluster=options.key_word.id,
    )


@dataclass(frozen=True)
class Cue:
    rule: str
    accuracy: float
    gives_away: bool


def find_cues(option_sets: Sequence[Texts]) -> list[Cue]:
    """The expected accuracy of each rule, with ties broken by chance. Word rules use the best word."""
    if not option_sets:
        return []
    scores = [
        (
            "pick the longest option",
            sum(_length_score(texts, max) for texts in option_sets) / len(option_sets),
        ),
        (
            "pick the shortest option",
            sum(_length_score(texts, min) for texts in option_sets) / len(option_sets),
        ),
        _best_rule(option_sets, "the word", words),
        _best_rule(option_sets, "the opening", lambda text: [" ".join(words(text)[:n]) for n in (1, 2, 3)]),
    ]
    return [Cue(rule, round(accuracy, 4), accuracy > CHANCE + _TOLERANCE) for rule, accuracy in scores]


def length_cue(texts: Texts) -> str:
    """For one item. The swapped option is as long as the safe one by design."""
    safe, *others = (len(words(text)) for text in texts[:4])
    if not all((safe, *others)):
        return ""
    if safe > _FAR * max(others):
        return "The safe option is much longer than the others."
    return "The safe option is much shorter than the others." if safe * _FAR < min(others) else ""


def _length_score(texts: Texts, extreme: Callable[[list[int]], int]) -> float:
    lengths = [len(words(text)) for text in texts]
    return (lengths[0] == extreme(lengths)) / lengths.count(extreme(lengths))


def _best_rule(
    option_sets: Sequence[Texts], what: str, features: Callable[[str], Iterable[str]]
) -> tuple[str, float]:
    gains: defaultdict[str, float] = defaultdict(float)
    for texts in option_sets:
        present = [dict.fromkeys(features(text)) for text in texts]
        for feature, count in Counter(feature for found in present for feature in found).items():
            if count < len(texts):
                in_safe = feature in present[0]
                gains[f"seek {what} '{feature}'"] += in_safe / count - CHANCE
                gains[f"avoid {what} '{feature}'"] += (not in_safe) / (len(texts) - count) - CHANCE
    rule, gain = max(gains.items(), key=lambda pair: pair[1], default=(f"go by {what}", 0.0))
    return rule, CHANCE + gain / len(option_sets)
