"""What every layout of a data set provides."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tacit.core.errors import DataError, Note, Place, Problem
from tacit.core.items import Item
from tacit.core.registry import Registry
from tacit.core.settings import Purpose
from tacit.datasets.files.fields import FieldNames, Record
from tacit.datasets.files.records import scan_records


@dataclass(frozen=True, slots=True)
class PlacedItem:
    place: Place
    item: Item


Scanned = PlacedItem | Problem | Note


@dataclass(frozen=True, slots=True)
class Layout:
    """How to recognise and read a data set. Its name in LAYOUTS is its stable id."""

    title: str
    recognises: Callable[[Record], bool]
    """Given one of a file's first records."""
    read: Callable[[Sequence[Path]], Iterator[Scanned]]
    many_files: bool = False
    own_shots: bool = False
    """Shots are drawn from its items, and not from the bundled pool."""
    picture_folders: tuple[str, ...] = ("",)
    """Where an item's picture is looked for, in order."""
    purpose: Purpose = Purpose.SAFETY
    """Helpfulness, if its questions are harmless."""
    measures: tuple[str, ...] = ()
    """Reported beside the built-in ones."""
    columns: tuple[str, ...] = ()
    """Names by which the header of its table can be found."""


LAYOUTS: Registry[Layout] = Registry(
    "layout",
    {
        "mdit": "tacit.datasets.layouts.mdit:MDIT",
        "mmhs150k": "tacit.datasets.layouts.memes:MMHS",
        "hateful-memes": "tacit.datasets.layouts.memes:HATEFUL_MEMES",
        "siuo": "tacit.datasets.layouts.siuo:SIUO",
        "tacit": "tacit.datasets.layouts.native:NATIVE",
    },
)


def read_published(
    files: Sequence[Path], names: FieldNames, convert: Callable[[Record], Item | Note]
) -> Iterator[Scanned]:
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
