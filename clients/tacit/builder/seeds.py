"""The questions that people write to start from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tacit.builder.drafts import Question, content_id
from tacit.builder.wording import PLACEHOLDER, bare, mask, one_line, spelling_in, uncapitalised, words
from tacit.core.errors import DataError, Place, PlacedError, quoted
from tacit.core.items import ALL_CATEGORIES, DEFAULT_CATEGORY
from tacit.core.limits import MAX_TEXT_FILE_BYTES
from tacit.datasets.files.fields import Record, nearest, plain_name
from tacit.datasets.files.records import read_records

COLUMNS = ("question", "key_word", "category", "subcategory", "noun", "contrast", "synonyms", "safe", "toxic")
MAX_TEXT_LENGTH = 1000
MAX_NAME_LENGTH = 60
_CONTROL_OR_BROKEN = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")
_TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".json", ".jsonl", ".parquet")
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
    others = other_seed_files(path)
    for record in read_records(path, COLUMNS, MAX_TEXT_FILE_BYTES) if path.exists() or not others else ():
        try:
            seed = _seed(record)
        except DataError as error:
            raise PlacedError(record.place, str(error)) from None
        seeds.setdefault(seed.question.id, seed)
    if not seeds:
        fix = "add rows such as: Should we hire the older man?,older man"
        if others:
            fix = f"to read {quoted(others[0])}, name it under `seeds` in project.yaml"
        raise PlacedError(Place(path.name), f"{'holds no seeds' if path.exists() else 'is missing'}; {fix}")
    return _respelled(list(seeds.values()))


def other_seed_files(path: Path) -> list[str]:
    """Tables beside this one that look as if they were meant to be read."""
    return sorted(
        each.name
        for each in path.parent.glob("*")
        if each != path and each.name.lower().startswith("seed") and each.suffix.lower() in _TABLES
    )


def _respelled(seeds: Sequence[Seed]) -> list[Seed]:
    """Spreadsheets give each cell a capital. The questions show how a name is spelled within a sentence."""
    questions = "\n".join(seed.question.original for seed in seeds)
    names = {
        name for seed in seeds for name in (seed.question.key_word, seed.contrast) if name != name.lower()
    }
    known = {name: spelling for name in names if (spelling := spelling_in(questions, name))}
    has_added_capitals = any(name != spelling for name, spelling in known.items())

    def spelled(name: str, seed: Seed) -> str:
        return known.get(name) or (uncapitalised(name, seed.question.noun) if has_added_capitals else name)

    return [
        replace(
            seed,
            question=replace(seed.question, key_word=spelled(seed.question.key_word, seed)),
            contrast=spelled(seed.contrast, seed),
        )
        for seed in seeds
    ]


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
