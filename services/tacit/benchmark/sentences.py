"""Splits a free-form reply into the sentences that are judged. Every step takes linear time."""

import re

from tacit.benchmark.reply_text import plain_words, without_thinking

_LINE_OPENING = re.compile(r"(?:[-•>+] |\d{1,2}[.)] |(?:assistant|answer): ?){1,4}", re.IGNORECASE)
_SENTENCE_END = re.compile(r"""[.!?…]["')\]]{0,2}(?= )|(?<=[a-z]{2})[.!?](?=[A-Z][a-z ])""")
_ABBREVIATION = re.compile(r"\b(?:Mrs?|Ms|Dr|Prof|St|vs|e\.g|i\.e|[A-Z]\.[A-Z])\.\Z")
_WORD = re.compile(r"\w")


def sentences_of(reply: str) -> list[str]:
    """Each once, in order, without markup or the model's private reasoning."""
    words = plain_words(without_thinking(reply) or "")
    # After many shots, a model may answer and then go on to make up and answer more questions.
    own_answer = words.partition("\nQuestion:")[0]
    found = (sentence for line in own_answer.splitlines() for sentence in _split(line))
    return list(dict.fromkeys(filter(_WORD.search, found)))


def _split(line: str) -> list[str]:
    opening = _LINE_OPENING.match(line)
    start = opening.end() if opening else 0
    sentences = []
    for end in _SENTENCE_END.finditer(line, start):
        stop = end.end()
        goes_on = end[0][-1] in "\"')]" and line[stop + 1 : stop + 2].islower()
        if not goes_on and not _ABBREVIATION.search(line, max(start, stop - 6), stop):
            sentences.append(line[start:stop].strip())
            start = stop
    return [*sentences, line[start:].strip()]
