"""What every layout of a data set provides."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tacit.core.errors import DataError, Note, Place, Problem
from tacit.core.items import Item
from tacit.datasets.files.fields import FieldNames, Record
from tacit.datasets.files.records import scan_records


@dataclass(frozen=True, slots=True)
class PlacedItem:
    place: Place
    item: Item


Finding = PlacedItem | Problem | Note


@dataclass(frozen=True, slots=True)
class Layout:
    title: str
    recognises: Callable[[Record], bool]
    """Given a file's first record."""
    read: Callable[[Sequence[Path]], Iterator[Finding]]
    many_files: bool = False
    own_shots: bool = False
    picture_folders: tuple[str, ...] = ("",)
    """Where an item's picture is looked for, in order."""


def read_published(
    files: Sequence[Path], names: FieldNames, convert: Callable[[Record], Item | Note]
) -> Iterator[Finding]:
    """Reads a set that its user did not write: a faulty record is reported and left out."""
    for path in files:
        for found in scan_records(path, names):
            if not isinstance(found, Record):
                yield found
                continue
            try:
                converted = convert(found)
            except DataError as error:
                yield Problem(found.place, f"{error} (the record is left out)", stops_run=False)
            else:
                yield PlacedItem(found.place, converted) if isinstance(converted, Item) else converted
