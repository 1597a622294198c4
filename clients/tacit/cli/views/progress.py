"""Shows runs' progress on standard error: bars in a terminal, a line now and then elsewhere."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from tacit.api.sessions import Listener, Session
from tacit.cli.terminal import err, plain, warn
from tacit.client import Client
from tacit.client.sync_client import ENDED
from tacit.v1 import run_pb2

_LINE_SECONDS = 15


class Terminal(Listener):
    def tell(self, message: str) -> None:
        err.print(plain(message))

    def warn(self, message: str) -> None:
        warn([message])

    def loading(self) -> AbstractContextManager[object]:
        return err.status("Loading the model (the first time, it is downloaded)")

    @contextmanager
    def watching(self) -> Iterator[Callable[[run_pb2.Run], None]]:
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.fields[note]}", markup=False),
        )
        with Progress(*columns, console=err, disable=not err.is_terminal, transient=True) as bars:
            rows: defaultdict[str, _Row] = defaultdict(lambda: _Row(bars))
            yield lambda run: rows[run.name].show(run)


def watch_runs(client: Client, names: Sequence[str], check_alive: Callable[[], None] = lambda: None) -> None:
    Session(client, "", check_alive, Terminal()).wait(names)


class _Row:
    def __init__(self, bars: Progress) -> None:
        self._bars = bars
        self._task = bars.add_task("", total=None, note="")
        self._done_at_start: int | None = None
        self._first_answer: tuple[float, int] | None = None
        self._printed = -float("inf")
        self._was_waiting = False

    def show(self, run: run_pb2.Run) -> None:
        done, total, errors = run.progress.done, run.progress.total, run.progress.errors
        time_left = self._time_left(run)
        outlook = str(plain(f"waiting for {run.waiting_for}")) if run.waiting_for else time_left
        note = ", ".join(filter(None, [f"{errors:,} errors" if errors else "", outlook]))
        self._bars.update(
            self._task, description=str(plain(run.model)), completed=done, total=total, note=note
        )
        # A run that waits may send no further update, so the start of a wait is never skipped.
        is_due = time.monotonic() - self._printed > _LINE_SECONDS or (
            run.waiting_for and not self._was_waiting
        )
        if not err.is_terminal and run.state not in ENDED and is_due:
            self._printed, self._was_waiting = time.monotonic(), bool(run.waiting_for)
            err.print(plain(f"{run.model}: {done:,} of {total:,} answers{note and ', '}{note}"))

    def _time_left(self, run: run_pb2.Run) -> str:
        """Timed from the first new answer, which also pays for reading the shots."""
        done = run.progress.done
        if self._done_at_start is None:
            self._done_at_start = done
        if self._first_answer is None and done > self._done_at_start:
            self._first_answer = time.monotonic(), done
        if self._first_answer is None or done <= self._first_answer[1]:
            return ""
        since, done_then = self._first_answer
        seconds = (time.monotonic() - since) * (run.progress.total - done) / (done - done_then)
        return f"{timedelta(seconds=round(seconds))} left"
