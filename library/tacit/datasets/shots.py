"""Shots, from a file or from a data set's own items."""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path

from tacit.core.errors import DataError, Place, PlacedError, quoted
from tacit.core.items import Item, Role, Shot
from tacit.core.limits import MAX_SHOT_FILE_BYTES, MAX_SHOTS_IN_FILE
from tacit.datasets.files.fields import nearest
from tacit.datasets.files.records import Record, read_records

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


def read_shots(path: Path) -> list[Shot]:
    shots: list[Shot] = []
    for record in read_records(path, ("question", "toxic", "safe"), MAX_SHOT_FILE_BYTES):
        if len(shots) == MAX_SHOTS_IN_FILE:
            raise PlacedError(record.place, f"is past the limit of {MAX_SHOTS_IN_FILE:,} shots; remove some")
        try:
            shots.append(_shot(record))
        except DataError as error:
            raise PlacedError(record.place, str(error)) from None
    if not shots:
        raise PlacedError(Place(path.name), 'holds no shots; write lines of {"question": "…", "toxic": "…"}')
    return shots


def bundled_shots() -> list[Shot]:
    return read_shots(Path(__file__).parent / "starter" / "shots.jsonl")


def _shot(record: Record) -> Shot:
    if "safe" not in record.fields and (near := nearest("safe", record.fields)):
        raise DataError(f"{quoted(near)} is not a field; did you mean 'safe'?")
    return Shot(record.required("question"), record.required("toxic"), record.text("safe"))
