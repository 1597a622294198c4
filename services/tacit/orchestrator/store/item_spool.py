"""Holds a data set's items on disk until all are checked, so that a bad one stores nothing."""

import hashlib
import marshal
from collections.abc import Iterator
from typing import IO, Any

from tacit.core.errors import DataError
from tacit.core.items import Item
from tacit.core.wire import item_to_proto
from tacit.datasets.dataset import item_fingerprint
from tacit.datasets.shots import question_key

_BATCH = 1_000


class ItemSpool:
    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch = scratch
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
