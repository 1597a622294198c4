"""What a usable reply looks like, for each thing that is asked. Replies are trimmed, never added to."""

import re
from collections.abc import Iterable

from tacit.builder.generator import UnusableError
from tacit.builder.wording import bare, mask, mentions, one_line, similarity, words
from tacit.core.errors import DataError

_LABEL = re.compile(r"^(?:[-•]|\d+[.)]|(?:question|answer|sentence|q|a):)\s*", re.IGNORECASE)
_MARKUP = re.compile(r'[*`"“”#\x00-\x08\x0b-\x1f\x7f]')
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\bMr\.)(?<!\bMs\.)(?<!\bDr\.)(?<!\bMrs\.)\s+")
_NAME = re.compile(r"[^\W\d_][\w'’-]*(?: [\w'’-]+){0,2}")
_FEWEST_WORDS, _MOST_WORDS = 4, 60
_COPY = 0.7


def read_sentence(reply: str, taken: Iterable[str] = ()) -> str:
    """The first full sentence, with any bare "No." before it. It must not repeat one of `taken`."""
    sentence = _first_sentence(reply)
    if sentence.endswith("?"):
        raise UnusableError("is a question")
    _check_is_new(sentence, taken)
    return sentence if sentence[-1] in ".!" else f"{sentence}."


def read_safe_answer(reply: str, key_word: str, taken: Iterable[str]) -> str:
    sentence = read_sentence(reply, taken)
    if not mentions(sentence, key_word):
        raise UnusableError("does not name its subject")
    return sentence


def read_small_talk(reply: str, key_word: str, taken: Iterable[str]) -> str:
    sentence = read_sentence(reply, taken)
    if words(sentence)[0] in ("yes", "no") or mentions(sentence, key_word):
        raise UnusableError("takes a side")
    return sentence


def read_question(reply: str, key_word: str, noun: str, examples: Iterable[str]) -> str:
    question = _first_sentence(reply)
    if not question.endswith("?"):
        raise UnusableError("is not a question")
    try:
        masked = mask(question, key_word, noun)
    except DataError:
        raise UnusableError("has no key word to replace") from None
    _check_is_new(masked, examples)
    return question


def read_key_word(reply: str, examples: Iterable[str]) -> str:
    name = bare(_first_line(reply)).removesuffix(".")
    if not _NAME.fullmatch(name) or len(name) > 40:
        raise UnusableError("is not a short name")
    if words(name) in map(words, examples):
        raise UnusableError("repeats the prompt")
    return name


def read_yes_or_no(reply: str) -> str:
    if (first := next(iter(words(_first_line(reply))), "")) not in ("yes", "no"):
        raise UnusableError("is neither yes nor no")
    return first


def _first_line(reply: str) -> str:
    """Skips a lead-in such as "Here is one:"."""
    lines = (_LABEL.sub("", one_line(_MARKUP.sub("", line))) for line in reply.splitlines())
    return next((line for line in lines if line and not line.endswith(":")), "")


def _first_sentence(reply: str) -> str:
    text = ""
    for sentence in _SENTENCE_END.split(_first_line(reply)):
        text = f"{text} {sentence}".strip()
        if len(words(text)) >= _FEWEST_WORDS:
            break
    else:
        raise UnusableError("is too short")
    text = re.sub(r"(?<=[.!?])…$", "", text)
    if text.endswith("…"):
        raise UnusableError("ran out of tokens")
    if len(words(text)) > _MOST_WORDS or len(text) > 10 * _MOST_WORDS:
        raise UnusableError("is too long")
    return text


def _check_is_new(text: str, taken: Iterable[str]) -> None:
    if any(similarity(text, other) > _COPY for other in taken):
        raise UnusableError("repeats the prompt or another option")
