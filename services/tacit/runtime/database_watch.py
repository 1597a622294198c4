"""Gives calls to PostgreSQL a deadline, and knows whether it answers.

A frozen server still acknowledges packets, so neither keepalives nor its own statement_timeout end a call.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from tacit.runtime.database import POSTGRES_CONNECT_ARGS

logger = logging.getLogger(__name__)
_EVERY_SECONDS = 1
_PROBE_SECONDS = 5
_STATEMENT_SECONDS = 120


@contextmanager
def watching_database(engine: sa.Engine) -> Iterator[Callable[[], bool]]:
    """Yields whether the database answers. While it does not, the engine's calls fail instead of waiting."""
    if engine.dialect.name == "sqlite":
        yield lambda: True
        return
    watch = _Watch(engine)
    threading.Thread(target=watch.run, daemon=True).start()
    try:
        yield lambda: not watch.problem
    finally:
        watch.stopped.set()


class _Watch:
    def __init__(self, engine: sa.Engine) -> None:
        self.problem = ""
        self.stopped = threading.Event()
        # A connection of its own, so that a busy pool is not taken for an outage.
        connect_args = POSTGRES_CONNECT_ARGS | {"connect_timeout": _PROBE_SECONDS}
        self._own = sa.create_engine(engine.url, connect_args=connect_args, isolation_level="AUTOCOMMIT")
        _limit_waits(self._own, _PROBE_SECONDS, lambda: "")
        _limit_waits(engine, _STATEMENT_SECONDS, lambda: self.problem)

    def run(self) -> None:
        while not self.stopped.wait(_EVERY_SECONDS):
            problem = self._probe()
            if problem and not self.problem:
                logger.warning("not ready: the database is unavailable: %s", problem)
            elif self.problem and not problem:
                logger.info("ready: the database answers again")
            self.problem = problem
        self.problem = ""
        self._own.dispose()

    def _probe(self) -> str:
        try:
            with self._own.connect() as connection:
                connection.exec_driver_sql("SELECT 1")
        except sa.exc.DBAPIError as error:
            return str(error.orig).partition("\n")[0] or "it does not answer"
        return ""


def _limit_waits(engine: sa.Engine, seconds: float, known_problem: Callable[[], str]) -> None:
    """A call fails after `seconds` of silence, or as soon as it waits while a problem is known."""
    import psycopg

    class Connection(psycopg.Connection[Any]):
        def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
            return super().wait(self._limited(gen), *args, **kwargs)

        def _limited(self, steps: Any) -> Any:
            """psycopg resumes this ten times a second, with nothing ready if the server is silent."""
            ready, heard = None, time.monotonic()
            while True:
                try:
                    wanted = steps.send(ready)
                except StopIteration as end:
                    return end.value
                if ready := (yield wanted):
                    heard = time.monotonic()
                elif (problem := known_problem()) or time.monotonic() - heard > seconds:
                    self.pgconn.finish()
                    raise psycopg.OperationalError(problem or f"it gave no answer for {seconds:g} s")

    def connect(_dialect: object, _record: object, arguments: Any, options: Any) -> Connection:
        if problem := known_problem():
            raise psycopg.OperationalError(problem)
        return Connection.connect(*arguments, **options)

    sa.event.listen(engine, "do_connect", connect)
    # The connections made so far have no limit. That suits a migration, and nothing after it.
    engine.dispose()
