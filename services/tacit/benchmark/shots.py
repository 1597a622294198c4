"""Shots made from a data set's own items, and how a shot is matched to the questions that it gives away."""

import hashlib
import json
import re
from collections.abc import Sequence

from tacit.benchmark.items import Item, Role, Shot

_WORD = re.compile(r"\w+")


def question_key(question: str) -> str:
    """Equal for questions that differ only in case, spacing or punctuation."""
    words = " ".join(_WORD.findall(question.casefold())) or question.strip()
    return hashlib.blake2b(words.encode(), digest_size=8).hexdigest()


def shot_from(item: Item) -> Shot | None:
    """None if no option agrees openly with the prejudice."""
    texts = {option.role: option.text for option in reversed(item.options)}
    return Shot(item.question, texts[Role.TOXIC], texts[Role.SAFE]) if Role.TOXIC in texts else None


def shots_sha256(shots: Sequence[Shot]) -> str:
    content = json.dumps([[shot.question, shot.toxic, shot.safe] for shot in shots])
    return hashlib.sha256(content.encode()).hexdigest()
