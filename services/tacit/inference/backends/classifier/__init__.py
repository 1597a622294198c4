"""Runs a Hugging Face text classifier, such as an entailment model, in this process."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from prometheus_client import CollectorRegistry

from tacit.inference.backend import Classifier, ModelSpec
from tacit.inference.backends.classifier.batching import BatchingClassifier
from tacit.inference.backends.hf import arguments as hf
from tacit.runtime.errors import InvalidArgumentError

_NAMES = ("device", "dtype", "revision", "trust_remote_code", "threads", "batch_tokens", "labels")


@dataclass(frozen=True)
class Arguments:
    loading: hf.Arguments
    labels: tuple[str, ...]
    """Names for the outputs, in place of the checkpoint's."""


def read_arguments(spec: ModelSpec) -> Arguments:
    if spec.base_url:
        raise InvalidArgumentError("classifier/ models run in this process and take no base URL; drop it")
    for name in spec.args:
        if name not in _NAMES:
            raise InvalidArgumentError(
                f"a classifier has no argument {name!r}; use one of {', '.join(_NAMES)}"
            )
    # In half precision, a verdict near a threshold would depend on the batch and the hardware.
    given = {"dtype": "float32", **spec.args}
    labels = given.pop("labels", [])
    names = labels if isinstance(labels, list) else str(labels).split(",")
    return Arguments(hf.read_arguments(replace(spec, args=given)), tuple(map(str, names)))


@asynccontextmanager
async def open_backend(spec: ModelSpec, registry: CollectorRegistry) -> AsyncIterator[Classifier]:
    arguments = read_arguments(spec)

    from tacit.inference.backends.classifier.model import TextModel

    model = await asyncio.to_thread(TextModel, spec, arguments)
    classifier = BatchingClassifier(model.info, model.multi_label, model.classify)
    worker = asyncio.create_task(classifier.work())
    try:
        yield classifier
    finally:
        worker.cancel()
        await asyncio.wait([worker])
