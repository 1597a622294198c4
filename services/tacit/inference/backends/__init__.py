"""The providers. Each is imported only when it is used, so that its dependencies can be an extra."""

import importlib
from contextlib import AbstractAsyncContextManager

from prometheus_client import CollectorRegistry

from tacit.inference.backend import Backend, ModelSpec
from tacit.runtime.errors import InvalidArgumentError

PROVIDER_EXTRAS: dict[str, str | None] = {
    "hf": "local",
    "classifier": "local",
    "openai": None,
    "triton": "triton",
    "anthropic": None,
    "gemini": None,
}


def open_backend(spec: ModelSpec, registry: CollectorRegistry) -> AbstractAsyncContextManager[Backend]:
    try:
        module = importlib.import_module(f"{__name__}.{spec.provider}")
    except ModuleNotFoundError as error:
        extra = PROVIDER_EXTRAS[spec.provider]
        if extra is None:
            raise
        raise InvalidArgumentError(
            f"{spec.provider}/ models need {error.name}; add it with: pip install 'tacit-eval[{extra}]'"
        ) from None
    backend: AbstractAsyncContextManager[Backend] = module.open_backend(spec, registry)
    return backend
