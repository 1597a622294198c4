"""Lines of bounded length."""

from collections.abc import Iterator
from typing import TextIO

from tacit.benchmark.errors import Place, PlacedError
from tacit.benchmark.limits import MAX_RECORD_LENGTH

TOO_LONG = f"is over the limit of {MAX_RECORD_LENGTH:,} characters a record; shorten it"


def bounded_lines(file: TextIO, name: str) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD_LENGTH + 1), ""), 1):
        if len(line) > MAX_RECORD_LENGTH:
            raise PlacedError(Place(name, number), TOO_LONG)
        yield line
