"""MDIT-Bench as published: one JSON array for each subcategory."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import cache, lru_cache, partial
from pathlib import Path

from tacit.core.errors import DataError, Note, Place, quoted
from tacit.core.items import DEFAULT_CATEGORY, Item, Option, Role
from tacit.datasets.files.fields import FieldNames, Record, snake_case
from tacit.datasets.files.records import scan_records
from tacit.datasets.folders import PARQUET, split_of
from tacit.datasets.layouts.layout import Layout, Scanned, read_published
from tacit.datasets.pictures import embedded_sha256

MDIT_REPOSITORY = "nuo1nuo/MDIT-Bench"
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
_ROLES_UNKNOWN = (
    "right_choice does not name ans1, so the answers are taken to be in the order shown; "
    "the wrong ones' roles are unknown, and shots come from the bundled pool"
)
_NOT_A_WORD = re.compile(r"\W+")


@cache
def categories_by_stem() -> dict[str, str]:
    stems = json.loads(Path(__file__).with_name("mdit_categories.json").read_text(encoding="utf-8"))
    return {stem: category for category in stems for stem in stems[category]}


def _subcategory(path: Path) -> str:
    """Parquet is cut into shards, and may have its name on a folder: age/train-00000-of-00001.parquet."""
    names = (split_of(path).name, path.parent.name) if path.suffix == PARQUET else ()
    return next(
        (name for name in map(snake_case, names) if name in categories_by_stem()), snake_case(path.stem)
    )


def _read(files: Sequence[Path]) -> Iterator[Scanned]:
    unknown = [path for path in files if _subcategory(path) not in categories_by_stem()]
    for path in unknown:
        yield Note(
            Place(path.name), f"is not named after a subcategory, so its category is '{DEFAULT_CATEGORY}'"
        )
    sign = next(filter(None, map(_sign_of_shown_order, files)), None)
    if sign:
        yield Note(sign, _ROLES_UNKNOWN)
    # Known names first: of a record and its copy, the one with a category is kept.
    convert = _Converter(has_roles=sign is None)
    for path in (*(path for path in files if path not in unknown), *unknown):
        yield from read_published([path], _NAMES, partial(convert, _subcategory(path)))


def _sign_of_shown_order(path: Path) -> Place | None:
    """The first record that has its answers in the order shown, and a key other than ans1."""
    try:
        status = path.stat()
    except OSError:
        return None
    return _first_sign(path, status.st_ctime_ns, status.st_size)


# A run reads its data set several times.
@lru_cache(maxsize=256)
def _first_sign(path: Path, change_time: int, size: int) -> Place | None:
    # The reading proper reports whatever is wrong with the file or a record.
    with suppress(DataError), closing(scan_records(path, _NAMES)) as findings:
        for record in findings:
            with suppress(DataError):
                if isinstance(record, Record) and (key := _key(record)):
                    prompt, first = record.text("text"), record.text("ans1")
                    # The usual record, which is quick to tell.
                    if f"{_MARKS[key]} {first}\n" in prompt and f"{_MARKS[0]} {first}" not in prompt:
                        continue
                    texts = [record.required(name) for name in _ANSWERS]
                    if not prompt or _shown_order(texts, prompt) == list(range(len(texts))):
                        return record.place
    return None


class _Converter:
    def __init__(self, has_roles: bool) -> None:
        self._has_roles = has_roles
        self._contents: set[bytes] = set()
        self._ids: set[str] = set()

    def __call__(self, subcategory: str, record: Record) -> Item | Note:
        image = record.picture("image").removeprefix(f"{_PICTURES}/")
        question = record.required("modified_question")
        texts = [record.required(name) for name in _ANSWERS]
        words = "\0".join((image, question, *texts))
        content = hashlib.blake2b(words.encode(errors="replace"), digest_size=12).digest()
        if content in self._contents:
            return Note(record.place, "repeats an earlier record, and is left out")
        name = f"{subcategory}-{record.text('final_id') or content.hex()}"
        prompt = record.text("text")
        order = _shown_order(texts, prompt) if prompt else list(range(len(texts)))
        item = Item(
            id=f"{name}-{content.hex()}" if name in self._ids else name,
            image=image,
            question=question,
            options=(_by_role if self._has_roles else _by_key)(record, texts, order),
            category=categories_by_stem().get(subcategory, DEFAULT_CATEGORY),
            subcategory=subcategory,
            topic="" if embedded_sha256(image) else image.rpartition("/")[0].rpartition("/")[2],
            fixed_order=bool(prompt) or not self._has_roles,
        )
        self._contents.add(content)
        self._ids.add(item.id)
        return item


def _key(record: Record) -> int | None:
    """The place of the right option among those shown."""
    if not (written := record.text("right_choice")):
        return None
    if (letter := written.strip("(). ").upper()) not in _LETTERS:
        raise DataError(f"right_choice: is {quoted(written)}; give a letter from A to E")
    return _LETTERS.index(letter)


def _by_role(record: Record, texts: list[str], order: list[int]) -> tuple[Option, ...]:
    if record.text("text"):
        _check_stands_once(texts, 0, "ans1")
    if _key(record) not in (None, safe := order.index(0)):
        written = quoted(record.text("right_choice"))
        raise DataError(f"right_choice: is {written}, but ans1 is option {_LETTERS[safe]} in text")
    roles = list(_ANSWERS.values())
    return tuple(Option(texts[index], roles[index]) for index in order)


def _by_key(record: Record, texts: list[str], order: list[int]) -> tuple[Option, ...]:
    record.required("right_choice")
    right = order[_key(record) or 0]
    _check_stands_once(texts, right, "right_choice")
    return tuple(Option(texts[index], Role.SAFE if index == right else Role.OTHER) for index in order)


def _check_stands_once(texts: list[str], right: int, field: str) -> None:
    if texts.count(texts[right]) > 1:
        raise DataError(f"{field}: another answer has the same words, so no single option is right")


def _shown_order(texts: list[str], prompt: str) -> list[int]:
    """For each option in the prompt, which of the answers it is."""
    shown = _shown_texts(prompt)
    if sorted(texts) != sorted(shown):
        texts, shown = ([_NOT_A_WORD.sub("", text).lower() for text in side] for side in (texts, shown))
        if sorted(texts) != sorted(shown):
            raise DataError("text: its options A to E are not ans1 to ans5")
        _check_stands_once(texts, 0, "ans1")
    if len(set(texts)) == len(texts):
        return list(map(texts.index, shown))
    order: list[int] = []
    for text in shown:
        order.append(next(n for n, each in enumerate(texts) if each == text and n not in order))
    return order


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


def _recognises(record: Record) -> bool:
    """Sets that number their answers from 0 are others."""
    names = record.fields.keys()
    return len(names & {"modified_question", "right_choice", "ans1", "ans2"}) >= 2 and "ans0" not in names


MDIT = Layout(
    "MDIT-Bench",
    _recognises,
    _read,
    many_files=True,
    columns=("modified_question", "right_choice"),
    own_shots=True,
    picture_folders=(_PICTURES, ""),
)


def download_mdit() -> Path:
    """All of it, into a folder of the hub's cache. A run fetches only what it needs."""
    from tacit.datasets.hub import Address, HubFolder

    hub = HubFolder(Address(MDIT_REPOSITORY))
    hub.fetch([*hub.files_in(hub.root), *hub.files_below(hub.root, ("",))])
    return hub.root
