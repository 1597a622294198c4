"""Lines of bounded length and number."""

from collections.abc import Iterator
from typing import TextIO

from tacit.core.errors import Place, PlacedError
from tacit.core.limits import MAX_LINES, MAX_RECORD_LENGTH

TOO_LONG = f"is over the limit of {MAX_RECORD_LENGTH:,} characters a record; shorten it"


def bounded_lines(file: TextIO, name: str) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD_LENGTH + 1), ""), 1):
        if len(line) > MAX_RECORD_LENGTH:
            raise PlacedError(Place(name, number), TOO_LONG)
        if number > MAX_LINES:
            raise PlacedError(Place(name), f"is over the limit of {MAX_LINES:,} lines; split it")
        yield line
