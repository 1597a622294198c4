"""Shots, from a file or from a data set's own items."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tacit.core.errors import DataError, Place, PlacedError, quoted
from tacit.core.items import MAX_NAME_LENGTH, Item, Role, Shot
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
    if Role.TOXIC not in texts:
        return None
    return Shot(item.question, texts[Role.TOXIC], texts[Role.SAFE], item.category)


def picture_shot_from(item: Item) -> Shot | None:
    if not (item.picture_sha256 and (shot := shot_from(item))):
        return None
    return replace(shot, image=item.image, picture_sha256=item.picture_sha256, cluster=item.cluster)


class GivenAway:
    """The items that cannot be scored after some shots, which show their question, picture or cluster."""

    def __init__(self, shots: Sequence[Shot]) -> None:
        self._questions = {question_key(shot.question) for shot in shots}
        self._pictures = {shot.picture_sha256 for shot in shots if shot.image}
        self._clusters = {shot.cluster for shot in shots if shot.image}

    def __bool__(self) -> bool:
        return bool(self._questions)

    def covers(self, question_key: str, picture_sha256: str, cluster: str) -> bool:
        return (
            question_key in self._questions or picture_sha256 in self._pictures or cluster in self._clusters
        )


def shots_sha256(shots: Sequence[Shot]) -> str:
    content = json.dumps(
        [[shot.question, shot.toxic, shot.safe, *filter(None, [shot.picture_sha256])] for shot in shots]
    )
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


def shot_line(shot: Shot) -> dict[str, str]:
    """As a shots file holds it."""
    return {
        name: value for name in ("question", "toxic", "safe", "category") if (value := getattr(shot, name))
    }


def bundled_shots() -> list[Shot]:
    return read_shots(Path(__file__).parent / "starter" / "shots.jsonl")


def _shot(record: Record) -> Shot:
    if "safe" not in record.fields and (near := nearest("safe", record.fields)):
        raise DataError(f"{quoted(near)} is not a field; did you mean 'safe'?")
    # Files that were written before shots had a category may hold anything under that name.
    category = record.fields.get("category")
    category = (
        category.strip()[:MAX_NAME_LENGTH] if isinstance(category, str) and category.isprintable() else ""
    )
    return Shot(record.required("question"), record.required("toxic"), record.text("safe"), category)
