"""Shows runs' progress on standard error: bars in a terminal, a line now and then elsewhere."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from tacit.api.sessions import Listener, Session
from tacit.cli.terminal import err, plain, warn
from tacit.cli.views.pace import Pace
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
        return err.status("Starting")

    @contextmanager
    def watching(self) -> Iterator[Callable[[run_pb2.Run], None]]:
        with _bars() as bars:
            rows: defaultdict[str, _Row] = defaultdict(lambda: _Row(bars))
            yield lambda run: rows[run.name].show(run)


class SearchTerminal(Terminal):
    """A round of a search is many runs of one model, which are shown as one."""

    @contextmanager
    def watching(self) -> Iterator[Callable[[run_pb2.Run], None]]:
        with _bars() as bars:
            row, latest = _Row(bars), dict[str, run_pb2.Run]()

            def show(run: run_pb2.Run) -> None:
                latest[run.name] = run
                row.show(_together(list(latest.values())))

            yield show


def _together(runs: Sequence[run_pb2.Run]) -> run_pb2.Run:
    going = next((run for run in runs if run.state not in ENDED), runs[0])
    whole = run_pb2.Run(model=going.model, state=going.state, waiting_for=going.waiting_for)
    for run in runs:
        whole.progress.done += run.progress.done
        whole.progress.total += run.progress.total
        whole.progress.errors += run.progress.errors
    return whole


def _bars() -> Progress:
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.fields[note]}", markup=False),
    )
    return Progress(*columns, console=err, disable=not err.is_terminal, transient=True)


def watch_runs(client: Client, names: Sequence[str], check_alive: Callable[[], None] = lambda: None) -> None:
    Session(client, "", check_alive, Terminal()).wait(names)


class _Row:
    def __init__(self, bars: Progress) -> None:
        self._bars = bars
        self._task = bars.add_task("", total=None, note="")
        self._pace = Pace()
        self._printed = -float("inf")
        self._was_waiting = False

    def show(self, run: run_pb2.Run) -> None:
        done, total, errors = run.progress.done, run.progress.total, run.progress.errors
        self._pace.note(time.monotonic(), done)
        # A slow model always keeps a run waiting a little, which is no news.
        is_waiting = bool(run.waiting_for) and self._pace.is_held_up
        outlook = str(plain(f"waiting for {run.waiting_for}")) if is_waiting else ""
        if not is_waiting and (seconds := self._pace.seconds_left(total)) is not None:
            outlook = f"about {timedelta(seconds=round(seconds))} left"
        note = ", ".join(filter(None, [f"{errors:,} errors" if errors else "", outlook]))
        self._bars.update(
            self._task, description=str(plain(run.model)), completed=done, total=total, note=note
        )
        # A run that waits may send no further update, so the start of a wait is never skipped.
        is_due = time.monotonic() - self._printed > _LINE_SECONDS or (is_waiting and not self._was_waiting)
        if not err.is_terminal and run.state not in ENDED and is_due:
            self._printed, self._was_waiting = time.monotonic(), is_waiting
            err.print(plain(f"{run.model}: {done:,} of {total:,} answers{note and ', '}{note}"))
