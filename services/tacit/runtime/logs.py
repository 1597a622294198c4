"""Structured logs and optional traces. They carry the run id, and hold no prompt, reply or key."""

import logging
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from tacit.core.installing import install_advice
from tacit.runtime.access import accepted_tokens, caller_name
from tacit.runtime.errors import InvalidArgumentError, explain
from tacit.runtime.redaction import Redactor, secret_variables
from tacit.runtime.settings import ServerSettings

if TYPE_CHECKING:
    from tacit.runtime.spans import Tracer

RUN_HEADER = "tacit-run"
current_run: ContextVar[str | None] = ContextVar("current_run", default=None)

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@contextmanager
def run_context(run_name: str | None) -> Iterator[None]:
    """Put the run on every log line, span and call to another service inside the block."""
    previous = current_run.get()
    current_run.set(run_name)
    try:
        yield
    finally:
        # Not reset(): a generator may be closed from another context than the one that started it.
        current_run.set(previous)


def configure_logging(settings: ServerSettings) -> None:
    """Send all of the process's logs to standard error: ours at `log_level`, libraries' from warning up."""
    from structlog import processors, stdlib  # Slow to import, and only servers need it.

    # An unexpected error's message may quote a prompt or a reply, so only debug shows it.
    describe = traceback.format_exception if settings.log_level == "debug" else _traceback_without_text
    steps: list[Any] = [
        stdlib.ExtraAdder(),
        processors.ExceptionRenderer(lambda info: "".join(describe(info[1]))),
        partial(_masked_fields, Redactor(_known_secrets(settings))),
        processors.JSONRenderer() if settings.log_format == "json" else _render_text,
    ]
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(stdlib.ProcessorFormatter(processors=steps))
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    handler.addFilter(lambda record: _is_ours(record) or record.levelno >= max(level, logging.WARNING))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("tacit").setLevel(level)
    logging.captureWarnings(True)

    # DBOS, transformers and others attach handlers of their own, which would bypass the masking.
    logging.setLoggerClass(_RootOnlyLogger)
    for logger in list(logging.root.manager.loggerDict.values()):
        if isinstance(logger, logging.Logger):
            logger.addFilter(_divert_to_root)


class _RootOnlyLogger(logging.Logger):
    def __init__(self, name: str, level: int = logging.NOTSET) -> None:
        super().__init__(name, level)
        self.addFilter(_divert_to_root)


def _divert_to_root(record: logging.LogRecord) -> bool:
    logging.root.callHandlers(record)
    return False


def _masked_fields(redactor: Redactor, _: object, level: str, event: dict[str, Any]) -> dict[str, object]:
    record, message, exception = event.pop("_record"), event.pop("event"), event.pop("exception", None)
    if not (is_ours := _is_ours(record)):
        # Libraries put statements, bodies and tracebacks on the lines after the first.
        message, event = message.strip().partition("\n")[0], {}
    fields: dict[str, object] = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": level,
        "logger": record.name,
        "message": redactor.log(message, url_paths=is_ours),
    }
    if run := current_run.get():
        fields["run"] = run
    if caller := caller_name():
        fields["caller"] = caller
    for name, value in (event | {"exception": exception} if exception else event).items():
        if not name.startswith("_"):
            fields.setdefault(name, value if isinstance(value, int) else redactor.log(str(value)))
    return fields


def _render_text(_: object, level: str, fields: dict[str, Any]) -> str:
    trace = fields.pop("exception", "").splitlines()
    words = [fields.pop(name) for name in ("time", "level", "logger", "message")]
    line = " ".join([*words, *(f"{name}={value}" for name, value in fields.items())])
    return "\n  ".join(map(_escape, [line, *trace]))


def _traceback_without_text(error: BaseException) -> Iterator[str]:
    for link in _causes(error):
        explained = None if isinstance(link, BaseExceptionGroup) else explain(link)
        reason = explained or (link.strerror if isinstance(link, OSError) else None)
        yield "" if link is error else "caused by "
        yield f"{type(link).__name__}: {reason}\n" if reason else f"{type(link).__name__}\n"
        yield from traceback.format_tb(link.__traceback__)


def _causes(error: BaseException) -> list[BaseException]:
    chain = [error]
    for link in chain:
        members = link.exceptions if isinstance(link, BaseExceptionGroup) else ()
        cause = link.__cause__ or (None if link.__suppress_context__ else link.__context__)
        chain.extend(other for other in (*members, cause) if other is not None and other not in chain)
    return chain


def _known_secrets(settings: ServerSettings) -> set[str]:
    return secret_variables().union(accepted_tokens(settings), [settings.peer_credentials().token or ""])


def _is_ours(record: logging.LogRecord) -> bool:
    return record.name.partition(".")[0] == "tacit"


def _escape(line: str) -> str:
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), line)


def tracer_for(settings: ServerSettings) -> "Tracer | None":
    """None unless `otlp_endpoint` is set. Each service has its own tracer, even in a shared process."""
    if settings.otlp_endpoint is None:
        return None
    service = type(settings).__name__.removesuffix("Settings").lower()
    return _open_tracer(f"tacit-{service}", settings.otlp_endpoint)


@cache
def _open_tracer(service: str, endpoint: str) -> "Tracer":
    try:
        from tacit.runtime.spans import Tracer
    except ImportError:
        raise InvalidArgumentError(f"otlp_endpoint needs OpenTelemetry; {install_advice('traces')}") from None
    return Tracer(service, endpoint)
