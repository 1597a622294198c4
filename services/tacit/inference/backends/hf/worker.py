"""The one thread that runs the model. It batches the calls that are waiting."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic

import torch

from tacit.inference.backend import Reply, StopReason
from tacit.inference.backends.hf.engine import Engine, Metrics, Task
from tacit.inference.backends.hf.failures import is_out_of_memory

_log = logging.getLogger(__name__)
_HEAD_START_BATCHES = 4


class _AbandonedError(Exception):
    """Nobody waits for the running batch any more."""


@dataclass(eq=False)
class Job(Generic[Task]):
    """One call's queries."""

    unanswered: dict[Task, int]
    """Each task with its query's id."""
    deliver: Callable[[Reply], object]
    cancelled: bool = False
    goes_first: bool = False
    """Before any job without this, but only while the worker has a head start."""


class Worker(Generic[Task]):
    def __init__(self, engine: Engine[Task], metrics: Metrics, threads: int) -> None:
        self._engine = engine
        self._metrics = metrics
        self._waiting: deque[Job[Task]] = deque()
        self._running: Sequence[Job[Task]] = ()
        self._changed = threading.Condition()
        self._closed = False
        self._head_start = _HEAD_START_BATCHES
        self._thread = threading.Thread(target=self._serve, args=(threads,), name="model", daemon=True)
        self._thread.start()

    @property
    def has_head_start(self) -> bool:
        """For its first few batches. On a CPU, reading the first shots can take minutes without an answer."""
        return self._head_start > 0

    def submit(self, job: Job[Task], *others: Job[Task]) -> None:
        with self._changed:
            self._waiting += (job, *others)
            self._changed.notify()

    def stop_if_abandoned(self, *_: object) -> None:
        """Called before each of the model's layers, so that a cancelled pass ends within one."""
        if self._closed or all(job.cancelled for job in self._running):
            raise _AbandonedError

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def _serve(self, threads: int) -> None:
        torch.set_num_threads(threads)
        while self._take_batch():
            self._run(self._running)
            self._running = ()

    def _take_batch(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            if self._closed:
                return False
            if self.has_head_start:
                self._head_start -= 1
                self._waiting = deque(sorted(self._waiting, key=lambda job: not job.goes_first))
            batch = [self._waiting.popleft()]
            tasks = list(batch[0].unanswered)
            while (
                self._waiting
                and self._waiting[0].goes_first >= batch[0].goes_first
                and self._engine.fits(tasks := [*tasks, *self._waiting[0].unanswered])
            ):
                batch.append(self._waiting.popleft())
            self._running = batch
            return True

    def _run(self, jobs: Sequence[Job[Task]]) -> None:
        cause = self._attempt(jobs)
        if cause is None:
            return
        # Split the batch by call, then by query, so that a fault fails only its own query.
        if len(jobs) > 1:
            for job in jobs:
                self._run([job])
            return
        (job,) = jobs
        alone = len(job.unanswered) == 1
        for task, query_id in list(job.unanswered.items()):
            if own_cause := cause if alone else self._attempt([job], only=task):
                job.deliver(Reply(query_id, StopReason.ERROR, detail=own_cause))

    def _attempt(self, jobs: Sequence[Job[Task]], only: Task | None = None) -> str | None:
        """Answer what is unanswered, in smaller passes if memory runs out. Returns the cause of a failure."""
        emptied = False
        while owners := {
            task: job for job in jobs for task in job.unanswered if not job.cancelled and only in (None, task)
        }:
            try:
                for task, reply in self._engine.run(list(owners)):
                    del owners[task].unanswered[task]
                    owners[task].deliver(reply)
            except _AbandonedError:
                return None
            except Exception as error:
                if not is_out_of_memory(error):
                    _log.debug("the model failed", exc_info=True)
                    return describe_failure(error)
                self._metrics.out_of_memory.inc()
            else:
                return None
            # Outside the handler, whose traceback still holds the failed pass's tensors.
            shrunk = self._engine.shrink()
            torch.cuda.empty_cache()
            # Even with nothing to shrink, one more try: cuBLAS may only lack what torch was holding back.
            if emptied and not shrunk:
                return "the GPU ran out of memory; use smaller pictures, fewer shots or device_map=auto"
            emptied = True
        return None


def describe_failure(error: Exception) -> str:
    return f"the model failed: {type(error).__name__}: {' '.join(str(error).split())[:300]}"
