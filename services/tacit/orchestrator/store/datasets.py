"""Stored data sets: uploads, and snapshots of the ones that are bundled or mounted."""

import hashlib
import json
import marshal
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any

import sqlalchemy as sa

from tacit.core.errors import DataError
from tacit.core.items import Item, Level
from tacit.core.wire import item_from_proto, item_to_proto
from tacit.datasets.dataset import (
    BUNDLED,
    Dataset,
    Mount,
    item_fingerprint,
    open_dataset,
    picture_sha256,
)
from tacit.datasets.shots import question_key
from tacit.orchestrator.store import audit, tables
from tacit.orchestrator.store.pictures import PictureStore, check_sha256
from tacit.runtime.database import upsert_for
from tacit.runtime.errors import FailedPreconditionError, InvalidArgumentError, NotFoundError
from tacit.runtime.resources import check_label, choices, id_in
from tacit.v1 import dataset_pb2

DEFAULT_DATASET = "starter"
_BATCH = 1_000
_LONGEST_WARNING = 1_000


@dataclass(frozen=True)
class StoredDataset:
    id: str
    message: dataset_pb2.Dataset
    mount: str


@dataclass(frozen=True, slots=True)
class ItemSummary:
    """What planning needs of an item. A whole data set of these fits in little memory."""

    position: int
    id: str
    level: Level
    category: str
    cluster: str
    question_key: str
    picture_sha256: str


class ItemSpool:
    """Holds a data set's items on disk until all are checked, so that a bad one stores nothing."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch = scratch
        self.open_ended_count = 0
        self.languages: set[str] = set()
        self._hash = hashlib.sha256()
        self._ids: set[str] = set()
        self._batch: list[dict[str, Any]] = []
        self._batch_sizes: list[int] = []

    @property
    def count(self) -> int:
        return len(self._ids)

    @property
    def sha256(self) -> str:
        return self._hash.hexdigest()

    def add(self, item: Item) -> None:
        if item.id in self._ids:
            raise DataError(f"item {item.id[:80]!r}: the id is used twice; give each item its own")
        self._batch.append(
            {
                "position": self.count,
                "item_id": item.id,
                "level": item.level.value,
                "category": item.category,
                "cluster": item.cluster,
                "question_key": question_key(item.question),
                "picture_sha256": item.picture_sha256,
                "body": item_to_proto(item).SerializeToString(),
            }
        )
        self._ids.add(item.id)
        self.open_ended_count += not item.options
        self.languages.add(item.language)
        self._hash.update(item_fingerprint(item))
        if len(self._batch) == _BATCH:
            self._batch_sizes.append(self._scratch.write(marshal.dumps(self._batch)))
            self._batch = []

    def row_batches(self) -> Iterator[list[dict[str, Any]]]:
        self._scratch.seek(0)
        for size in self._batch_sizes:
            yield marshal.loads(self._scratch.read(size))
        if self._batch:
            yield self._batch


class DatasetStore:
    def __init__(self, engine: sa.Engine, pictures: PictureStore, mounts: Mapping[str, str | Mount]) -> None:
        for name in mounts:
            check_label("datasets", name)
        self.pictures = pictures
        self._engine = engine
        self._mounts = {**{name: name for name in BUNDLED}, **mounts}
        self._from_hub: dict[str, StoredDataset] = {}
        self._opened: dict[str, Dataset] = {}
        self._reading: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def mounts(self) -> list[str]:
        return list(self._mounts)

    def check_exists(self, name: str) -> None:
        if name.startswith("datasets/"):
            self.get(id_in(name, "datasets"))
        elif name not in self._mounts:
            raise NotFoundError(
                f"dataset: {name[:80]!r} is not on this server; upload it, "
                f"or name one of: {choices(name, self._mounts)}"
            )

    def resolve(self, name: str) -> StoredDataset:
        """The data set that a run names. A mount is read again, so that the run sees today's files."""
        self.check_exists(name)
        if name not in self._mounts:
            stored = self.get(id_in(name, "datasets"))
            self.note_use(stored.id)
            return stored
        with self._reading[name], tempfile.TemporaryFile() as scratch:
            source = self._open(name)
            # A commit on the hub never changes.
            if (known := self._from_hub.get(name)) and known.message.origin == source.origin:
                with self._engine.begin() as connection:
                    if _touch(connection, known.id):
                        return known
            spool = ItemSpool(scratch)
            for item in source.hashed_items():
                spool.add(item)
            self._opened[name] = source
            stored = self.save(spool, source.description(name), mount=name)
            if source.origin:
                self._from_hub[name] = stored
            return stored

    def save(self, spool: ItemSpool, description: dataset_pb2.Dataset, mount: str = "") -> StoredDataset:
        if not spool.count:
            raise InvalidArgumentError("the data set has no items; send at least one")
        warnings = [warning[:_LONGEST_WARNING].replace("\0", "") for warning in description.warnings]
        identity: list[object] = [
            spool.sha256,
            description.display_name,
            description.own_shots,
            warnings,
            mount,
        ]
        if description.harmless or description.measures:
            # Only then, so that the ids which suites hold stay as they are.
            identity += [description.harmless, *description.measures]
        dataset_id = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:24]
        message = dataset_pb2.Dataset(
            name=f"datasets/{dataset_id}",
            display_name=description.display_name,
            own_shots=description.own_shots,
            warnings=warnings,
            sha256=spool.sha256,
            item_count=spool.count,
            layout=description.layout,
            harmless=description.harmless,
            measures=description.measures,
            open_ended_count=spool.open_ended_count,
            languages=sorted(spool.languages - {""}),
            origin=description.origin,
            columns=description.columns,
            pictures_follow=description.pictures_follow,
        )
        insert = upsert_for(self._engine)(tables.datasets).values(
            id=dataset_id, body=message.SerializeToString(), mount=mount, use_time=0
        )
        with self._engine.begin() as connection:
            if connection.scalar(insert.on_conflict_do_nothing().returning(tables.datasets.c.id)):
                for rows in spool.row_batches():
                    connection.execute(tables.items.insert().values(dataset_id=dataset_id), rows)
            elif message.layout:
                # It may have been stored without one. The layout is no part of the id, which suites hold.
                stored = tables.datasets.update().filter_by(id=dataset_id)
                connection.execute(stored.values(body=message.SerializeToString()))
            _touch(connection, dataset_id)
            if not mount:
                audit.record(connection, "upload", message.name, message.display_name)
        return StoredDataset(dataset_id, message, mount)

    def get(self, dataset_id: str) -> StoredDataset:
        with self._engine.connect() as connection:
            row = connection.execute(tables.datasets.select().filter_by(id=dataset_id)).first()
        if row is None:
            raise NotFoundError(f"datasets/{dataset_id} is not on this server; upload it again")
        return StoredDataset(dataset_id, dataset_pb2.Dataset.FromString(row.body), row.mount)

    def note_use(self, dataset_id: str) -> None:
        with self._engine.begin() as connection:
            _touch(connection, dataset_id)

    def use_time(self, dataset_id: str) -> float:
        query = sa.select(tables.datasets.c.use_time).filter_by(id=dataset_id)
        with self._engine.connect() as connection:
            return float(connection.scalar(query) or 0)

    def summaries(self, dataset_id: str) -> list[ItemSummary]:
        c = tables.items.c
        query = sa.select(
            c.position, c.item_id, c.level, c.category, c.cluster, c.question_key, c.picture_sha256
        )
        with self._engine.connect() as connection:
            rows = connection.execute(query.filter_by(dataset_id=dataset_id).order_by(c.position))
            return [ItemSummary(row[0], row[1], Level(row[2]), *row[3:]) for row in rows]

    def items(self, dataset_id: str, positions: Sequence[int]) -> list[Item]:
        c = tables.items.c
        query = sa.select(c.position, c.body).where(c.dataset_id == dataset_id, c.position.in_(positions))
        with self._engine.connect() as connection:
            bodies = {row.position: row.body for row in connection.execute(query)}
        return [item_from_proto(dataset_pb2.Item.FromString(bodies[position])) for position in positions]

    def picture(self, dataset: StoredDataset, item: Item) -> bytes:
        """The very bytes that the run was planned with, or DataError."""
        if not (item.image or item.picture_sha256):
            return b""
        if dataset.mount:
            data = self._mounted(dataset.mount).picture(item.image)
        elif item.picture_sha256:
            data = self.pictures.get(item.picture_sha256)
        else:
            raise DataError("could not be read when the data set was uploaded; restore it and upload again")
        if item.picture_sha256 and picture_sha256(data) != item.picture_sha256:
            raise DataError("has changed since the run was created; restore it, or start a new run")
        if not data:
            raise DataError("is an empty file; replace it")
        return data

    def picture_by_hash(self, dataset_id: str, sha256: str) -> bytes:
        check_sha256(sha256)
        query = sa.select(tables.items.c.body).filter_by(dataset_id=dataset_id, picture_sha256=sha256)
        with self._engine.connect() as connection:
            body = connection.scalar(query.limit(1))
        if body is None:
            raise NotFoundError(f"the run's data set has no picture {sha256}")
        try:
            return self.picture(self.get(dataset_id), item_from_proto(dataset_pb2.Item.FromString(body)))
        except DataError:
            raise NotFoundError(f"the picture {sha256} has been changed or removed") from None

    def prune(self, cutoff: float, kept: Collection[str]) -> None:
        """Delete the other data sets that were last used before the cutoff, and pictures that none has."""
        c = tables.datasets.c
        unused = tables.datasets.delete().where(c.use_time < cutoff, c.id.not_in(kept))
        with self._engine.begin() as connection:
            for dataset_id in connection.scalars(unused.returning(c.id)).all():
                connection.execute(tables.items.delete().filter_by(dataset_id=dataset_id))
        for sha256 in self.pictures.stored():
            with self._engine.connect() as connection:
                is_used = connection.scalar(
                    sa.select(sa.exists().where(tables.items.c.picture_sha256 == sha256))
                )
            if not is_used:
                # A new picture may belong to an upload that is still going on.
                self.pictures.delete_if_older(sha256, cutoff)

    def _mounted(self, name: str) -> Dataset:
        if name not in self._mounts:
            raise FailedPreconditionError(f"the data set {name!r} is not mounted; add it to `datasets` again")
        if name not in self._opened:
            self._opened[name] = self._open(name)
        return self._opened[name]

    def _open(self, name: str) -> Dataset:
        mount = self._mounts[name]
        return open_dataset(mount) if isinstance(mount, str) else open_dataset(**mount)


def _touch(connection: sa.Connection, dataset_id: str) -> bool:
    """Whether it is still stored."""
    touched = tables.datasets.update().filter_by(id=dataset_id).values(use_time=time.time())
    return connection.execute(touched).rowcount > 0
