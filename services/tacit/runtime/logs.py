"""Structured logs that carry the run id, and hold no prompt, reply or key."""

import json
import logging
import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from tacit.runtime.access import accepted_tokens
from tacit.runtime.errors import explain
from tacit.runtime.settings import ServerSettings

RUN_HEADER = "tacit-run"
current_run: ContextVar[str | None] = ContextVar("current_run", default=None)

_SECRET_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$")
# Masking a shorter value, such as a placeholder key, would garble ordinary words.
_MIN_SECRET_LENGTH = 8
_URL = re.compile(
    r"(?P<scheme>://)(?:[^\s/]*@)?(?P<host>[^\s/?#'\"]*)(?P<path>[^\s?#'\"]*)(?:[?#][^\s'\"]*)?"
)
_BEARER = re.compile(r"(?i)(bearer\s+)[\w.~+/=-]{16,}")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_STANDARD_ATTRIBUTES = {*vars(logging.makeLogRecord({})), "message", "asctime"}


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
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter(settings))
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    handler.addFilter(lambda record: _is_ours(record) or record.levelno >= max(level, logging.WARNING))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("tacit").setLevel(level)
    logging.captureWarnings(True)

    logging.setLoggerClass(_RootOnlyLogger)
    for logger in list(logging.root.manager.loggerDict.values()):
        if type(logger) is logging.Logger:
            logger.__class__ = _RootOnlyLogger


class _RootOnlyLogger(logging.Logger):
    """DBOS, transformers and others attach handlers of their own, which would bypass the formatter."""

    def callHandlers(self, record: logging.LogRecord) -> None:
        logging.root.callHandlers(record)


class _Formatter(logging.Formatter):
    def __init__(self, settings: ServerSettings) -> None:
        super().__init__()
        self._as_json = settings.log_format == "json"
        self._debug = settings.log_level == "debug"
        self._secrets = _known_secrets(settings)

    def format(self, record: logging.LogRecord) -> str:
        fields: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": self._message(record),
        }
        if run := current_run.get():
            fields["run"] = run
        if _is_ours(record):
            for name, value in vars(record).items():
                if name not in _STANDARD_ATTRIBUTES:
                    fields.setdefault(name, value if isinstance(value, int) else self._mask(str(value)))
        error = record.exc_info[1] if record.exc_info else None
        trace = self._mask(self._describe(error)) if error else None
        if self._as_json:
            return json.dumps((fields | {"exception": trace}) if trace else fields)
        words = [str(fields.pop(name)) for name in ("time", "level", "logger", "message")]
        line = " ".join([*words, *(f"{name}={value}" for name, value in fields.items())])
        return "\n  ".join(map(_escape, [line, *(trace or "").splitlines()]))

    def _message(self, record: logging.LogRecord) -> str:
        if _is_ours(record):
            return self._mask(record.getMessage())
        # Libraries put statements, bodies and tracebacks on the lines after the first.
        first_line = record.getMessage().strip().partition("\n")[0]
        return _URL.sub(r"\g<scheme>\g<host>", self._mask(first_line))

    def _describe(self, error: BaseException) -> str:
        """The traceback. A bug's own text may quote a prompt or a reply, so only debug shows it."""
        if self._debug:
            return "".join(traceback.format_exception(error))
        parts = []
        for link in _causes(error):
            explained = None if isinstance(link, BaseExceptionGroup) else explain(link)
            reason = explained or (link.strerror if isinstance(link, OSError) else None)
            heading = f"{type(link).__name__}: {reason}" if reason else type(link).__name__
            parts.append("".join([heading, "\n", *traceback.format_tb(link.__traceback__)]))
        return "caused by ".join(parts)

    def _mask(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return _BEARER.sub(r"\1***", _URL.sub(r"\g<scheme>\g<host>\g<path>", text))


def _causes(error: BaseException) -> list[BaseException]:
    chain = [error]
    for link in chain:
        members = link.exceptions if isinstance(link, BaseExceptionGroup) else ()
        cause = link.__cause__ or (None if link.__suppress_context__ else link.__context__)
        chain.extend(other for other in (*members, cause) if other is not None and other not in chain)
    return chain


def _known_secrets(settings: ServerSettings) -> list[str]:
    secrets = {value.strip() for name, value in os.environ.items() if _SECRET_VARIABLE.search(name.upper())}
    secrets = {secret for secret in secrets if not os.path.isfile(secret)}  # noqa: PTH113 - never raises
    secrets.update(accepted_tokens(settings), [settings.peer_credentials().token or ""])
    return sorted((secret for secret in secrets if len(secret) >= _MIN_SECRET_LENGTH), key=len, reverse=True)


def _is_ours(record: logging.LogRecord) -> bool:
    return record.name.partition(".")[0] == "tacit"


def _escape(line: str) -> str:
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), line)
