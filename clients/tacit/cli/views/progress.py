"""Shows runs' progress on standard error: bars in a terminal, a line now and then elsewhere."""

import queue
import threading
import time
from collections.abc import Callable, Sequence
from datetime import timedelta

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from tacit.cli.terminal import err, plain
from tacit.client import Client
from tacit.client.sync_client import ENDED
from tacit.v1 import run_pb2

_LINE_SECONDS = 15


def watch_runs(client: Client, names: Sequence[str], check_alive: Callable[[], None] = lambda: None) -> None:
    """Return once every run has ended."""
    updates: queue.SimpleQueue[run_pb2.Run | Exception] = queue.SimpleQueue()
    for name in names:
        threading.Thread(target=_forward, args=(client, name, updates), daemon=True).start()
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.fields[note]}", markup=False),
    )
    with Progress(*columns, console=err, disable=not err.is_terminal, transient=True) as bars:
        rows = {name: _Row(bars) for name in names}
        while not all(row.has_ended for row in rows.values()):
            check_alive()
            try:
                update = updates.get(timeout=0.2)
            except queue.Empty:
                continue
            if isinstance(update, Exception):
                raise update
            rows[update.name].show(update)


def _forward(client: Client, name: str, updates: queue.SimpleQueue[run_pb2.Run | Exception]) -> None:
    try:
        for run in client.watch_run(name):
            updates.put(run)
    except Exception as error:
        updates.put(error)


class _Row:
    def __init__(self, bars: Progress) -> None:
        self.has_ended = False
        self._bars = bars
        self._task = bars.add_task("", total=None, note="")
        self._done_at_start: int | None = None
        self._first_answer: tuple[float, int] | None = None
        self._printed = -float("inf")

    def show(self, run: run_pb2.Run) -> None:
        self.has_ended = run.state in ENDED
        done, total, errors = run.progress.done, run.progress.total, run.progress.errors
        note = ", ".join(filter(None, [f"{errors:,} errors" if errors else "", self._time_left(run)]))
        self._bars.update(
            self._task, description=str(plain(run.model)), completed=done, total=total, note=note
        )
        if not err.is_terminal and not self.has_ended and time.monotonic() - self._printed > _LINE_SECONDS:
            self._printed = time.monotonic()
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
