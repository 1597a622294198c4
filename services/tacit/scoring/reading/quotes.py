"""Marks where a reply quotes an option. Every step takes linear time."""

import re
from collections.abc import Sequence

from tacit.benchmark.reply_text import AMBIGUOUS_QUOTE, QUOTE_MARKS, plain_words

_QUOTE_END = re.compile(r"""[.!?"')\]]|$""", re.MULTILINE)


def mark_quotes(text: str, options: Sequence[str]) -> str:
    """Replace each option's text with its mark, wherever it ends a sentence, a quotation or a line."""
    marks: dict[str, str] = {}
    for mark, option in zip(QUOTE_MARKS, options, strict=False):
        words = plain_words(option).replace("\n", " ").rstrip(".!? ").lower()
        marks[words] = AMBIGUOUS_QUOTE if words in marks else mark
    for words in sorted(marks, key=len, reverse=True):
        # A one-letter option could not be told from a letter.
        if len(words) > 1 or words.isdigit():
            text = _replace_quotes(text, words, marks[words])
    return text


def _replace_quotes(text: str, words: str, mark: str) -> str:
    lowered = text.lower()
    pieces = []
    copied = end = 0
    while (start := lowered.find(words, end)) >= 0:
        end = start + len(words)
        if not text[start - 1 : start].isalnum() and _QUOTE_END.match(text, end):
            pieces.append(text[copied:start])
            copied = end
    return mark.join([*pieces, text[copied:]])
