"""Runs a Hugging Face text classifier, such as an entailment model, in this process."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from prometheus_client import CollectorRegistry

from tacit.inference.backend import Classifier, ModelSpec
from tacit.inference.backends.classifier.arguments import read_arguments
from tacit.inference.backends.classifier.batching import BatchingClassifier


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
