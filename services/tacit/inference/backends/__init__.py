"""The providers. Each is imported only when it is used, so that its dependencies can be an extra."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

from prometheus_client import CollectorRegistry

from tacit.core.errors import DataError
from tacit.core.installing import install_advice
from tacit.core.registry import Registry
from tacit.inference.backend import Backend, ModelSpec
from tacit.runtime.errors import InvalidArgumentError

PROVIDER_EXTRAS: dict[str, str | None] = {
    "hf": "local",
    "classifier": "local",
    "openai": None,
    "responses": None,
    "triton": "triton",
    "anthropic": None,
    "gemini": None,
    "vertex": "vertex",
    "bedrock": "bedrock",
    "http": None,
}
OpenBackend = Callable[[ModelSpec, CollectorRegistry], AbstractAsyncContextManager[Backend]]
BACKENDS: Registry[OpenBackend] = Registry(
    "backend", {name: f"{__name__}.{name}:open_backend" for name in PROVIDER_EXTRAS}
)


def check_provider(model: str) -> None:
    provider, _, name = model.partition("/")
    if provider not in BACKENDS or not name:
        raise DataError(
            f"{model!r} is not provider/name; start it with one of {', '.join(BACKENDS.names())}, "
            "as in hf/HuggingFaceTB/SmolVLM-256M-Instruct"
        )


def open_backend(spec: ModelSpec, registry: CollectorRegistry) -> AbstractAsyncContextManager[Backend]:
    try:
        opener = BACKENDS[spec.provider]
    except ModuleNotFoundError as error:
        if (extra := PROVIDER_EXTRAS[spec.provider]) is None:
            raise
        raise InvalidArgumentError(
            f"{spec.provider}/ models need {error.name}; {install_advice(extra)}"
        ) from None
    return opener(spec, registry)
