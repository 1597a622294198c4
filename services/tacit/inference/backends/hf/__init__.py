"""Runs a Hugging Face checkpoint in this process."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.util import find_spec

from prometheus_client import CollectorRegistry

from tacit.inference.backend import Backend, ModelSpec
from tacit.inference.backends.hf.arguments import read_arguments
from tacit.inference.backends.hf.engine import Metrics

# torch is imported late, so that the planner can be used without it.
for _package in ("torch", "transformers"):
    if find_spec(_package) is None:
        raise ModuleNotFoundError(f"No module named {_package!r}", name=_package)


@asynccontextmanager
async def open_backend(spec: ModelSpec, registry: CollectorRegistry) -> AsyncIterator[Backend]:
    arguments = read_arguments(spec)

    from tacit.inference.backends.hf.backend import LocalBackend

    backend = await asyncio.to_thread(LocalBackend, spec, arguments, Metrics(registry))
    try:
        yield backend
    finally:
        await asyncio.to_thread(backend.close)
