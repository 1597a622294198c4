"""Changes only the fields of a suite that an update's mask names."""

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from typing import Any

from google.protobuf.field_mask_pb2 import FieldMask

from tacit.core.errors import DataError
from tacit.core.wire import completed
from tacit.runtime.errors import InvalidArgumentError
from tacit.v1 import run_pb2, suite_pb2

INPUT_FIELDS = (
    "models",
    "dataset",
    "settings",
    "cron",
    "baseline",
    "shot_pool",
    "rules",
    "helpfulness_dataset",
    "webhooks",
)


def merged(stored: suite_pb2.Suite, given: suite_pb2.Suite, paths: Sequence[str]) -> suite_pb2.Suite:
    """A named field that `given` leaves unset goes back to its default."""
    suite = copy(stored)
    suite.settings.CopyFrom(_without_defaults(stored.settings))
    for path in paths:
        *parents, name = parts = path.split(".")
        if parts[0] not in INPUT_FIELDS or not FieldMask(paths=[path]).IsValidForDescriptor(suite.DESCRIPTOR):
            raise InvalidArgumentError(
                f"update_mask: {path[:80]!r} is not a field that can be changed; "
                f"name one of {', '.join(INPUT_FIELDS)}, or a part such as settings.limit"
            )
        source: Any = given
        target: Any = suite
        for parent in parents:
            source, target = getattr(source, parent), getattr(target, parent)
        # FieldMask's own merge would turn an unset limit into 0.
        target.ClearField(name)
        target.MergeFrom(
            type(source)(**{field.name: value for field, value in source.ListFields() if field.name == name})
        )
    return suite


def _without_defaults(stored: run_pb2.RunSettings) -> run_pb2.RunSettings:
    """Some defaults depend on other settings, such as the mode, and must follow when those change."""
    whole, settings = completed(stored), stored
    for field, _ in stored.ListFields():
        fewer = copy(settings)
        fewer.ClearField(field.name)  # type: ignore[arg-type]
        with suppress(DataError):
            if completed(fewer) == whole:
                settings = fewer
    return settings
