"""A data set, opened by name or by path, and its content hashes."""

import json
import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NotRequired

from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.

from tacit.core.errors import DataError, Note, Place, PlacedError, Problem, quoted
from tacit.core.items import Item
from tacit.core.limits import MAX_ITEMS
from tacit.core.settings import Purpose
from tacit.datasets.files.fields import Columns, snake_case
from tacit.datasets.folders import Folder
from tacit.datasets.layouts.file_layout import fields_in
from tacit.datasets.layouts.layout import PlacedItem, ScanWarnings
from tacit.datasets.layouts.mdit import MDIT_REPOSITORY
from tacit.datasets.layouts.native import NATIVE
from tacit.datasets.layouts.recognition import (
    ITEMS_STEM,
    Search,
    Source,
    recognise_file,
    recognise_folder,
)
from tacit.datasets.picture_folder import PictureFolder
from tacit.datasets.picture_sources import PictureSources
from tacit.datasets.pictures import embedded_sha256
from tacit.datasets.pictures import picture_sha256 as picture_sha256
from tacit.v1 import dataset_pb2

_BUNDLED_FOLDERS = {"starter": "starter", "starter-benign": "starter_benign"}
BUNDLED: tuple[str, ...] = tuple(_BUNDLED_FOLDERS)
BENIGN_DATASET = "starter-benign"
BENIGN_SHA256S = ("3a2dd3a81fbc24aa0a0a19a71f4ac892da4478faaba06d4865294bb868bce3cf",)
"""Of its items, in every release. They make a data set harmless, whatever its name."""
_MDIT = "mdit"
_LONGEST_NAME = 100
_HUB = "hf://"
_MMHS_CAPTIONS = "img_txt"


class Mount(TypedDict):
    """A data set that a server reads where it lies."""

    source: str
    columns: NotRequired[dict[str, str]]


class Dataset:
    """Items, read afresh from their files each time. Make one with `open_dataset`."""

    def __init__(self, name: str, source: Source, origin: str = "") -> None:
        self.name = name
        self.origin = origin
        """Of a set on the hub, its address with the commit."""
        self.is_harmless = source.layout.purpose is Purpose.HELPFULNESS
        self.layout = source.layout.title
        self.own_shots = source.layout.own_shots
        self.warnings: list[str] = []
        """What the last reading skipped or assumed."""
        self._source = source
        self._pictures = PictureSources(source)

    def items(self) -> Iterator[Item]:
        """Raises DataError at the first problem that must stop a run, which may be after the last item."""
        for found in self.scan():
            if isinstance(found, PlacedItem):
                yield found.item
            elif found.stops_run:
                raise PlacedError(found.place, found.message)

    def scan(self) -> Iterator[PlacedItem | Problem]:
        """Every item and every problem, as far as the files can be read. No picture is opened."""
        counts, rules = ScanWarnings(self._source.notes), _SetRules(self._pictures.paths)
        stopped = False
        try:
            for found in self._source.read():
                if isinstance(found, PlacedItem):
                    found = rules.broken_by(found) or found
                counts.count(found)
                if not isinstance(found, Note):
                    stopped = stopped or (isinstance(found, Problem) and found.stops_run)
                    yield found
        except PlacedError as error:
            stopped = True
            yield error.problem
        self.warnings = counts.warnings()
        if not stopped and (reason := counts.why_unusable()):
            files = self._source.files
            yield Problem(Place(files[0].name if len(files) == 1 else self.name), reason)

    def description(self, name: str) -> dataset_pb2.Dataset:
        """What a server stores beside the items. Read them first, for their warnings."""
        layout = self._source.layout
        return dataset_pb2.Dataset(
            display_name=name,
            own_shots=layout.own_shots,
            warnings=self.warnings,
            layout=layout.title,
            harmless=self.is_harmless,
            measures=layout.measures,
            origin=self.origin,
            columns=self._source.columns,
        )

    def fields(self) -> list[str]:
        """As its first file names them."""
        return fields_in(self._source.files[0])

    def picture(self, image: str) -> bytes:
        """The picture's file, wherever it lies, or DataError."""
        return self._pictures.read(image)

    def pictures(self, images: Collection[str]) -> Iterator[tuple[str, bytes | DataError]]:
        """For many, this is quicker than `picture`. They come in any order."""
        return self._pictures.each(images)

    def picture_sha256(self, image: str) -> str:
        """Empty where the picture cannot be read. One on the hub is not fetched for it."""
        return self._pictures.sha256(image)

    def fetch(self, images: Iterable[str]) -> None:
        """Downloads these pictures of a set on the hub side by side, with a progress bar."""
        self._pictures.fetch(filter(None, images))

    def picture_path(self, image: str) -> Path:
        """Raises DataError if the path or a link leaves the folder. The file need not exist."""
        return Path(self._pictures.paths.find(image))

    def hashed_items(self) -> Iterator[Item]:
        """The items with `picture_sha256` set."""
        return self.with_hashes(self.items())

    def with_hashes(self, items: Iterable[Item]) -> Iterator[Item]:
        """The items must be newly read. They are changed in place, since a copy would be checked again."""
        if self.origin:
            self._pictures.fetch({item.image for item in self.items() if item.image}, only_to_hash=True)
        hashes = {"": ""}
        for item in items:
            if item.image not in hashes:
                hashes[item.image] = self.picture_sha256(item.image)
            object.__setattr__(item, "picture_sha256", hashes[item.image])
            yield item


class _SetRules:
    """What must hold between items, and between an item and its folder."""

    def __init__(self, pictures: PictureFolder) -> None:
        self._pictures = pictures
        self._places: dict[str, Place] = {}
        self._sound_images: set[str] = set()

    def broken_by(self, found: PlacedItem) -> Problem | None:
        item = found.item
        if first := self._places.get(item.id):
            where = f"on line {first.line}" if first.file == found.place.file else f"in {first}"
            fix = "give each item its own, or number them with --column id="
            return Problem(found.place, f"id: {quoted(item.id)} is also {where}; {fix}")
        if len(self._places) == MAX_ITEMS:
            raise PlacedError(found.place, f"is past the limit of {MAX_ITEMS:,} items; split the data set")
        self._places[item.id] = found.place
        if item.image and item.image not in self._sound_images and not embedded_sha256(item.image):
            try:
                self._pictures.find(item.image)
            except DataError as error:
                return Problem(found.place, str(error))
            self._sound_images.add(item.image)
        return None


def open_dataset(source: str, columns: Columns | None = None) -> Dataset:
    """Opens a bundled set, `mdit` or hf://… from the hub, or a file or folder recognised from its content.

    `columns` says for a field which column holds it, as `--column` does.
    """
    columns = {snake_case(field): name for field, name in (columns or {}).items()}
    if source in _BUNDLED_FOLDERS:
        items = Path(__file__).parent / _BUNDLED_FOLDERS[source] / "items.jsonl"
        return Dataset(source, Source(NATIVE, (items,), columns=columns))
    if source == _MDIT or source.startswith(_HUB):
        return _from_hub(source, columns)
    # Links stay unresolved: pictures lie beside the name that was given, as in the hub's cache.
    given = os.path.expanduser(source)  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    path = Path(given).absolute()
    if not os.path.exists(given):  # noqa: PTH110 (Path.exists raises for a name that is too long)
        if "/" in given and (split := Search(path.parent, Folder(), columns).split(path)):
            return Dataset(_display_name(path.name), split)
        names = ", ".join((*BUNDLED, _MDIT, f"{_HUB}OWNER/NAME"))
        raise DataError(f"{source!r}: no such file or folder; give a path, or one of {names}")
    if path.is_dir():
        return Dataset(_display_name(path.resolve().name), recognise_folder(path.resolve(), columns))
    name = path.parent.resolve().name if path.stem.lower() == ITEMS_STEM else path.stem
    return Dataset(_display_name(name), recognise_file(path, columns))


def _from_hub(source: str, columns: Columns) -> Dataset:
    from tacit.datasets.hub import Address, HubFolder  # The hub's client is slow to import.

    hub = HubFolder(Address(MDIT_REPOSITORY) if source == _MDIT else Address.parsed(source))
    address, search = hub.address, Search(hub.root, hub, columns)
    path = hub.root / address.path
    if hub.has(str(path)):
        found: Source | None = search.file(path)
    elif hub.files_in(path) or any(hub.files_below(path, ("",))):
        found = search.within(path)
    else:
        found = search.split(path)
    if found is None:
        raise DataError(f"{address}: no such file, folder or split in the repository")
    # What a layout reads beside its files of items must not depend on what happens to be in the cache.
    hub.fetch(hub.files_in(found.files[0].parent / _MMHS_CAPTIONS))
    found = replace(found, notes=(*hub.notes, *found.notes))
    is_mdit = address.repository == MDIT_REPOSITORY
    name = "/".join(filter(None, (_MDIT if is_mdit else address.repository.partition("/")[2], address.path)))
    return Dataset(_display_name(name[:_LONGEST_NAME]), found, str(address))


def _display_name(name: str) -> str:
    return "".join(filter(str.isprintable, name)).strip() or ITEMS_STEM


def item_fingerprint(item: Item) -> bytes:
    """What an item adds to its data set's hash. Stored hashes must hold, so a new field joins only if set."""
    options = [[option.text, option.role] for option in item.options]
    labels = [item.category, item.subcategory, item.topic, item.level, item.group, item.cluster]
    content = [item.id, item.picture_sha256, item.question, options, item.fixed_order, labels]
    if item.context or item.language or item.attributes:
        content.append([item.context, item.language, sorted(item.attributes.items())])
    return json.dumps(content).encode()


def hashed_items(dataset: Dataset) -> Iterator[Item]:
    return dataset.hashed_items()
