"""Uploads a data set while it is being read, sending only the pictures that the server lacks."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice

import grpc

from tacit.core.errors import DataError, quoted
from tacit.core.items import Item
from tacit.core.wire import item_to_proto
from tacit.datasets.dataset import Dataset, open_dataset
from tacit.datasets.pictures import embedded_sha256, picture_sha256
from tacit.v1 import dataset_pb2, orchestrator_pb2_grpc
from tacit.v1 import orchestrator_pb2 as pb

_HASHES_AT_ONCE = 500
_ITEMS_AT_ONCE = 200

Stub = orchestrator_pb2_grpc.OrchestratorServiceStub
Requests = Iterator[pb.UploadDatasetRequest]


def upload(
    stub: Stub,
    source: str,
    columns: Mapping[str, str] | None = None,
    only_images: Collection[str] | None = None,
    read: Callable[[Dataset], Iterator[Item]] = Dataset.hashed_items,
) -> dataset_pb2.Dataset:
    dataset = open_dataset(source, columns)
    wanted = None if only_images is None else set(only_images)
    try:
        return _send(stub, _requests(stub, dataset, read(dataset), wanted))
    except grpc.RpcError as error:
        # Version 0.1.0 takes warnings only in the first message, and no pictures later.
        is_older = (error.code() is grpc.StatusCode.INVALID_ARGUMENT and dataset.warnings) or (
            error.code() is grpc.StatusCode.FAILED_PRECONDITION and wanted is not None
        )
        if not is_older:
            raise
        return _send(stub, _requests(stub, dataset, read(dataset), None))


def upload_pictures(stub: Stub, name: str, dataset: Dataset, images: Mapping[str, str]) -> None:
    """`images` are by their SHA-256, in the order in which to send them."""
    opening = pb.UploadDatasetRequest(pictures_of=name)
    batches = _missing(stub, images)
    if (first := next(filter(None, batches), None)) is None:
        return

    def requests() -> Requests:
        yield opening
        # It also tells a waiting run that the upload is alive.
        yield from _pictures(dataset, chain([first], batches), between=[opening])

    _send(stub, requests())


def _send(stub: Stub, requests: Requests) -> dataset_pb2.Dataset:
    faults: list[Exception] = []

    def watched() -> Requests:
        try:
            yield from requests
        except Exception as error:
            # gRPC hides it, and cancels the upload, so that the server stores no part of the items.
            faults.append(error)
            raise

    try:
        return stub.UploadDataset(watched())
    finally:
        if faults:
            raise faults[0]


def _requests(
    stub: Stub, dataset: Dataset, items: Iterator[Item], wanted: Collection[str] | None
) -> Requests:
    def description() -> pb.UploadDatasetRequest:
        request = pb.UploadDatasetRequest(dataset=dataset.description(dataset.name))
        request.dataset.pictures_follow = wanted is not None
        return request

    yield (first := description())
    images: dict[str, str] = {}
    while some := list(islice(items, _ITEMS_AT_ONCE)):
        yield pb.UploadDatasetRequest(items=pb.ItemBatch(items=map(item_to_proto, some)))
        for item in some:
            if item.picture_sha256 and (wanted is None or item.image in wanted):
                images.setdefault(item.picture_sha256, item.image)
    yield from _pictures(dataset, _missing(stub, images))
    if (last := description()) != first:
        yield last


def _missing(stub: Stub, images: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """Batch by batch, each picture's SHA-256 by its name."""
    hashes = iter(images)
    while some := list(islice(hashes, _HASHES_AT_ONCE)):
        found = stub.FindMissingPictures(pb.FindMissingPicturesRequest(sha256s=some))
        yield {images[sha256]: sha256 for sha256 in found.sha256s}


def _pictures(
    dataset: Dataset, batches: Iterable[dict[str, str]], between: Sequence[pb.UploadDatasetRequest] = ()
) -> Requests:
    unsent: dict[str, str] = {}
    for batch in batches:
        yield from between
        unsent |= batch
        # Pictures on the hub or within a table are much quicker to get all together.
        if unsent and not (dataset.origin or embedded_sha256(next(iter(unsent)))):
            yield from _files(dataset, unsent)
            unsent = {}
    yield from _files(dataset, unsent)


def _files(dataset: Dataset, hashes: Mapping[str, str]) -> Requests:
    for image, data in dataset.pictures(hashes):
        if isinstance(data, DataError):
            raise data
        if picture_sha256(data) != hashes[image]:
            raise DataError(f"{quoted(image)}: has changed during the upload; restore it, or start again")
        yield pb.UploadDatasetRequest(picture=data)
