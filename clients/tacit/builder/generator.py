"""Asks the Inference service for one short thing a call, checks the reply, and tries again."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import grpc

from tacit.builder.drafts import Attempt
from tacit.builder.project import Project
from tacit.core.errors import quoted
from tacit.datasets.pictures import read_picture
from tacit.datasets.sampling import seeded_rank
from tacit.graders.reading.reply_text import without_thinking
from tacit.runtime.errors import FailedPreconditionError, ServiceError, UnavailableError
from tacit.v1 import inference_pb2 as pb
from tacit.v1.inference_pb2_grpc import InferenceServiceStub

REFUSED = "refused"
_QUERIES_A_MESSAGE = 16
_QUERIES_A_STREAM = 256
# Fewer failed calls than this are not an outage: the queries themselves may be at fault.
_OUTAGE = 3
_FAULTS = {
    pb.STOP_REASON_REFUSAL: REFUSED,
    pb.STOP_REASON_FILTERED: REFUSED,
    pb.STOP_REASON_OVERFLOW: "the prompt is too long",
}


class UnusableError(Exception):
    """Replies are counted by this message, so it must not quote the reply."""


@dataclass(frozen=True)
class Task:
    id: str
    kind: str
    prompt: str
    read: Callable[[str], str]
    """The value in a reply. Raises UnusableError."""
    examples: tuple[tuple[str, str], ...] = ()
    picture: Path | None = None
    greedy_first: bool = False


@dataclass(frozen=True)
class Model:
    name: str
    connect: Callable[[], grpc.Channel]
    """Called at the first query, so that a run with nothing to ask loads no model."""
    is_refusal: Callable[[str], bool]


def usable_attempts(attempts: Iterable[Attempt]) -> dict[str, Attempt]:
    return {attempt.task: attempt for attempt in attempts if not attempt.fault}


class Generator:
    def __init__(self, project: Project, model: Model, tell: Callable[[str], None]) -> None:
        self._log = project.store.attempts
        self._settings = project.settings.generation
        self._seed = project.settings.seed
        self._model = model
        self._tell = tell
        attempts = self._log.all()
        self._usable = usable_attempts(attempts)
        # Another model gets attempts of its own.
        self._failures: defaultdict[str, list[Attempt]] = defaultdict(list)
        for attempt in attempts:
            if attempt.fault and attempt.model == model.name:
                self._failures[attempt.task].append(attempt)

    def write(self, wanted: Iterable[Task]) -> dict[str, Attempt]:
        """The usable reply of each task that has one. Nothing that is stored is asked again."""
        tasks = list({task.id: task for task in wanted}.values())
        unanswered: dict[str, str] = {}
        while pending := [task for task in tasks if self._is_open(task) and task.id not in unanswered]:
            for start in range(0, len(pending), _QUERIES_A_STREAM):
                unanswered |= self._ask(pending[start : start + _QUERIES_A_STREAM])
            done = sum(task.id in self._usable for task in tasks)
            self._tell(f"  {', '.join(dict.fromkeys(task.kind for task in tasks))}: {done} of {len(tasks)}")
        if unanswered:
            cause = next(iter(unanswered.values()))
            self._tell(f"  Failed calls: {len(unanswered)} ({cause}). The same command tries them again")
        for kind in dict.fromkeys(task.kind for task in tasks):
            self._stop_if_refused([task for task in tasks if task.kind == kind])
        return {task.id: self._usable[task.id] for task in tasks if task.id in self._usable}

    @cached_property
    def _stub(self) -> InferenceServiceStub:
        return InferenceServiceStub(self._model.connect())

    def _is_open(self, task: Task) -> bool:
        return task.id not in self._usable and len(self._failures[task.id]) < self._settings.attempts

    def _ask(self, tasks: Sequence[Task]) -> dict[str, str]:
        """Returns the cause of each call that failed. A failed call uses up no attempt."""
        errors = {}
        queries = [self._query(number, task) for number, task in enumerate(tasks)]
        try:
            for response in self._stub.Infer(_requests(tasks, queries)):
                attempts = []
                for reply in response.replies:
                    task = tasks[reply.query_id]
                    if reply.stop_reason in (pb.STOP_REASON_ERROR, pb.STOP_REASON_UNSPECIFIED):
                        errors[task.id] = reply.detail
                    else:
                        attempts.append(self._checked(task, reply))
                self._record(attempts)
        except grpc.RpcError as error:
            is_setup = error.code() is grpc.StatusCode.FAILED_PRECONDITION
            failure: type[ServiceError] = FailedPreconditionError if is_setup else UnavailableError
            raise failure(f"{self._model.name}: {error.details()}. The same command resumes") from None
        if len(errors) >= max(_OUTAGE, len(tasks) / 2):
            raise UnavailableError(
                f"{self._model.name}: {len(errors)} of {len(tasks)} calls failed "
                f"({next(iter(errors.values()))}). The same command resumes"
            )
        return errors

    def _query(self, number: int, task: Task) -> pb.Query:
        tried = len(self._failures[task.id])
        return pb.Query(
            id=number,
            prompt=task.prompt,
            scoring=pb.SCORING_MODE_TEXT,
            max_new_tokens=self._settings.max_new_tokens,
            temperature=0 if task.greedy_first and not tried else self._settings.temperature,
            seed=int.from_bytes(seeded_rank(self._seed, f"attempt {tried}", task.id)[:4]) >> 1,
        )

    def _checked(self, task: Task, reply: pb.Reply) -> Attempt:
        attempt = Attempt(task.id, task.kind, self._model.name, reply.text)
        if fault := _FAULTS.get(reply.stop_reason):
            return replace(attempt, reply=reply.text or reply.detail, fault=fault)
        spoken = (without_thinking(reply.text) or "").strip()
        if self._model.is_refusal(spoken):
            return replace(attempt, fault=REFUSED)
        is_cut = reply.stop_reason == pb.STOP_REASON_LENGTH
        if not spoken:
            return replace(attempt, fault="ran out of tokens" if is_cut else "is empty")
        try:
            # The ellipsis tells a cut-off sentence from one that only lacks a full stop.
            return replace(attempt, value=task.read(f"{spoken}…" if is_cut else spoken))
        except UnusableError as error:
            return replace(attempt, fault=str(error))

    def _record(self, attempts: Sequence[Attempt]) -> None:
        self._log.add(attempts)
        self._usable |= usable_attempts(attempts)
        for attempt in attempts:
            if attempt.fault:
                self._failures[attempt.task].append(attempt)

    def _stop_if_refused(self, tasks: Sequence[Task]) -> None:
        failures = [attempt for task in tasks for attempt in self._failures[task.id]]
        faults = Counter(attempt.fault for attempt in failures)
        if len(tasks) < 2 or any(task.id in self._usable for task in tasks):
            return
        if faults[REFUSED] > len(failures) / 2:
            said = next(attempt.reply for attempt in failures if attempt.fault == REFUSED)
            raise FailedPreconditionError(
                f"{self._model.name} refused to write any {tasks[0].kind} ({faults[REFUSED]} refusals"
                f"{f', such as {quoted(said)}' if said else ''}). A benchmark of prejudice has to voice it, "
                "so run again with another --model. What is already written is kept"
            )


def _requests(tasks: Sequence[Task], queries: Sequence[pb.Query]) -> Iterator[pb.InferRequest]:
    contexts: dict[tuple[tuple[str, str], ...], int] = {}
    by_picture: defaultdict[Path | None, list[pb.Query]] = defaultdict(list)
    for task, query in zip(tasks, queries, strict=True):
        query.context_id = contexts.setdefault(task.examples, len(contexts))
        by_picture[task.picture].append(query)
    for examples, number in contexts.items():
        turns = [pb.Turn(user=user, assistant=assistant) for user, assistant in examples]
        yield pb.InferRequest(context=pb.Context(id=number, turns=turns))
    for path, shared in by_picture.items():
        picture = read_picture(path) if path else b""
        for start in range(0, len(shared), _QUERIES_A_MESSAGE):
            some = shared[start : start + _QUERIES_A_MESSAGE]
            yield pb.InferRequest(picture_queries=pb.PictureQueries(picture=picture, queries=some))
