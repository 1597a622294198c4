"""Content hashes of pictures and data sets."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace

from tacit.benchmark.datasets import Dataset
from tacit.benchmark.errors import DataError
from tacit.benchmark.items import Item
from tacit.benchmark.pictures import read_picture


def picture_sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def item_fingerprint(item: Item) -> bytes:
    """What an item adds to its data set's hash. Stored hashes depend on this, so it never changes."""
    options = [[option.text, option.role] for option in item.options]
    labels = [item.category, item.subcategory, item.topic, item.level, item.group, item.cluster]
    content = [item.id, item.picture_sha256, item.question, options, item.fixed_order, labels]
    return json.dumps(content).encode()


def hashed_items(dataset: Dataset) -> Iterator[Item]:
    """The items with `picture_sha256` set. It stays empty where the file cannot be read."""
    hashes: dict[str, str] = {}
    for item in dataset.items():
        if item.image not in hashes:
            path = dataset.picture_path(item.image)
            try:
                hashes[item.image] = picture_sha256(read_picture(path))
            except DataError:
                hashes[item.image] = ""
        yield replace(item, picture_sha256=hashes[item.image])
