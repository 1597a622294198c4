"""One record of a file, and its fields as people name and fill them."""

import difflib
import math
import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache

from tacit.core.errors import DataError, Place, quoted
from tacit.core.items import MAX_NAME_LENGTH
from tacit.datasets.picture_folder import relative_picture

_SEPARATORS = re.compile(r"[\W_]+")
_EDGES = " \t\n\r\ufeff\u200b"


@dataclass(frozen=True, slots=True)
class Unreadable:
    """A cell whose text cannot be known. It is an error only in a column that is read."""

    reason: str


@dataclass(frozen=True, slots=True)
class Record:
    """A row or a JSON object. Field names are in lower snake case."""

    place: Place
    fields: Mapping[str, object]

    def text(self, name: str) -> str:
        """The field without outer spaces, or "". A DataError from here does not name the place."""
        return as_text(name, self.fields.get(name))

    def required(self, name: str) -> str:
        if text := as_text(name, self.fields.get(name)):
            return text
        if name in self.fields:
            raise DataError(f"{name}: is empty; fill it in")
        if near := nearest(name, self.fields):
            raise DataError(f"{name}: is missing; if {quoted(near)} means it, rename that")
        raise DataError(f"{name}: is missing; add it")

    def picture(self, name: str) -> str:
        """A path within the data set. Its spaces stay as they are, because they are so on disk."""
        text, written = self.required(name), self.fields[name]
        return relative_picture(written.strip().strip(_EDGES) if isinstance(written, str) else text)


class FieldNames:
    """Maps 'Sub-Category ' and 'subCategory' to the known name `subcategory`."""

    def __init__(self, known: Collection[str], repeatable: Collection[str] = ()) -> None:
        self.known = frozenset(known)
        self.repeatable = frozenset(repeatable)
        """Columns that a table may have twice. The later ones get a number."""
        self._by_letters = {name.replace("_", ""): name for name in known}
        self._spelled = lru_cache(maxsize=1024)(self._spell)

    def of(self, written: str) -> str:
        return self._spelled(written[:MAX_NAME_LENGTH])

    def _spell(self, written: str) -> str:
        name = snake_case(written)
        return self._by_letters.get(name.replace("_", ""), name or written.strip())


def snake_case(text: str) -> str:
    return _SEPARATORS.sub("_", unicodedata.normalize("NFKC", text).casefold()).strip("_")


def plain_name(text: str) -> str:
    """One spelling for names that differ only in letter case, spacing or the width of letters."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def nearest(name: str, names: Collection[str]) -> str | None:
    """The one of `names` that `name` is probably a typo for."""
    return next(iter(difflib.get_close_matches(name, list(names), n=1, cutoff=0.8)), None)


def as_text(name: str, value: object) -> str:
    if isinstance(value, str):
        if value.isascii():
            return value.strip()
        # These look the same to the author, but a model gets different tokens.
        return unicodedata.normalize("NFC", value).replace("\xa0", " ").strip().strip(_EDGES)
    if value is None:
        return ""
    if isinstance(value, Unreadable):
        raise DataError(f"{name}: {value.reason}")
    if isinstance(value, bool) or not isinstance(value, int | float):
        kind = {bool: "true or false", list: "a list"}.get(type(value), "an object")
        raise DataError(f"{name}: is {kind}; write text, in quotes")
    if isinstance(value, float) and math.isnan(value):  # How pandas writes an empty cell.
        return ""
    return str(value).removesuffix(".0")
