"""A run as DBOS workflows: one for each attempt, and one for each of its chunks.

DBOS replays a recovered workflow step by step. So whoever changes the order of steps here, or what they
return, raises WORKFLOW_VERSION; unfinished runs then start a new attempt, and keep their answers.
"""

import contextvars
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from dbos import DBOS, SetEnqueueOptions, SetWorkflowID, WorkflowHandle

from tacit.core.report import RunState
from tacit.orchestrator.cluster.executions import Executions
from tacit.orchestrator.execution.chunk_step import ChunkStep
from tacit.orchestrator.execution.run_steps import RunSteps, line_of
from tacit.orchestrator.execution.shares import Share
from tacit.orchestrator.execution.steps import Step, StepResult
from tacit.orchestrator.store.runs import Attempt, StoredRun
from tacit.orchestrator.store.waits import WaitStore
from tacit.runtime.logs import run_context

WORKFLOW_VERSION = 2
_RUN_QUEUE = "runs"
_CHUNK_QUEUE = "chunks"
_RUNS_AT_ONCE_PER_MODEL_AND_SUITE = 8
_STREAMS_PER_MODEL_AND_SUITE = 32
_WAIT_SECONDS = 0.05
_IDLE_POLL_SECONDS = 30


def workflow_id(attempt: Attempt) -> str:
    return f"run-{attempt.run_id}-{attempt.number}"


def _aside_id(attempt: Attempt, chunk: int) -> str:
    return f"{workflow_id(attempt)}-aside-{chunk}"


class RunWorkflows:
    def __init__(
        self,
        new_step: Callable[[Attempt], Step],
        run_steps: RunSteps,
        new_chunk_step: Callable[[Step, Share], ChunkStep],
        waits: WaitStore,
        executions: Executions,
        is_alone: bool,
    ) -> None:
        self._run_steps, self._executions, self._is_alone = run_steps, executions, is_alone

        @DBOS.workflow(name="attempt", max_recovery_attempts=None)
        def attempt_workflow(run_id: str, number: int) -> None:
            with executions.running():
                self._drive(new_step(Attempt(run_id, number)))

        @DBOS.workflow(name="chunk", max_recovery_attempts=None)
        def chunk_workflow(
            run_id: str, number: int, chunk: int, window: int, earlier: list[int]
        ) -> StepResult:
            with executions.running():
                step = new_step(Attempt(run_id, number))
                # In an empty context, since DBOS lets no step start a workflow.
                start_next = partial(contextvars.Context().run, signal, _aside_id(step.attempt, chunk))
                share = Share(waits, step.attempt, chunk, window, earlier, start_next)
                return _run_step("ask", step, new_chunk_step(step, share).ask, share.show)

        @DBOS.workflow(name="aside")
        def aside_workflow() -> None:
            """Says that a chunk has stepped aside. The attempt can wait for it and for its chunks at once."""

        def signal(aside_id: str) -> None:
            with SetWorkflowID(aside_id):
                DBOS.start_workflow(aside_workflow)

        self._attempt_workflow = attempt_workflow
        self._chunk_workflow = chunk_workflow

    def register_queues(self, register: Callable[..., object]) -> None:
        """Each suite waits in its own line, and a run holds few chunks at once, so none starves another."""
        polling = {"polling_interval_sec": _IDLE_POLL_SECONDS, "on_conflict": "always_update"}
        register(_RUN_QUEUE, partition_concurrency=_RUNS_AT_ONCE_PER_MODEL_AND_SUITE, **polling)
        register(_CHUNK_QUEUE, partition_worker_concurrency=_STREAMS_PER_MODEL_AND_SUITE, **polling)

    def poll_queues(self) -> None:
        """To be called often while any run is unfinished. A poll is too dear to repeat when none is."""
        DBOS.wake_queue(_RUN_QUEUE)
        DBOS.wake_queue(_CHUNK_QUEUE)

    def start(self, run: StoredRun) -> None:
        """Safe to repeat."""
        with SetWorkflowID(workflow_id(run.attempt)), SetEnqueueOptions(queue_partition_key=line_of(run)):
            DBOS.enqueue_workflow(_RUN_QUEUE, self._attempt_workflow, run.attempt.run_id, run.attempt.number)
        DBOS.wake_queue(_RUN_QUEUE)

    def _drive(self, step: Step) -> None:
        result = self._ask_stages(step)
        if "failure" not in result:
            result = self._step("close", step, partial(self._run_steps.close, step.attempt, step.pause))
        if failure := result.get("failure"):
            DBOS.run_step({"name": "fail"}, self._fail, step, failure)

    def _fail(self, step: Step, failure: str) -> None:
        with run_context(step.attempt.run_name), step.lifecycle.postponing_on_database_faults():
            self._run_steps.stop(step.attempt, RunState.FAILED, failure)

    def _ask_stages(self, step: Step) -> StepResult:
        asked = errors = 0
        while True:
            stage = self._step("open", step, partial(self._run_steps.open, step.attempt))
            if "failure" in stage:
                return stage
            result = self._ask_chunks(step.attempt, stage, asked, errors)
            if "failure" in result:
                return result
            asked, errors = stage["stage_end"], result["errors"]
            result = self._step("extend", step, partial(self._run_steps.extend, step.attempt, asked))
            if not result.get("extended"):
                return result

    def _ask_chunks(self, attempt: Attempt, stage: StepResult, first: int, errors: int) -> StepResult:
        waiting = deque(range(first, stage["stage_end"]))
        running: dict[int, WorkflowHandle[StepResult]] = {}
        shares: list[list[int]] = [[] for _ in range(stage["shares"])]
        aside: set[int] = set()
        while waiting or running:
            for share in shares:
                share[:] = [chunk for chunk in share if chunk in running]
                if waiting and aside.issuperset(share):
                    chunk = waiting.popleft()
                    running[chunk] = self._enqueue_chunk(attempt, chunk, stage, share)
                    share.append(chunk)
            # With replicas, waking only this one would give it all the work.
            if self._is_alone:
                DBOS.wake_queue(_CHUNK_QUEUE)
            chunk, has_ended = self._next_event(attempt, running, running.keys() - aside if waiting else ())
            if not has_ended:
                aside.add(chunk)
                continue
            result: StepResult = running.pop(chunk).get_result()
            if "failure" in result:
                return result
            errors += result["errors"]
            if waiting and errors > stage["max_error_ratio"] * stage["total"]:
                return {
                    "failure": f"{errors:,} of the run's {stage['total']:,} answers are errors already, "
                    f"over the {stage['max_error_ratio'] * 100:g}% allowed; one is: {result['cause']}"
                }
        return {"errors": errors}

    def _next_event(
        self, attempt: Attempt, running: Mapping[int, WorkflowHandle[StepResult]], in_front: Iterable[int]
    ) -> tuple[int, bool]:
        """Wait until a chunk ends, or one `in_front` steps aside. Returns it, and whether it has ended."""
        events = {handle.get_workflow_id(): (chunk, True) for chunk, handle in running.items()}
        events |= {_aside_id(attempt, chunk): (chunk, False) for chunk in in_front}
        handles: list[WorkflowHandle[Any]] = [
            DBOS.retrieve_workflow(each, existing_workflow=False) for each in events
        ]
        return events[DBOS.wait_first(handles, polling_interval_sec=self._wait_seconds()).get_workflow_id()]

    def _enqueue_chunk(
        self, attempt: Attempt, chunk: int, stage: StepResult, earlier: list[int]
    ) -> WorkflowHandle[StepResult]:
        arguments = attempt.run_id, attempt.number, chunk, stage["window"], list(earlier)
        with SetEnqueueOptions(queue_partition_key=stage["line"]):
            return DBOS.enqueue_workflow(_CHUNK_QUEUE, self._chunk_workflow, *arguments)

    def _step(self, name: str, step: Step, work: Callable[[], StepResult]) -> StepResult:
        return _run_step(name, step, work, partial(self._run_steps.show, step.attempt))

    def _wait_seconds(self) -> float:
        """Every waiting run polls, so each polls less often when there are many."""
        return min(max(self._executions.count * _WAIT_SECONDS / 3, _WAIT_SECONDS), 1)


def _run_step(
    name: str, step: Step, work: Callable[[], StepResult], show: Callable[[str], None]
) -> StepResult:
    return DBOS.run_step({"name": name}, step.perform, work, show)
