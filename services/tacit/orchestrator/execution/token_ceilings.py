"""Holds runs to the operator's ceilings on tokens. A call is paid for before it is sent."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple

import grpc
import sqlalchemy as sa

from tacit.orchestrator.execution.new_runs import HELPFULNESS_ID_SUFFIX
from tacit.orchestrator.settings import OrchestratorSettings
from tacit.orchestrator.store.runs import StoredRun
from tacit.orchestrator.store.spending import Ceiling, SpendingStore
from tacit.runtime.errors import ResourceExhaustedError
from tacit.runtime.judging import Stub
from tacit.v1 import inference_pb2 as pb

# For a call that has not returned, and for a model that reports no counts.
_BYTES_PER_TOKEN = 4
_PICTURE_TOKENS = 1_000
_POLL_SECONDS = 0.2
# The first call of a kind goes alone, to learn its price. A hung one must not stop the others.
_FIRST_CALL_SECONDS = 10
# What a killed replica held is never given back, so nobody waits for it for long.
_GIVE_UP_SECONDS = 120
_UNBILLED = (pb.STOP_REASON_ERROR, pb.STOP_REASON_OVERFLOW)

_Kind = tuple[int, bool]
"""A context's id, and whether there is a picture. Calls of one kind cost about the same."""


class TokenCeilings:
    def __init__(self, store: SpendingStore, settings: OrchestratorSettings) -> None:
        self._store = store
        self._per_run, self._per_day = settings.max_tokens_per_run, settings.max_tokens_per_caller_day

    def meter(self, run: StoredRun) -> Callable[[Stub], Stub]:
        """Wraps the stubs of one model, so that their `Infer` stops at the run's ceilings."""
        if run.payer is None or not (self._per_run or self._per_day):
            return lambda stub: stub
        surcharges: dict[_Kind, int] = {}

        def metered(stub: Stub) -> Stub:
            wrapped: Any = copy(stub)
            wrapped.Infer = partial(
                _MeteredCall, stub.Infer, self._store, partial(self._ceilings_now, run), surcharges
            )
            return wrapped  # type: ignore[no-any-return]

        return metered

    def _ceilings_now(self, run: StoredRun) -> tuple[Ceiling, ...]:
        ceilings = []
        if self._per_run:
            refusal = (
                f"stopped at this server's max_tokens_per_run ({self._per_run:,}); "
                "make a smaller run, or ask the operator to raise it and resume: the answers are kept"
            )
            account = run.attempt.run_name.removesuffix(HELPFULNESS_ID_SUFFIX)
            ceilings.append(Ceiling(account, self._per_run, refusal))
        if self._per_day:
            refusal = (
                f"stopped at this server's max_tokens_per_caller_day ({self._per_day:,})"
                f"{run.payer and f' for {run.payer}'}; resume after 00:00 UTC: the answers are kept"
            )
            ceilings.append(Ceiling(f"days/{datetime.now(UTC):%F}/{run.payer}", self._per_day, refusal))
        return tuple(ceilings)


class _Unanswered(NamedTuple):
    kind: _Kind
    prompt_tokens: int
    """Estimated."""
    price: int
    """What it is likely to cost."""
    held: int
    """That, and the longest reply that it allows."""
    ceilings: tuple[Ceiling, ...]
    """Those of the day on which it was sent."""


class _MeteredCall:
    """An `Infer` stream. At a ceiling it sends no more, gives the replies that are due, and then raises."""

    def __init__(
        self,
        infer: Callable[..., Any],
        store: SpendingStore,
        ceilings_now: Callable[[], tuple[Ceiling, ...]],
        surcharges: dict[_Kind, int],
        requests: Iterator[pb.InferRequest],
        **options: Any,
    ) -> None:
        """`surcharges` holds the most that a call of each kind has cost above its prompt's estimate."""
        self._store, self._ceilings_now, self._surcharges = store, ceilings_now, surcharges
        self._context_tokens: dict[int, int] = {}
        self._unanswered: dict[int, _Unanswered] = {}
        self._changed = threading.Condition()
        self._has_ended = False
        self._fault: Exception | None = None
        self._call = infer(self._paid_for(requests), **options)

    def cancel(self) -> None:
        self._call.cancel()

    def __iter__(self) -> Iterator[pb.InferResponse]:
        is_charged = True
        try:
            for response in self._call:
                self._settle(response.replies)
                yield response
        except grpc.RpcError as error:
            # Cancelling must not make calls free, but a service that is down must not use up a day.
            is_charged = error.code() is grpc.StatusCode.CANCELLED
            raise
        finally:
            with self._changed:
                self._has_ended = True
                self._charge((each, each.price * is_charged) for each in self._unanswered.values())
        if self._fault:
            raise self._fault

    def _paid_for(self, requests: Iterator[pb.InferRequest]) -> Iterator[pb.InferRequest]:
        try:
            for request in requests:
                if request.HasField("context"):
                    self._context_tokens[request.context.id] = _tokens_in(request.context)
                if not request.HasField("picture_queries"):
                    yield request
                    continue
                unsent = list(request.picture_queries.queries)
                while unsent:
                    if not (count := self._admit(unsent, bool(request.picture_queries.picture))):
                        return
                    part = copy(request)
                    del part.picture_queries.queries[:]
                    part.picture_queries.queries.extend(unsent[:count])
                    unsent = unsent[count:]
                    yield part
        except Exception as error:
            # gRPC would cancel the call, and the replies in flight would be lost.
            self._fault = error

    def _admit(self, queries: Sequence[pb.Query], has_picture: bool) -> int:
        """Waits until the first of these are paid for, and says how many. 0 once the stream has ended."""
        start_time = still_since = time.monotonic()
        spent = None
        with self._changed:
            while not self._has_ended:
                is_overdue = time.monotonic() - start_time > _FIRST_CALL_SECONDS
                if calls := list(self._priced(queries, has_picture, is_overdue)):
                    hold = self._store.hold(calls[0].ceilings, [each.held for each in calls], calls[0].price)
                    if hold.calls:
                        self._unanswered.update(
                            zip((q.id for q in queries), calls[: hold.calls], strict=False)
                        )
                        return hold.calls
                    if hold.spent != spent or self._unanswered:
                        spent, still_since = hold.spent, time.monotonic()
                    elif time.monotonic() - still_since > _GIVE_UP_SECONDS:
                        raise ResourceExhaustedError(hold.tightest.refusal)
                self._changed.wait(_POLL_SECONDS)
        return 0

    def _priced(
        self, queries: Sequence[pb.Query], has_picture: bool, is_overdue: bool
    ) -> Iterator[_Unanswered]:
        """Up to the first query whose price another call is about to show."""
        ceilings = self._ceilings_now()
        being_asked = set() if is_overdue else {each.kind for each in self._unanswered.values()}
        for query in queries:
            kind = query.context_id, has_picture
            if kind in being_asked and kind not in self._surcharges:
                return
            being_asked.add(kind)
            own = query.ByteSize() // _BYTES_PER_TOKEN + _PICTURE_TOKENS * has_picture
            estimate = self._context_tokens.get(query.context_id, 0) + own
            price = max(estimate + self._surcharges.get(kind, 0), 1)
            writes = query.scoring != pb.SCORING_MODE_LETTER
            longest_reply = max(query.max_new_tokens, query.max_thinking_tokens) * writes
            yield _Unanswered(kind, estimate, price, price + longest_reply, ceilings)

    def _settle(self, replies: Iterable[pb.Reply]) -> None:
        costs = []
        with self._changed:
            for reply in replies:
                if (call := self._unanswered.pop(reply.query_id, None)) is None:
                    continue
                prompt, completion = max(reply.prompt_tokens, 0), max(reply.completion_tokens, 0)
                if reply.stop_reason not in _UNBILLED:
                    prompt = prompt or call.prompt_tokens
                    completion = completion or len(reply.text.encode()) // _BYTES_PER_TOKEN
                    above = prompt + completion - call.prompt_tokens
                    self._surcharges[call.kind] = max(above, self._surcharges.get(call.kind, above))
                costs.append((call, prompt + completion))
            self._charge(costs)
            self._changed.notify_all()

    def _charge(self, costs: Iterable[tuple[_Unanswered, int]]) -> None:
        by_day: dict[tuple[Ceiling, ...], list[tuple[int, int]]] = defaultdict(list)
        for call, cost in costs:
            by_day[call.ceilings].append((call.held, cost))
        for ceilings, amounts in by_day.items():
            # What was held then stays so, which counts too, and the reply is not lost.
            with suppress(sa.exc.SQLAlchemyError):
                self._store.settle(ceilings, *map(sum, zip(*amounts, strict=True)))


def _tokens_in(context: pb.Context) -> int:
    pictures = len(context.preamble_pictures) + sum(len(turn.pictures) for turn in context.turns)
    return context.ByteSize() // _BYTES_PER_TOKEN + _PICTURE_TOKENS * pictures
