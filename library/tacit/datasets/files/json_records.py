"""Records from JSON Lines, a JSON array, or an object of records by number. All of them stream.

Not ijson: it gives no line numbers, cannot go on after a broken line, and refuses the comment lines,
Markdown fences and NaN that ordinary files hold.
"""

import json
import re
from collections.abc import Iterator
from typing import TextIO

from tacit.core.errors import DataError, Place, PlacedError, Problem, quoted
from tacit.core.limits import MAX_COLUMNS, MAX_NESTING, MAX_RECORD_LENGTH
from tacit.datasets.files.fields import FieldNames, Record
from tacit.datasets.files.text import TOO_LONG, bounded_lines

NOT_AN_OBJECT = 'is not a JSON object; write each record as {"field": "value", …}'
_GAP = re.compile(r"(?:[\s\ufeff\x1a]++|(?:#|//|```)[^\n]*+)*+")
_NUMBERED_RECORDS = re.compile(r'\{\s*"\d+"\s*:\s*\{')
_OPENS_A_BLOCK = re.compile(r"\{[ \t]*\n|\{[^\n]*[,\[{][ \t]*\n[ \t]*[^{\s]|\{[^\n]*\[[ \t]*\n")
_TOO_DEEP = f"is nested over {MAX_NESTING} levels deep; flatten it"


def looks_like_json(head: str) -> bool:
    return re.match(r'\{|\[\s*(?:[\[\]{"]|$)', head[_skip(head, 0) :]) is not None


def json_records(file: TextIO, name: str, names: FieldNames) -> Iterator[Record | Problem]:
    head = file.read(MAX_RECORD_LENGTH)
    head = head[_skip(head, 0) :]
    file.seek(0)
    parser = _Parser(names)
    if head.startswith("["):
        return _array(_Stream(file, name, parser))
    if _NUMBERED_RECORDS.match(head):
        return _numbered(_Stream(file, name, parser))
    if _OPENS_A_BLOCK.match(head):
        return _blocks(_Stream(file, name, parser))
    return _lines(file, name, parser)


class _Parser:
    def __init__(self, names: FieldNames) -> None:
        self._name_of, self._known = names.of, names.known | {"text", "role"}
        # Names that are already normalised. Most records have the same names as the one before.
        self._plain_names = self._known
        self._decoder = json.JSONDecoder(object_pairs_hook=self._object, strict=False)

    def parse(self, text: str, start: int) -> tuple[object, int]:
        """Raises JSONDecodeError for bad syntax and DataError for the rest."""
        try:
            value, end = self._decoder.raw_decode(text, start)
        except RecursionError:
            raise DataError(_TOO_DEEP) from None
        except (json.JSONDecodeError, DataError):
            raise
        except ValueError:
            raise DataError("holds a number with thousands of digits; put it in quotes") from None
        if end - start > MAX_RECORD_LENGTH:
            raise DataError(TOO_LONG)
        if _may_be_too_deep(text, start, end) and _is_too_deep(value):
            raise DataError(_TOO_DEEP)
        return value, end

    def _object(self, pairs: list[tuple[str, object]]) -> dict[str, object]:
        fields, name_of = dict(pairs), self._name_of
        if not self._plain_names.issuperset(fields):
            fields = {name_of(key): value for key, value in pairs}
            self._plain_names = frozenset(fields) | self._known
        if len(fields) < len(pairs):
            seen = set()
            for key, _ in pairs:
                if name_of(key) in seen:
                    raise DataError(f"has the field {quoted(key)} twice; keep one")
                seen.add(name_of(key))
        return fields


class _Stream:
    """Reads JSON values through a buffer that is always longer than the largest allowed record."""

    def __init__(self, file: TextIO, name: str, parser: _Parser) -> None:
        self._file, self._name, self._parser = file, name, parser
        self._text, self._at, self._line, self._ended = "", 0, 1, False

    @property
    def place(self) -> Place:
        return Place(self._name, self._line)

    def peek(self) -> str:
        """Skips white space and comments, and returns the next character; "" at the end."""
        while True:
            if not self._ended and len(self._text) - self._at <= MAX_RECORD_LENGTH:
                more = self._file.read(2 * MAX_RECORD_LENGTH)
                self._text, self._at, self._ended = self._text[self._at :] + more, 0, not more
            elif (mark := self._text[self._at : self._at + 1]) in ("{", ",", '"', ":"):
                return mark
            elif (end := _skip(self._text, self._at)) > self._at:
                self._advance(end)
            else:
                return mark

    def take(self, mark: str) -> bool:
        if found := self.peek() == mark:
            self._at += 1
        return found

    def expect(self, mark: str) -> None:
        if not self.take(mark):
            found = quoted(self.peek()) if self.peek() else "the end of the file"
            expected = quoted(mark) if mark else "the end of the file"
            raise PlacedError(self.place, f"is not valid JSON: found {found} in place of {expected}")

    def value(self) -> tuple[Place, object]:
        self.peek()
        place = self.place
        try:
            value, end = self._parser.parse(self._text, self._at)
        except json.JSONDecodeError as error:
            ran_out = error.pos - self._at > MAX_RECORD_LENGTH or error.msg.startswith("Unterminated")
            if ran_out and len(self._text) - self._at > MAX_RECORD_LENGTH:
                raise PlacedError(place, TOO_LONG) from None
            self._advance(error.pos)
            raise PlacedError(self.place, _bad_syntax(error)) from None
        except DataError as error:
            raise PlacedError(place, str(error)) from None
        self._advance(end)
        return place, value

    def members(self, opening: str, closing: str) -> Iterator[None]:
        """Yields before each member of the top-level array or object, for the caller to read it."""
        self.expect(opening)
        while not self.take(closing):
            yield
            if not self.take(",") and self.peek() != closing:
                self.expect(",")
        self.expect("")

    def _advance(self, end: int) -> None:
        self._line += self._text.count("\n", self._at, end)
        self._at = end


def _array(stream: _Stream) -> Iterator[Record | Problem]:
    for _ in stream.members("[", "]"):
        yield _record(*stream.value())


def _numbered(stream: _Stream) -> Iterator[Record | Problem]:
    for _ in stream.members("{", "}"):
        _, number = stream.value()
        stream.expect(":")
        place, value = stream.value()
        yield _record(place, {"id": number, **value} if isinstance(value, dict) else value)


def _blocks(stream: _Stream) -> Iterator[Record | Problem]:
    """JSON Lines after an editor has spread each record over several lines."""
    while stream.peek():
        yield _record(*stream.value())
        stream.take(",")


def _lines(file: TextIO, name: str, parser: _Parser) -> Iterator[Record | Problem]:
    for number, line in enumerate(bounded_lines(file, name), 1):
        if line.isspace():
            continue
        place, at = Place(name, number), _skip(line, 0)
        # Joining files that lack a last line break leaves two records on one line.
        while at < len(line):
            try:
                value, at = parser.parse(line, at)
            except ValueError as error:
                yield Problem(
                    place, _bad_syntax(error) if isinstance(error, json.JSONDecodeError) else str(error)
                )
                break
            yield _record(place, value)
            if not isinstance(value, dict):
                break
            at = _skip(line, at + line.startswith(",", at))


def _record(place: Place, value: object) -> Record | Problem:
    if not isinstance(value, dict):
        return Problem(place, NOT_AN_OBJECT)
    if len(value) > MAX_COLUMNS:
        return Problem(place, f"has over {MAX_COLUMNS} fields; remove some")
    return Record(place, value)


def _skip(text: str, start: int) -> int:
    gap = _GAP.match(text, start)
    return gap.end() if gap else start


def _bad_syntax(error: json.JSONDecodeError) -> str:
    near = error.doc[error.pos : error.pos + 20].partition("\n")[0]
    where = f"at {quoted(near)}" if near else "where it ends"
    return f"is not valid JSON {where}: {error.msg.removesuffix(' at').removesuffix(' starting').lower()}"


def _may_be_too_deep(text: str, start: int, end: int) -> bool:
    is_flat = text.find("{", start + 1, end) < 0 and text.find("[", start, end) < 0
    return not is_flat and text.count("{", start, end) + text.count("[", start, end) > MAX_NESTING


def _is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
    return any(isinstance(child, dict | list) for child in level)
