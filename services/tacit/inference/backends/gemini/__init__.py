"""Google's Gemini API."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from prometheus_client import CollectorRegistry
from pydantic import Field

from tacit.inference.backend import Backend, ModelInfo, ModelSpec, Scoring
from tacit.inference.backends.gemini.caches import ShotCaches
from tacit.inference.backends.gemini.generation import MAX_TOKENS, Generation
from tacit.inference.remote.backend import RemoteBackend
from tacit.inference.remote.http import HttpEndpoint, Vendor
from tacit.inference.remote.options import HttpOptions

_VENDOR = Vendor(
    "https://generativelanguage.googleapis.com",
    ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    "x-goog-api-key",
    "v1beta",
)


class _Options(HttpOptions):
    max_pictures: int = Field(default=3600, ge=1)
    max_request_bytes: int = Field(default=20_000_000, ge=10_000)
    cache_shots: bool = True


@asynccontextmanager
async def open_backend(spec: ModelSpec, registry: CollectorRegistry) -> AsyncIterator[Backend]:
    options = _Options.of(spec)
    resource = spec.name if "/" in spec.name else f"models/{spec.name}"
    async with (
        aclosing(HttpEndpoint(_VENDOR, spec.base_url, options)) as endpoint,
        aclosing(ShotCaches(resource, endpoint)) as caches,
    ):
        info = ModelInfo(
            spec.model,
            (Scoring.TEXT,),
            details=endpoint.provenance(),
            takes_json_schema=True,
            takes_context_pictures=True,
            takes_follow_ups=True,
        )
        provider = Generation(resource, endpoint, options, caches if options.cache_shots else None)
        yield RemoteBackend(info, provider, options, endpoint.redactor, registry, MAX_TOKENS)
