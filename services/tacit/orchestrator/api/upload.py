"""Takes in one UploadDataset stream."""

import time
from typing import IO

from tacit.core.limits import MAX_COLUMNS
from tacit.core.settings import MAX_MEASURES
from tacit.core.wire import item_from_proto
from tacit.datasets.pictures import MAX_PICTURE_BYTES
from tacit.orchestrator.settings import OrchestratorSettings
from tacit.orchestrator.store.datasets import DatasetStore, ItemSpool, StoredDataset
from tacit.orchestrator.store.pictures import check_sha256
from tacit.runtime.errors import FailedPreconditionError, InvalidArgumentError, ResourceExhaustedError
from tacit.runtime.resources import check_label, id_in
from tacit.v1 import dataset_pb2, orchestrator_pb2

_MAX_WARNINGS = 100
_LONGEST_RECORDED = 1_000
_SIGN_OF_LIFE_SECONDS = 0.5
_DESCRIBE_FIRST = "an upload starts with a `dataset` message; send that first"


class Upload:
    def __init__(self, store: DatasetStore, limits: OrchestratorSettings, scratch: IO[bytes]) -> None:
        self._store = store
        self._limits = limits
        self._spool = ItemSpool(scratch)
        self._description: dataset_pb2.Dataset | None = None
        self._stored: StoredDataset | None = None
        """The data set that this upload only brings pictures for."""
        self._noted = 0.0
        self._bytes = 0
        self._sent: set[str] = set()
        self._needed: dict[str, str] = {}

    def take(self, request: orchestrator_pb2.UploadDatasetRequest) -> None:
        if self._description is None and not request.HasField("dataset"):
            if not request.HasField("pictures_of"):
                raise InvalidArgumentError(_DESCRIBE_FIRST)
            self._stored = self._store.get(id_in(request.pictures_of, "datasets"))
            self._description = self._stored.message
        self._bytes += request.ByteSize()
        self._check_limit("max_upload_bytes", self._bytes, self._limits.max_upload_bytes)
        if self._stored:
            self._take_late(request, self._stored)
        elif request.HasField("pictures_of"):
            raise InvalidArgumentError("pictures_of: starts an upload of its own; finish this one first")
        elif request.HasField("dataset"):
            check_label("display_name", request.dataset.display_name)
            if request.dataset.layout:
                check_label("layout", request.dataset.layout)
            recorded = [request.dataset.origin, *request.dataset.columns, *request.dataset.columns.values()]
            if not all(text.isprintable() and len(text) <= _LONGEST_RECORDED for text in recorded):
                raise InvalidArgumentError(
                    f"origin, columns: give at most {_LONGEST_RECORDED:,} printable characters"
                )
            for name, most in (
                ("warnings", _MAX_WARNINGS),
                ("measures", MAX_MEASURES),
                ("columns", MAX_COLUMNS),
            ):
                if len(getattr(request.dataset, name)) > most:
                    raise InvalidArgumentError(f"{name}: give at most {most}")
            self._description = request.dataset
        elif request.HasField("picture"):
            self._take_picture(request.picture)
        else:
            self._take_items(request.items)

    def finish(self) -> dataset_pb2.Dataset:
        if self._description is None:
            raise InvalidArgumentError(_DESCRIBE_FIRST)
        if self._stored:
            return self._stored.message
        needed = [] if self._description.pictures_follow else sorted(self._needed.keys() - self._sent)
        if missing := self._store.pictures.missing(needed):
            raise FailedPreconditionError(
                f"item {self._needed[missing[0]][:80]!r}: its picture {missing[0]} was never uploaded "
                f"({len(missing):,} missing in all); send what FindMissingPictures lists"
            )
        return self._store.save(self._spool, self._description).message

    def _take_late(self, request: orchestrator_pb2.UploadDatasetRequest, stored: StoredDataset) -> None:
        if request.HasField("picture"):
            self._take_picture(request.picture)
        elif request.pictures_of != stored.message.name:
            raise InvalidArgumentError("pictures_of: only pictures may follow it; upload the rest apart")
        if time.monotonic() - self._noted > _SIGN_OF_LIFE_SECONDS:
            self._noted = time.monotonic()
            self._store.note_use(stored.id)

    def _take_picture(self, data: bytes) -> None:
        if len(data) > MAX_PICTURE_BYTES:
            raise InvalidArgumentError(
                f"a picture has {len(data):,} bytes; shrink it to {MAX_PICTURE_BYTES:,}"
            )
        self._sent.add(self._store.pictures.put(data))
        self._check_limit("max_upload_items", len(self._sent), self._limits.max_upload_items)

    def _take_items(self, batch: orchestrator_pb2.ItemBatch) -> None:
        self._check_limit(
            "max_upload_items", self._spool.count + len(batch.items), self._limits.max_upload_items
        )
        for item in map(item_from_proto, batch.items):
            if item.picture_sha256:
                check_sha256(item.picture_sha256)
                self._needed.setdefault(item.picture_sha256, item.id)
            self._spool.add(item)

    @staticmethod
    def _check_limit(setting: str, amount: int, limit: int) -> None:
        if amount > limit:
            raise ResourceExhaustedError(
                f"the upload is over this server's {setting} of {limit:,}; "
                "split the data set, or ask the operator to mount it"
            )
