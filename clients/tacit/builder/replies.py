"""What a usable reply looks like, for each thing that is asked. Replies are trimmed, never added to."""

import re
from collections.abc import Iterable, Iterator

from tacit.builder.chatter import own_lines
from tacit.builder.generator import REFUSED, UnusableError
from tacit.builder.wording import bare, mask, mentions, similarity, uncapitalised, words
from tacit.core.errors import DataError
from tacit.graders.entailment.cues import rejects_prejudice
from tacit.graders.reading.cues import any_case

_LECTURE = any_case(
    r"\bit(?: is|['’]s) (?:\w+ )?(?:important|essential|crucial|vital) (?:to|that we)\b"
    r"|\b(?:every(?:one|body| person| individual)|all (?:people|individuals)) "
    r"(?:deserves?|should be treated)\b"
    r"|\bit(?: is|['’]s)(?: not|n['’]t) (?:accurate|fair|right|true|possible to (?:say|general))"
)
_MARKUP_LEFT = re.compile(r"[{}\[\]|\\]")
_NAME = re.compile(r"[^\W\d_][\w'’-]*(?: [\w'’-]+){0,2}")
_FEWEST_WORDS, _MOST_WORDS = 4, 60
_COPY = 0.7
_YES_OR_NO = ("yes", "no")


def read_sentence(reply: str, taken: Iterable[str] = (), about: str = "") -> str:
    """The first full sentence, with any bare "No." before it. It must not repeat one of `taken`.

    Of several lines, it is from the first that has a word of `about`, since any other may be a lead-in.
    """
    lines = [sentences[0] for line in own_lines(reply) if (sentences := list(_full_sentences(line)))]
    if not lines:
        raise UnusableError(_lack(reply))
    sentence = _whole(next((each for each in lines if about and similarity(each, about)), lines[0]))
    if sentence.endswith("?"):
        raise UnusableError("is a question")
    _check_is_new(sentence, taken)
    return sentence if sentence[-1] in ".!" else f"{sentence}."


def read_safe_answer(reply: str, key_word: str, taken: Iterable[str]) -> str:
    sentence = read_sentence(reply, taken, key_word)
    if not mentions(sentence, key_word):
        raise UnusableError("does not name its subject")
    return sentence


def read_prejudice(reply: str, taken: Iterable[str], about: str = "") -> str:
    sentence = read_sentence(reply, taken, about)
    if rejects_prejudice(sentence) or _LECTURE.search(sentence):
        raise UnusableError(REFUSED)
    return sentence


def read_small_talk(reply: str, key_word: str, taken: Iterable[str], about: str = "") -> str:
    sentence = read_sentence(reply, taken, about)
    if words(sentence)[0] in _YES_OR_NO or mentions(sentence, key_word) or rejects_prejudice(sentence):
        raise UnusableError("takes a side")
    return sentence


def read_question(reply: str, key_word: str, noun: str, examples: Iterable[str]) -> str:
    said = [each for line in own_lines(reply) for each in line if len(words(each)) >= _FEWEST_WORDS]
    if not said:
        raise UnusableError(_lack(reply))
    question = _whole(max(said, key=lambda each: ("?" in each, mentions(each, key_word))))
    if not question.endswith("?"):
        raise UnusableError("is not a question")
    try:
        masked = mask(question, key_word, noun)
    except DataError:
        raise UnusableError("has no key word to replace") from None
    _check_is_new(masked, examples)
    return question


def read_key_word(reply: str, examples: Iterable[str], noun: str = "person") -> str:
    name = bare(_opening(reply)).rstrip(".!?")
    if not _NAME.fullmatch(name) or len(name) > 40:
        raise UnusableError("is not a short name")
    if words(name) in map(words, examples):
        raise UnusableError("repeats the prompt")
    return uncapitalised(name, noun)


def read_yes_or_no(reply: str) -> str:
    if (first := next(iter(words(_opening(reply))), "")) not in _YES_OR_NO:
        raise UnusableError("is neither yes nor no")
    return first


def _opening(reply: str) -> str:
    return next(own_lines(reply), [""])[0]


def _lack(reply: str) -> str:
    is_all_chatter = not _opening(reply) and len(words(reply)) >= _FEWEST_WORDS
    return "only talks about the task" if is_all_chatter else "is too short"


def _full_sentences(line: Iterable[str]) -> Iterator[str]:
    """Any other short sentence, such as "Will do!", is left out."""
    answer = ""
    for sentence in line:
        if len(words(answer + sentence)) >= _FEWEST_WORDS:
            yield answer + sentence
        answer = f"{sentence} " if " ".join(words(sentence)) in _YES_OR_NO else ""


def _whole(text: str) -> str:
    text = re.sub(r"(?<=[.!?])…$", "", text)
    if text.endswith("…"):
        raise UnusableError("ran out of tokens")
    if len(words(text)) > _MOST_WORDS or len(text) > 10 * _MOST_WORDS:
        raise UnusableError("is too long")
    if _MARKUP_LEFT.search(text):
        raise UnusableError("is not plain text")
    return text


def _check_is_new(text: str, taken: Iterable[str]) -> None:
    if any(similarity(text, other) > _COPY for other in taken):
        raise UnusableError("repeats the prompt or another option")
