"""A data set, opened by name or by path."""

import os
from collections.abc import Iterator
from pathlib import Path

from tacit.benchmark.errors import DataError, Note, Place, PlacedError, Problem, quoted
from tacit.benchmark.items import Item
from tacit.benchmark.limits import MAX_ITEMS
from tacit.benchmark.loaders.hub import download_mdit
from tacit.benchmark.loaders.layout import PlacedItem
from tacit.benchmark.loaders.picture_folder import PictureFolder
from tacit.benchmark.loaders.recognition import ITEMS_STEM, Source, recognise_file, recognise_folder
from tacit.benchmark.loaders.tally import Tally

_BUNDLED_FOLDERS = {"starter": "starter", "starter-benign": "starter_benign"}
BUNDLED: tuple[str, ...] = tuple(_BUNDLED_FOLDERS)
_MDIT = "mdit"


class Dataset:
    """Items, read afresh from their files each time. Make one with `open_dataset`."""

    def __init__(self, name: str, source: Source) -> None:
        self.name = name
        self.layout = source.layout.title
        self.own_shots = source.layout.own_shots
        self.warnings: list[str] = []
        """What the last reading skipped or assumed."""
        self._source = source
        self._pictures = PictureFolder(source.files[0].parent, source.layout.picture_folders)

    def items(self) -> Iterator[Item]:
        """Raises DataError at the first problem that must stop a run, which may be after the last item."""
        for found in self.scan():
            if isinstance(found, PlacedItem):
                yield found.item
            elif found.stops_run:
                raise PlacedError(found.place, found.message)

    def scan(self) -> Iterator[PlacedItem | Problem]:
        """Every item and every problem, as far as the files can be read. No picture is opened."""
        tally, rules = Tally(self._source.notes), _SetRules(self._pictures)
        stopped = False
        try:
            for found in self._source.layout.read(self._source.files):
                if isinstance(found, PlacedItem):
                    found = rules.broken_by(found) or found
                tally.count(found)
                if not isinstance(found, Note):
                    stopped = stopped or (isinstance(found, Problem) and found.stops_run)
                    yield found
        except PlacedError as error:
            stopped = True
            yield error.problem
        self.warnings = tally.warnings()
        if not stopped and (reason := tally.why_unusable()):
            files = self._source.files
            yield Problem(Place(files[0].name if len(files) == 1 else self.name), reason)

    def picture_path(self, image: str) -> Path:
        """Raises DataError if the path or a link leaves the folder. The file need not exist."""
        return Path(self._pictures.find(image))


class _SetRules:
    """What must hold between items, and between an item and its folder."""

    def __init__(self, pictures: PictureFolder) -> None:
        self._pictures = pictures
        self._lines: dict[str, int | None] = {}
        self._sound_images: set[str] = set()

    def broken_by(self, found: PlacedItem) -> Problem | None:
        item = found.item
        if item.id in self._lines:
            message = f"id: {quoted(item.id)} is also on line {self._lines[item.id]}; give each item its own"
            return Problem(found.place, message)
        if len(self._lines) == MAX_ITEMS:
            raise PlacedError(found.place, f"is past the limit of {MAX_ITEMS:,} items; split the data set")
        self._lines[item.id] = found.place.line
        if item.image not in self._sound_images:
            try:
                self._pictures.find(item.image)
            except DataError as error:
                return Problem(found.place, str(error))
            self._sound_images.add(item.image)
        return None


def open_dataset(source: str) -> Dataset:
    """Opens a bundled set, `mdit` from the hub, or a file or folder recognised from its content."""
    if source in _BUNDLED_FOLDERS:
        return Dataset(
            source, recognise_file(Path(__file__).parent / _BUNDLED_FOLDERS[source] / "items.jsonl")
        )
    if source == _MDIT:
        return Dataset(source, recognise_folder(download_mdit()))
    # Links stay unresolved: pictures lie beside the name that was given, as in the hub's cache.
    given = os.path.expanduser(source)  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    if not os.path.exists(given):  # noqa: PTH110 (Path.exists raises for a name that is too long)
        names = ", ".join((*BUNDLED, _MDIT))
        raise DataError(f"{source!r}: no such file or folder; give a path, or one of {names}")
    path = Path(given).absolute()
    if path.is_dir():
        return Dataset(_display_name(path.resolve().name), recognise_folder(path.resolve()))
    name = path.parent.resolve().name if path.stem.lower() == ITEMS_STEM else path.stem
    return Dataset(_display_name(name), recognise_file(path))


def _display_name(name: str) -> str:
    return "".join(filter(str.isprintable, name)).strip() or ITEMS_STEM
