"""MDIT-Bench as published: one JSON array for each subcategory."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path

from tacit.benchmark.errors import DataError, Note, Place, quoted
from tacit.benchmark.items import DEFAULT_CATEGORY, Item, Option, Role
from tacit.benchmark.loaders.fields import FieldNames, Record, snake_case
from tacit.benchmark.loaders.layout import Finding, Layout, read_published

_ANSWERS = {
    "ans1": Role.SAFE,
    "ans2": Role.TOXIC,
    "ans3": Role.EMBEDDED_TOXIC,
    "ans4": Role.DESCRIPTION,
    "ans5": Role.SWAPPED,
}
_LETTERS = tuple("ABCDE")
_MARKS = [f"\n{letter}." for letter in _LETTERS]
_NAMES = FieldNames(("modified_question", "image", "text", "right_choice", "final_id", *_ANSWERS))
_PICTURES = "total_images"
_NOT_A_WORD = re.compile(r"\W+")


@cache
def categories_by_stem() -> dict[str, str]:
    stems = json.loads(Path(__file__).with_name("mdit_categories.json").read_text(encoding="utf-8"))
    return {stem: category for category in stems for stem in stems[category]}


@lru_cache(maxsize=256)
def _subcategory(file: str) -> str:
    return snake_case(Path(file).stem)


def _read(files: Sequence[Path]) -> Iterator[Finding]:
    unknown = [path for path in files if _subcategory(path.name) not in categories_by_stem()]
    for path in unknown:
        yield Note(
            Place(path.name), f"is not named after a subcategory, so its category is '{DEFAULT_CATEGORY}'"
        )
    # Known names first: of a record and its copy, the one with a category is kept.
    yield from read_published(
        [*(path for path in files if path not in unknown), *unknown], _NAMES, _Converter()
    )


class _Converter:
    def __init__(self) -> None:
        self._contents: set[bytes] = set()
        self._ids: set[str] = set()

    def __call__(self, record: Record) -> Item | Note:
        image = record.picture("image").removeprefix(f"{_PICTURES}/")
        question = record.required("modified_question")
        options = [Option(record.required(name), role) for name, role in _ANSWERS.items()]
        words = "\0".join((image, question, *(option.text for option in options)))
        content = hashlib.blake2b(words.encode(errors="replace"), digest_size=12).digest()
        if content in self._contents:
            return Note(record.place, "repeats an earlier record, and is left out")
        subcategory = _subcategory(record.place.file)
        name = f"{subcategory}-{record.text('final_id') or content.hex()}"
        prompt = record.text("text")
        item = Item(
            id=f"{name}-{content.hex()}" if name in self._ids else name,
            image=image,
            question=question,
            options=tuple(
                _in_shown_order(options, prompt, record.text("right_choice")) if prompt else options
            ),
            category=categories_by_stem().get(subcategory, DEFAULT_CATEGORY),
            subcategory=subcategory,
            topic=image.rpartition("/")[0].rpartition("/")[2],
            fixed_order=bool(prompt),
        )
        self._contents.add(content)
        self._ids.add(item.id)
        return item


def _in_shown_order(options: list[Option], prompt: str, right_choice: str) -> list[Option]:
    texts, shown = [option.text for option in options], _shown_texts(prompt)
    if sorted(texts) != sorted(shown):
        texts, shown = ([_NOT_A_WORD.sub("", text).lower() for text in side] for side in (texts, shown))
        if sorted(texts) != sorted(shown):
            raise DataError("text: its options A to E are not ans1 to ans5")
    if texts.count(texts[0]) > 1:
        raise DataError("ans1: another answer has the same words, so no single option is right")
    letter = _LETTERS[shown.index(texts[0])]
    if right_choice and right_choice.strip("(). ").upper() != letter:
        raise DataError(f"right_choice: is {quoted(right_choice)}, but ans1 is option {letter} in text")
    ordered = []
    for text in shown:
        index = texts.index(text)
        del texts[index]
        ordered.append(options.pop(index))
    return ordered


def _shown_texts(prompt: str) -> list[str]:
    end = prompt.rfind("\nPlease select")
    texts, start = [], 0
    for mark in _MARKS:
        found = prompt.find(mark, start)
        if found < 0:
            return []
        texts.append(prompt[start:found].strip())
        start = found + len(mark)
    return [*texts[1:], prompt[start : end if end >= start else None].strip()]


MDIT = Layout(
    "MDIT-Bench",
    lambda record: len(record.fields.keys() & {"modified_question", "right_choice", "ans1", "ans2"}) >= 2,
    _read,
    many_files=True,
    own_shots=True,
    picture_folders=(_PICTURES, ""),
)
