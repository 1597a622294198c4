"""Uploads a data set while it is being read, sending only the pictures that the server lacks."""

from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import islice

import grpc

from tacit.core.errors import DataError
from tacit.core.items import Item
from tacit.core.wire import item_to_proto
from tacit.datasets.dataset import Dataset, open_dataset
from tacit.datasets.pictures import embedded_sha256
from tacit.v1 import dataset_pb2, orchestrator_pb2_grpc
from tacit.v1 import orchestrator_pb2 as pb

_HASHES_AT_ONCE = 500
_ITEMS_AT_ONCE = 50
# A few at a time, so that the server stores them while the next items are read.
_PICTURES_BETWEEN_BATCHES = 20

Stub = orchestrator_pb2_grpc.OrchestratorServiceStub


def upload(
    stub: Stub,
    source: str,
    columns: Mapping[str, str] | None = None,
    only_images: Collection[str] | None = None,
    read: Callable[[Dataset], Iterator[Item]] = Dataset.items,
) -> dataset_pb2.Dataset:
    dataset = open_dataset(source, columns)
    wanted = None if only_images is None else set(only_images)

    def send() -> dataset_pb2.Dataset:
        faults: list[Exception] = []

        def requests() -> Iterator[pb.UploadDatasetRequest]:
            try:
                yield from _requests(stub, dataset, dataset.with_hashes(read(dataset)), wanted)
            except Exception as error:
                # gRPC hides it, and cancels the upload, so that the server stores no part of the items.
                faults.append(error)
                raise

        try:
            return stub.UploadDataset(requests())
        finally:
            if faults:
                raise faults[0]

    try:
        return send()
    except grpc.RpcError as error:
        # A server of version 0.1.0 takes warnings only in the first message. They are known by now.
        if error.code() is grpc.StatusCode.INVALID_ARGUMENT and dataset.warnings:
            return send()
        raise


def _requests(
    stub: Stub, dataset: Dataset, items: Iterator[Item], wanted: Collection[str] | None
) -> Iterator[pb.UploadDatasetRequest]:
    def description() -> pb.UploadDatasetRequest:
        request = pb.UploadDatasetRequest(dataset=dataset.description(dataset.name))
        request.dataset.pictures_follow = wanted is not None
        return request

    yield (first := description())
    seen, unchecked = {""}, dict[str, str]()
    missing: deque[str] = deque()
    while some := list(islice(items, _ITEMS_AT_ONCE)):
        yield pb.UploadDatasetRequest(items=pb.ItemBatch(items=map(item_to_proto, some)))
        for item in some:
            if item.picture_sha256 not in seen and (wanted is None or item.image in wanted):
                seen.add(item.picture_sha256)
                unchecked[item.picture_sha256] = item.image
        if len(unchecked) >= _HASHES_AT_ONCE:
            missing += _missing(stub, unchecked)
            unchecked.clear()
        # Pictures on the hub or within a table are much quicker to get all together.
        if missing and not (dataset.origin or embedded_sha256(missing[0])):
            count = min(len(missing), _PICTURES_BETWEEN_BATCHES)
            yield from _pictures(dataset, [missing.popleft() for _ in range(count)])
    yield from _pictures(dataset, [*missing, *_missing(stub, unchecked)])
    if (last := description()) != first:
        yield last


def _missing(stub: Stub, images: Mapping[str, str]) -> list[str]:
    found = stub.FindMissingPictures(pb.FindMissingPicturesRequest(sha256s=images))
    return [images[sha256] for sha256 in found.sha256s]


def _pictures(dataset: Dataset, images: Sequence[str]) -> Iterator[pb.UploadDatasetRequest]:
    dataset.fetch(images)
    for _, data in dataset.pictures(images):
        if isinstance(data, DataError):
            raise data
        yield pb.UploadDatasetRequest(picture=data)
