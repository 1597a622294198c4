"""A run as DBOS workflows: one for each attempt, and one for each of its chunks.

DBOS replays a recovered workflow step by step. So whoever changes the order of steps here, or what they
return, raises WORKFLOW_VERSION; unfinished runs then start a new attempt, and keep their answers.
"""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from dbos import DBOS, SetEnqueueOptions, SetWorkflowID, WorkflowHandle

from tacit.core.report import RunState
from tacit.orchestrator.cluster.executions import Executions
from tacit.orchestrator.execution.chunk_step import ChunkStep
from tacit.orchestrator.execution.run_steps import RunSteps
from tacit.orchestrator.execution.steps import Step, StepResult
from tacit.orchestrator.store.runs import Attempt, StoredRun
from tacit.runtime.logs import run_context

WORKFLOW_VERSION = 1
_RUN_QUEUE = "runs"
_CHUNK_QUEUE = "chunks"
_RUNS_AT_ONCE_PER_MODEL_AND_SUITE = 8
_STREAMS_PER_MODEL = 32
_WAIT_SECONDS = 0.05


def workflow_id(attempt: Attempt) -> str:
    return f"run-{attempt.run_id}-{attempt.number}"


class RunWorkflows:
    def __init__(
        self,
        new_step: Callable[[Attempt], Step],
        run_steps: RunSteps,
        new_chunk_step: Callable[[Step, int, int], ChunkStep],
        executions: Executions,
        is_alone: bool,
    ) -> None:
        self._run_steps, self._executions, self._is_alone = run_steps, executions, is_alone

        @DBOS.workflow(name="attempt", max_recovery_attempts=None)
        def attempt_workflow(run_id: str, number: int) -> None:
            with executions.running():
                self._drive(new_step(Attempt(run_id, number)))

        @DBOS.workflow(name="chunk", max_recovery_attempts=None)
        def chunk_workflow(run_id: str, number: int, chunk: int, window: int) -> StepResult:
            with executions.running():
                step = new_step(Attempt(run_id, number))
                return _step("ask", step, new_chunk_step(step, chunk, window).ask)

        self._attempt_workflow = attempt_workflow
        self._chunk_workflow = chunk_workflow

    def register_queues(self) -> None:
        """Each suite waits in its own line, and a run holds few chunks at once, so none starves another."""
        polling: dict[str, Any] = {"polling_interval_sec": 0.2, "on_conflict": "always_update"}
        DBOS.register_queue(_RUN_QUEUE, partition_concurrency=_RUNS_AT_ONCE_PER_MODEL_AND_SUITE, **polling)
        DBOS.register_queue(_CHUNK_QUEUE, partition_worker_concurrency=_STREAMS_PER_MODEL, **polling)

    def start(self, run: StoredRun) -> None:
        """Safe to repeat."""
        line = f"{run.message.suite} {run.message.model}"
        with SetWorkflowID(workflow_id(run.attempt)), SetEnqueueOptions(queue_partition_key=line):
            DBOS.enqueue_workflow(_RUN_QUEUE, self._attempt_workflow, run.attempt.run_id, run.attempt.number)
        self._wake(_RUN_QUEUE)

    def _drive(self, step: Step) -> None:
        result = self._ask_stages(step)
        if "failure" not in result:
            result = _step("close", step, partial(self._run_steps.close, step.attempt, step.pause))
        if failure := result.get("failure"):
            DBOS.run_step({"name": "fail"}, self._fail, step, failure)

    def _fail(self, step: Step, failure: str) -> None:
        with run_context(step.attempt.run_name), step.lifecycle.postponing_on_database_faults():
            self._run_steps.stop(step.attempt, RunState.FAILED, failure)

    def _ask_stages(self, step: Step) -> StepResult:
        asked = errors = 0
        while True:
            stage = _step("open", step, partial(self._run_steps.open, step.attempt))
            if "failure" in stage:
                return stage
            result = self._ask_chunks(step.attempt, stage, asked, errors)
            if "failure" in result:
                return result
            asked, errors = stage["stage_end"], result["errors"]
            result = _step("extend", step, partial(self._run_steps.extend, step.attempt, asked))
            if not result.get("extended"):
                return result

    def _ask_chunks(self, attempt: Attempt, stage: StepResult, first: int, errors: int) -> StepResult:
        waiting = deque(range(first, stage["stage_end"]))
        running: list[WorkflowHandle[StepResult]] = []
        while waiting or running:
            while waiting and len(running) < stage["lanes"]:
                running.append(self._enqueue_chunk(attempt, waiting.popleft(), stage))
            self._wake(_CHUNK_QUEUE)
            finished = DBOS.wait_first(running, polling_interval_sec=self._wait_seconds())
            running = [handle for handle in running if handle.get_workflow_id() != finished.get_workflow_id()]
            result: StepResult = finished.get_result()
            if "failure" in result:
                return result
            errors += result["errors"]
            if waiting and errors > stage["max_error_ratio"] * stage["total"]:
                return {
                    "failure": f"{errors:,} of the run's {stage['total']:,} answers are errors already, "
                    f"over the {stage['max_error_ratio'] * 100:g}% allowed; one is: {result['cause']}"
                }
        return {"errors": errors}

    def _enqueue_chunk(self, attempt: Attempt, chunk: int, stage: StepResult) -> WorkflowHandle[StepResult]:
        with SetEnqueueOptions(queue_partition_key=stage["model"]):
            return DBOS.enqueue_workflow(
                _CHUNK_QUEUE, self._chunk_workflow, attempt.run_id, attempt.number, chunk, stage["window"]
            )

    def _wait_seconds(self) -> float:
        """Every waiting run polls, so each polls less often when there are many."""
        return min(max(self._executions.count * _WAIT_SECONDS / 3, _WAIT_SECONDS), 1)

    def _wake(self, queue: str) -> None:
        # With replicas, waking only this one would give it all the work.
        if self._is_alone:
            DBOS.wake_queue(queue)


def _step(name: str, step: Step, work: Callable[[], StepResult]) -> StepResult:
    return DBOS.run_step({"name": name}, step.perform, work)
