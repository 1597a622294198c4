"""Turns traces on when `otlp_endpoint` is set. OpenTelemetry is imported only then."""

from functools import cache
from typing import TYPE_CHECKING

from tacit.runtime.errors import InvalidArgumentError
from tacit.runtime.settings import ServerSettings

if TYPE_CHECKING:
    from tacit.runtime.spans import Tracer


def tracer_for(settings: ServerSettings) -> "Tracer | None":
    """Each service has its own tracer, even where three share a process."""
    if settings.otlp_endpoint is None:
        return None
    service = type(settings).__name__.removesuffix("Settings").lower()
    return _open_tracer(f"tacit-{service}", settings.otlp_endpoint)


@cache
def _open_tracer(service: str, endpoint: str) -> "Tracer":
    try:
        from tacit.runtime.spans import Tracer
    except ImportError:
        raise InvalidArgumentError("otlp_endpoint needs an extra: pip install 'tacit-eval[traces]'") from None
    return Tracer(service, endpoint)
