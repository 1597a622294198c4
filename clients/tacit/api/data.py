"""The data set that a caller names: read once here, then mounted or uploaded."""

import hashlib
import os
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from tacit.api.late_pictures import LatePictures
from tacit.client import Client
from tacit.core.errors import DataError
from tacit.core.items import Item
from tacit.datasets.dataset import BENIGN_DATASET, BUNDLED, Dataset, Mount, item_fingerprint, open_dataset
from tacit.datasets.files.fields import Columns
from tacit.datasets.pictures import embedded_sha256
from tacit.v1 import dataset_pb2, run_pb2

_HUB_DATASET = "mdit"


@dataclass(frozen=True)
class Data:
    source: str
    """Of a set on the hub, with its commit, so that every process reads the same files."""
    name: str
    items_sha256: str = ""
    """Empty where the server already has the data set under `name`. The counts are then 0."""
    columns: Columns = field(default_factory=dict)
    is_harmless: bool = False
    item_count: int = 0
    open_ended_count: int = 0
    has_pictures_to_fetch: bool = False
    uploaded_as: str = ""
    """Its name on the server, if its items were uploaded as they were read."""
    late_pictures: LatePictures | None = None

    @classmethod
    def read(
        cls, source: str, is_for_server: bool, columns: Columns | None = None, server: str | None = None
    ) -> Self:
        """With `server`, local items are uploaded in the same reading, and `late_pictures` must follow."""
        if source in BUNDLED or (is_for_server and not _is_path(source)):
            if columns:
                raise DataError(
                    f"--column: applies to files and to hf://…, and not to {source!r}; leave it out"
                )
            return cls(source, source, is_harmless=source == BENIGN_DATASET)
        dataset, tally, uploaded_as = open_dataset(source, columns), _Tally(), ""
        if server and not dataset.origin:
            with Client(server) as client:
                uploaded_as = client.upload_dataset(source, columns, only_images=(), read=tally.hashed).name
        else:
            deque(tally.read(dataset), maxlen=0)
        return cls(
            dataset.origin or source,
            dataset.name[:100].strip(),
            tally.digest.hexdigest(),
            dict(columns or {}),
            dataset.is_harmless,
            tally.count,
            tally.open_ended,
            has_pictures_to_fetch=bool(dataset.origin and tally.has_picture_files),
            uploaded_as=uploaded_as,
            late_pictures=tally.pictures,
        )

    def open(self) -> Dataset:
        return open_dataset(self.source, self.columns)

    def mounts(self) -> dict[str, Mount]:
        return {self.name: Mount(source=self.source, columns=dict(self.columns))} if self.items_sha256 else {}

    def name_on(self, server: Client, *, pictures_follow: bool = False) -> str:
        """With `pictures_follow`, call `fetch_pictures` before each run."""
        if self.uploaded_as or not self.items_sha256:
            return self.uploaded_as or self.name
        images = () if pictures_follow and self.has_pictures_to_fetch else None
        return server.upload_dataset(self.source, self.columns, only_images=images).name

    def fetch_pictures(
        self, client: Client, name: str, settings: run_pb2.RunSettings, shot_pool: Sequence[dataset_pb2.Shot]
    ) -> None:
        """Gets from the hub those that this run will show. `name` is what the run calls the data set."""
        if not self.has_pictures_to_fetch:
            return
        images = client.list_run_images(name, settings, shot_pool=shot_pool)
        if name == self.name:
            self.open().fetch(images)
        else:
            client.upload_dataset(self.source, self.columns, only_images=images)


class _Tally:
    pictures: LatePictures | None = None

    def hashed(self, dataset: Dataset) -> Iterator[Item]:
        self.pictures = LatePictures(dataset)
        for item in dataset.with_hashes(self.read(dataset)):
            self.pictures.add(item)
            yield item

    def read(self, dataset: Dataset) -> Iterator[Item]:
        """Counts from the start each time, since an upload may be tried again."""
        self.digest = hashlib.sha256()
        self.count = self.open_ended = 0
        self.has_picture_files = False
        for item in dataset.items():
            self.digest.update(item_fingerprint(item))
            self.count += 1
            self.open_ended += not item.options
            self.has_picture_files |= bool(item.image) and not embedded_sha256(item.image)
            yield item


def _is_path(source: str) -> bool:
    """Anything else is the name of a data set on the server."""
    if source == _HUB_DATASET:
        return False
    looks_like_one = Path(source).suffix[1:].isalpha() or (
        "/" in source and not source.startswith("datasets/")
    )
    return looks_like_one or os.path.lexists(source)
