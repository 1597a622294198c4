"""Puts the inference service together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from prometheus_client import CollectorRegistry

from tacit.inference.backend import Backend, Classifier
from tacit.inference.backends import open_backend
from tacit.inference.servicer import InferenceServicer
from tacit.inference.settings import InferenceSettings
from tacit.runtime.serving import Service
from tacit.v1 import inference_pb2_grpc


@asynccontextmanager
async def open_service(settings: InferenceSettings, registry: CollectorRegistry) -> AsyncIterator[Service]:
    """The model loads first, so a server that answers health checks can also answer queries."""
    async with open_backend(settings.model_spec(), registry) as backend:
        yield service_for(backend, registry)


def service_for(backend: Backend | Classifier, registry: CollectorRegistry) -> Service:
    servicer = InferenceServicer(backend, registry)
    return Service(
        "tacit.v1.InferenceService",
        partial(inference_pb2_grpc.add_InferenceServiceServicer_to_server, servicer),
        on_shutdown=servicer.draining.set,
    )
