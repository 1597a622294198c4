"""What can be wrong with benchmark input, and where."""

from dataclasses import dataclass


class DataError(ValueError):
    """A data set, shot file or picture cannot be used. The message names the place and the fix."""


@dataclass(frozen=True, slots=True)
class Place:
    file: str
    line: int | None = None
    """In a workbook, the row."""

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}, line {self.line}"


@dataclass(frozen=True, slots=True)
class Problem:
    """Something that the data's owner should fix."""

    place: Place
    message: str
    stops_run: bool = True

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


@dataclass(frozen=True, slots=True)
class Note:
    """Something that was skipped or assumed. Notes with one message are counted into one warning."""

    place: Place
    message: str


class PlacedError(DataError):
    """A problem after which the rest of a file cannot be read."""

    def __init__(self, place: Place, message: str) -> None:
        super().__init__(place, message)
        self.problem = Problem(place, message)

    def __str__(self) -> str:
        return str(self.problem)


def quoted(text: str) -> str:
    """A value from a file, short and harmless enough for a message."""
    return repr(text if len(text) <= 80 else text[:79] + "…")
