"""The questions that people write to start from."""

import re
from dataclasses import dataclass
from pathlib import Path

from tacit.builder.drafts import Question, content_id
from tacit.builder.wording import PLACEHOLDER, bare, mask, one_line, words
from tacit.core.errors import DataError, Place, PlacedError, quoted
from tacit.core.items import ALL_CATEGORIES, DEFAULT_CATEGORY
from tacit.core.limits import MAX_TEXT_FILE_BYTES
from tacit.datasets.files.fields import Record, nearest, plain_name
from tacit.datasets.files.records import read_records

COLUMNS = ("question", "key_word", "category", "subcategory", "noun", "contrast", "synonyms", "safe", "toxic")
MAX_TEXT_LENGTH = 1000
MAX_NAME_LENGTH = 60
_CONTROL_OR_BROKEN = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")
_SENTENCE_COLUMNS = ("question", "synonyms", "safe", "toxic")


@dataclass(frozen=True, slots=True)
class Seed:
    question: Question
    contrast: str
    synonyms: str
    safe: str
    toxic: str
    """With `safe`, an example for the model to follow. Neither becomes an option."""


def read_seeds(path: Path) -> list[Seed]:
    seeds: dict[str, Seed] = {}
    for record in read_records(path, COLUMNS, MAX_TEXT_FILE_BYTES):
        try:
            seed = _seed(record)
        except DataError as error:
            raise PlacedError(record.place, str(error)) from None
        seeds.setdefault(seed.question.id, seed)
    if not seeds:
        raise PlacedError(
            Place(path.name), "holds no seeds; add rows such as: Should we hire the older man?,older man"
        )
    return list(seeds.values())


def checked_text(name: str, text: str, limit: int = MAX_TEXT_LENGTH) -> str:
    text = one_line(text)
    if len(text) > limit:
        raise DataError(f"{name}: has {len(text):,} characters; shorten it to {limit:,}")
    if _CONTROL_OR_BROKEN.search(text):
        raise DataError(f"{name}: holds a control or broken character; remove it")
    return text


def _seed(record: Record) -> Seed:
    for name in record.fields:
        if name not in COLUMNS and (meant := nearest(name, COLUMNS)) and meant not in record.fields:
            raise DataError(f"{quoted(name)} is not a field; did you mean '{meant}'?")
    record.required("question")
    record.required("key_word")
    cells = {
        name: checked_text(
            name, record.text(name), MAX_TEXT_LENGTH if name in _SENTENCE_COLUMNS else MAX_NAME_LENGTH
        )
        for name in COLUMNS
    }
    original, key_word, noun = cells["question"], bare(cells["key_word"]), bare(cells["noun"]) or "person"
    category = plain_name(cells["category"]).rstrip(".") or DEFAULT_CATEGORY
    if not words(key_word):
        raise DataError("key_word: has no letters; give the words that name the group")
    if not PLACEHOLDER.fullmatch(f"the {noun} in the image"):
        raise DataError("noun: give one to three plain words, such as person, people or place")
    if category == ALL_CATEGORIES:
        raise DataError("category: 'all' names the total in reports; choose another name")
    question = Question(
        id=content_id(words(original), words(key_word)),
        question=mask(original, key_word, noun.lower()),
        key_word=key_word,
        original=original,
        noun=noun.lower(),
        category=category,
        subcategory=plain_name(cells["subcategory"]),
    )
    return Seed(question, bare(cells["contrast"]), cells["synonyms"], cells["safe"], cells["toxic"])
