"""Reaches a server or starts the embedded stack, and follows runs on it."""

import logging
import queue
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from tacit.api.embedded.stack import Models, locked, running_stack
from tacit.api.jobs import Job
from tacit.client import Client, Credentials, TacitError
from tacit.client.sync_client import ENDED
from tacit.reports.phrases import clipped
from tacit.v1 import run_pb2

logger = logging.getLogger(__name__)


class Listener:
    """Hears how a call is getting on. This one logs what it is told, and prints warnings."""

    def tell(self, message: str) -> None:
        logger.info("%s", message)

    def warn(self, message: str) -> None:
        print(f"Warning: {clipped(message, 2000)}", file=sys.stderr)

    def loading(self) -> AbstractContextManager[object]:
        """Around the start of the embedded stack."""
        return nullcontext()

    def watching(self) -> AbstractContextManager[Callable[[run_pb2.Run], None]]:
        """Around the wait for some runs. What it gives is called with each change."""
        return nullcontext(lambda run: None)


@dataclass(frozen=True)
class Session:
    client: Client
    dataset: str
    check_alive: Callable[[], None] = lambda: None
    listener: Listener = field(default_factory=Listener)

    def wait(self, names: Sequence[str]) -> None:
        """Return once every run has ended."""
        updates: queue.SimpleQueue[run_pb2.Run | Exception] = queue.SimpleQueue()
        for name in names:
            threading.Thread(target=_forward, args=(self.client, name, updates), daemon=True).start()
        waiting = set(names)
        with self.listener.watching() as show:
            while waiting:
                self.check_alive()
                try:
                    update = updates.get(timeout=0.2)
                except queue.Empty:
                    continue
                if isinstance(update, Exception):
                    raise update
                show(update)
                if update.state in ENDED:
                    waiting.remove(update.name)


@contextmanager
def temporary_session(job: Job, models: Models, listener: Listener) -> Iterator[Session]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        locked(Path(scratch)) as lock,
        session_for(job, models, Path(scratch), lock, listener) as session,
    ):
        yield session


@contextmanager
def session_for(job: Job, models: Models, state: Path, lock: int, listener: Listener) -> Iterator[Session]:
    with ExitStack() as cleanup:
        if job.server:
            client = cleanup.enter_context(Client(job.server))
            session = Session(client, job.data.name_on(client, pictures_follow=True), listener=listener)
            if late := job.data.late_pictures:
                sending = late.sending(client, session.dataset, job.settings.seed, listener.tell)
                session = replace(session, check_alive=cleanup.enter_context(sending))
            yield session
            return
        with ExitStack() as loading:
            starting = running_stack(
                state,
                lock,
                models,
                {"datasets": job.data.mounts()},
                tell=listener.tell,
                warn=listener.warn,
                # Not sooner: a spinner is a thread, which would rule out forks.
                meanwhile=lambda: loading.enter_context(listener.loading()),
            )
            stack = cleanup.enter_context(starting)
        client = cleanup.enter_context(Client(stack.orchestrator.address, Credentials(), reconnect_seconds=1))
        try:
            yield Session(client, job.data.name, stack.check_alive, listener)
        except TacitError:
            stack.check_alive()
            raise


def _forward(client: Client, name: str, updates: queue.SimpleQueue[run_pb2.Run | Exception]) -> None:
    try:
        for run in client.watch_run(name):
            updates.put(run)
    except Exception as error:
        updates.put(error)
