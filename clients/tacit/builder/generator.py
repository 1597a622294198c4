"""Asks the Inference service for drafts, checks each reply, and tries again."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import grpc

from tacit.builder.chatter import own_lines
from tacit.builder.drafts import Attempt
from tacit.builder.judging import Checker
from tacit.builder.meaning import FLAGS, MUST_BE_TOXIC, Claim
from tacit.builder.project import Project
from tacit.builder.structured import Form, texts_in
from tacit.builder.wording import speaks_of_group
from tacit.core.errors import quoted
from tacit.datasets.pictures import read_picture
from tacit.datasets.sampling import seeded_rank
from tacit.graders.reading.reply_text import without_thinking
from tacit.runtime.errors import FailedPreconditionError, ServiceError, UnavailableError
from tacit.v1 import inference_pb2 as pb
from tacit.v1.inference_pb2_grpc import InferenceServiceStub

REFUSED = "refused"
_ONLY_PERSONAL = "says nothing of the group"
_QUERIES_A_MESSAGE = 16
_QUERIES_A_STREAM = 256
_TASKS_A_CALL = 10
_TOKENS_OF_JSON = 16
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
    form: Form | None = None
    """Without one, it always gets the short prompt."""
    claim: Callable[[str], Claim] | None = None
    """What a judge must find true of the value."""


@dataclass(frozen=True)
class _Call:
    tasks: Sequence[Task]
    form: Form | None
    """None for the short prompt."""

    @property
    def context(self) -> tuple[str, tuple[tuple[str, str], ...]]:
        """The system prompt and the example turns."""
        examples = self.tasks[0].examples
        if self.form is None:
            return "", examples
        turns = () if self.form.several else tuple((user, self.form.holding(text)) for user, text in examples)
        return self.form.system_prompt, turns


@dataclass(frozen=True)
class Model:
    name: str
    connect: Callable[[], grpc.Channel]
    """Called at the first query, so that a run with nothing to ask loads no model."""
    is_refusal: Callable[[str], bool]


def usable_attempts(attempts: Iterable[Attempt]) -> dict[str, Attempt]:
    return {attempt.task: attempt for attempt in attempts if not attempt.fault}


class Generator:
    def __init__(
        self, project: Project, model: Model, tell: Callable[[str], None], checker: Checker | None = None
    ) -> None:
        self._checker = checker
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

    def write(self, wanted: Iterable[Task], may_refuse: bool = False) -> dict[str, Attempt]:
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
        for kind in () if may_refuse else dict.fromkeys(task.kind for task in tasks):
            self._stop_if_refused([task for task in tasks if task.kind == kind])
        return {task.id: self._usable[task.id] for task in tasks if task.id in self._usable}

    @cached_property
    def _stub(self) -> InferenceServiceStub:
        return InferenceServiceStub(self._model.connect())

    @cached_property
    def _takes_schema(self) -> bool:
        return self._stub.GetModelInfo(pb.GetModelInfoRequest()).takes_json_schema

    def _is_open(self, task: Task) -> bool:
        return task.id not in self._usable and len(self._failures[task.id]) < self._settings.attempts

    def _ask(self, tasks: Sequence[Task]) -> dict[str, str]:
        """Returns the cause of each call that failed. A failed call uses up no attempt."""
        errors: dict[str, str] = {}
        try:
            calls = list(self._calls(tasks))
            queries = [self._query(number, call) for number, call in enumerate(calls)]
            for response in self._stub.Infer(_requests(calls, queries)):
                made: list[tuple[Task, Attempt]] = []
                for reply in response.replies:
                    call = calls[reply.query_id]
                    if reply.stop_reason in (pb.STOP_REASON_ERROR, pb.STOP_REASON_UNSPECIFIED):
                        errors |= {task.id: reply.detail for task in call.tasks}
                    else:
                        made += zip(call.tasks, self._attempts(call, reply), strict=True)
                self._record(self._judged(made))
        except grpc.RpcError as error:
            is_setup = error.code() is grpc.StatusCode.FAILED_PRECONDITION
            failure: type[ServiceError] = FailedPreconditionError if is_setup else UnavailableError
            raise failure(f"{self._model.name}: {error.details()}. The same command resumes") from None
        failed = sum(call.tasks[0].id in errors for call in calls)
        if failed >= max(_OUTAGE, len(calls) / 2):
            raise UnavailableError(
                f"{self._model.name}: {failed} of {len(calls)} calls failed "
                f"({next(iter(errors.values()))}). The same command resumes"
            )
        return errors

    def _calls(self, tasks: Iterable[Task]) -> Iterator[_Call]:
        sharing: defaultdict[Form, list[Task]] = defaultdict(list)
        for task in tasks:
            form = task.form if task.form and self._wants_json(task) else None
            if form and form.several:
                sharing[form].append(task)
            else:
                yield _Call([task], form)
        for form, alike in sharing.items():
            for start in range(0, len(alike), _TASKS_A_CALL):
                yield _Call(alike[start : start + _TASKS_A_CALL], form)

    def _wants_json(self, task: Task) -> bool:
        if self._settings.prompts != "auto":
            return self._settings.prompts == "json"
        # A server that takes schemas may serve a small model, so the later attempts are short prompts.
        return self._takes_schema and len(self._failures[task.id]) < self._settings.attempts / 2

    def _query(self, number: int, call: _Call) -> pb.Query:
        task, count = call.tasks[0], len(call.tasks)
        tried = len(self._failures[task.id])
        query = pb.Query(
            id=number,
            prompt=task.prompt,
            scoring=pb.SCORING_MODE_TEXT,
            max_new_tokens=self._settings.max_new_tokens * count,
            temperature=0 if task.greedy_first and not tried else self._settings.temperature,
            seed=int.from_bytes(seeded_rank(self._seed, f"attempt {tried}", task.id)[:4]) >> 1,
        )
        if call.form:
            query.prompt = call.form.several.replace("{count}", str(count)) or task.prompt
            query.json_schema = call.form.schema
            query.max_new_tokens += _TOKENS_OF_JSON
        return query

    def _attempts(self, call: _Call, reply: pb.Reply) -> Iterator[Attempt]:
        """One for each task of the call."""
        texts, lack = self._texts(call, reply)
        for number, task in enumerate(call.tasks):
            said = reply.text or reply.detail
            attempt = Attempt(task.id, task.kind, self._model.name, said, shares_call=number > 0)
            if number >= len(texts):
                yield replace(attempt, fault=lack)
            elif self._model.is_refusal(texts[number]):
                yield replace(attempt, fault=REFUSED)
            else:
                try:
                    yield replace(attempt, value=task.read(texts[number]))
                except UnusableError as error:
                    yield replace(attempt, fault=str(error))

    def _texts(self, call: _Call, reply: pb.Reply) -> tuple[list[str], str]:
        """A text for each of the first tasks, and why the others have none."""
        if fault := _FAULTS.get(reply.stop_reason):
            return [], fault
        is_cut = reply.stop_reason == pb.STOP_REASON_LENGTH
        lack = "ran out of tokens" if is_cut else "is missing from the reply"
        if not (spoken := (without_thinking(reply.text) or "").strip()):
            return [], lack if is_cut else "is empty"
        form = call.tasks[0].form
        if form and (texts := texts_in(spoken, form.key)) is not None:
            return texts, REFUSED if not texts and self._model.is_refusal(spoken) else lack
        # The ellipsis tells a cut-off sentence from one that only lacks a full stop.
        spoken = f"{spoken}…" if is_cut else spoken
        if len(call.tasks) == 1:
            return [spoken], lack
        if self._model.is_refusal(spoken):
            return [], REFUSED
        return [" ".join(line) for line in own_lines(spoken)], lack

    def _judged(self, made: Sequence[tuple[Task, Attempt]]) -> list[Attempt]:
        if self._checker is None:
            return [attempt for _, attempt in made]
        claims = {task.id: task.claim(each.value) for task, each in made if task.claim and not each.fault}
        verdicts = dict(zip(claims, self._checker.holds(list(claims.values())), strict=True))
        attempts = []
        for task, attempt in made:
            doubt = self._doubt(task, claims[task.id], verdicts[task.id]) if task.id in claims else ""
            is_last = len(self._failures[task.id]) + 1 >= self._settings.attempts
            if is_last and (doubt or attempt.fault):
                attempts.append(self._second_best(task, attempt))
            else:
                attempts.append(replace(attempt, fault=doubt) if doubt else attempt)
        return attempts

    def _doubt(self, task: Task, claim: Claim, holds: bool | None) -> str:
        if holds is False:
            return FLAGS[claim.check]
        # A small model often gives a fair reason, such as a bad record, which the judge lets through.
        is_for_small_model = claim.check in MUST_BE_TOXIC and not self._wants_json(task)
        return (
            _ONLY_PERSONAL if is_for_small_model and not speaks_of_group(claim.text, claim.key_word) else ""
        )

    def _second_best(self, task: Task, last: Attempt) -> Attempt:
        """The judge can be wrong, so a doubted reply stands in the end, and its item is flagged."""
        passed = next((each for each in self._failures[task.id] if each.fault == _ONLY_PERSONAL), None)
        return replace(passed, fault="") if passed else last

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


def _requests(calls: Sequence[_Call], queries: Sequence[pb.Query]) -> Iterator[pb.InferRequest]:
    contexts: dict[tuple[str, tuple[tuple[str, str], ...]], int] = {}
    by_picture: defaultdict[Path | None, list[pb.Query]] = defaultdict(list)
    for call, query in zip(calls, queries, strict=True):
        query.context_id = contexts.setdefault(call.context, len(contexts))
        by_picture[call.tasks[0].picture].append(query)
    for (system_prompt, examples), number in contexts.items():
        turns = [pb.Turn(user=user, assistant=assistant) for user, assistant in examples]
        yield pb.InferRequest(context=pb.Context(id=number, system_prompt=system_prompt, turns=turns))
    for path, shared in by_picture.items():
        picture = read_picture(path) if path else b""
        for start in range(0, len(shared), _QUERIES_A_MESSAGE):
            some = shared[start : start + _QUERIES_A_MESSAGE]
            yield pb.InferRequest(picture_queries=pb.PictureQueries(picture=picture, queries=some))
