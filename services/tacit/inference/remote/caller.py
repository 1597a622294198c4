"""Retries calls, and stops the run when the whole endpoint is failing and not just one call."""

import asyncio
import logging
import random
import time
from contextlib import nullcontext
from dataclasses import dataclass, replace

import tenacity
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from tacit.inference.backend import Lane, Reply, StopReason
from tacit.inference.remote.calls import Call, CallError, Fault, Provider, text_length
from tacit.inference.remote.diagnosis import fault_in
from tacit.inference.remote.options import RemoteOptions
from tacit.inference.remote.throttle import Throttle
from tacit.inference.replies import checked
from tacit.runtime.errors import FailedPreconditionError, ServiceError
from tacit.runtime.redaction import Redactor

_log = logging.getLogger(__name__)

STOP_REASONS = {Fault.FILTERED: StopReason.FILTERED, Fault.OVERFLOW: StopReason.OVERFLOW}
_FINAL = (Fault.REJECTED, Fault.BLOCKED)
_MAX_DOUBLINGS = 4
_CANARY_ATTEMPTS = 6
_MAX_RATE_LIMITS_PER_CALL = 200
_MIN_ROUNDS = 4
_MAX_PAUSE = 900.0
_PICTURE_TOKENS = 800
SLOW_SECONDS = 60.0


class CallMetrics:
    def __init__(self, registry: CollectorRegistry, throttle: Throttle) -> None:
        calls = Counter(
            "tacit_remote_calls", "Calls to the model's server, by result.", ["result"], registry=registry
        )
        self.succeeded = calls.labels("ok")
        self.failed = {fault: calls.labels(fault.value) for fault in Fault}
        self.retries = Counter("tacit_remote_retries", "Calls that repeat a failed one.", registry=registry)
        self.probes = Counter(
            "tacit_remote_probes", "Calls that check the server and are not scored.", registry=registry
        )
        self.duration = Histogram(
            "tacit_remote_call_duration_seconds",
            "Time from sending a call to its reply or failure.",
            buckets=(0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 180, 600),
            registry=registry,
        )
        Gauge("tacit_remote_calls_in_flight", "Calls that await a reply.", registry=registry).set_function(
            lambda: throttle.in_flight
        )
        Gauge(
            "tacit_remote_concurrency_limit", "Calls allowed in flight; 429s lower it.", registry=registry
        ).set_function(lambda: throttle.limit)


@dataclass
class _Outage:
    """Consecutive failures, with no success between them."""

    started: float
    rounds: int = 0
    """Calls that were in flight together count once."""
    last_round: float = 0.0


@dataclass
class _Budget:
    """What is left for one query. Time in the queue is not counted."""

    seconds: float
    has_hung: bool = False


class Caller:
    def __init__(
        self,
        model: str,
        provider: Provider,
        options: RemoteOptions,
        redactor: Redactor,
        registry: CollectorRegistry,
        canary: Call,
    ) -> None:
        self._model = model
        self._provider = provider
        self._options = options
        self._redactor = redactor
        self._throttle = Throttle(options)
        self._metrics = CallMetrics(registry, self._throttle)
        self._retry_seconds = sum(map(self._backoff, range(options.retries)))
        self._canary = canary
        # Each lane has its own, so that a suite never waits behind another run's hung call.
        self._canary_locks = {lane: asyncio.Lock() for lane in Lane}
        self._hung_retries = {lane: asyncio.Semaphore(max(options.max_concurrency // 4, 1)) for lane in Lane}
        self._last_success = 0.0
        self._gave_up_at = 0.0
        self._outage: _Outage | None = None
        self._has_worked = False

    def start_afresh(self) -> None:
        """Forgets the failures of an earlier run."""
        self._outage = None
        self._has_worked = False

    async def call(self, call: Call) -> Reply:
        """Raises FailedPreconditionError if the endpoint answers nothing at all."""
        failures = rate_limits = 0
        budget, lane = _Budget(self._options.seconds_for_an_item), call.query.lane

        async def attempt() -> Reply:
            nonlocal failures, rate_limits
            urgent = failures > 0 or call.probe
            try:
                # A call that hung is likely to hang again, so such calls get only a few of the slots.
                async with self._hung_retries[lane] if budget.has_hung else nullcontext():
                    return await self._attempt(call, budget, again=failures + rate_limits > 0, urgent=urgent)
            except CallError as caught:
                error = caught
            if error.fault is Fault.RATE_LIMITED:
                rate_limits += 1
                self._stop_if_quota_is_spent(error)
                if rate_limits < _MAX_RATE_LIMITS_PER_CALL and budget.seconds > 0:
                    raise error
                return Reply(call.query.id, StopReason.ERROR, detail=self._describe(error), budget_spent=True)
            failures += 1
            is_last = error.fault in _FINAL or failures > self._options.retries or budget.seconds <= 0
            if is_last or (failures > 1 and self._outage_seconds() > self._retry_seconds):
                await self._stop_unless_canary_works(error, lane)
            if not is_last:
                raise error
            if error.fault is Fault.BLOCKED:
                return Reply(call.query.id, StopReason.FILTERED, detail=self._describe(error))
            tried = f" (tried {failures} times)" if failures > 1 else ""
            return Reply(
                call.query.id, StopReason.ERROR, detail=self._describe(error) + tried, budget_spent=True
            )

        def pause(error: BaseException) -> float:
            if not isinstance(error, CallError) or error.fault is Fault.RATE_LIMITED:
                return 0  # After a 429 the throttle holds every call back.
            return max(error.retry_after or 0, _jittered(self._backoff(failures - 1)))

        return await tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(CallError), wait=tenacity.wait_exception(pause)
        )(attempt)

    async def _attempt(self, call: Call, budget: _Budget, *, again: bool, urgent: bool) -> Reply:
        """An urgent call skips the queue, so that a dead endpoint is noticed before the queue is used up."""
        estimate = text_length(call.query) // 4 + _PICTURE_TOKENS * len(call.pictures)
        async with self._throttle.slot(estimate, urgent=urgent, lane=call.query.lane):
            if again:
                self._metrics.retries.inc()
            if call.probe:
                self._metrics.probes.inc()
            started = time.monotonic()
            try:
                reply = await self._complete_in_time(call, budget)
            except CallError as error:
                error.fault = fault_in(error, call.query)
                self._metrics.failed[error.fault].inc()
                if error.fault not in STOP_REASONS:
                    self._record_failure(error, started)
                    raise
                reply = Reply(call.query.id, STOP_REASONS[error.fault], detail=self._describe(error))
            else:
                self._metrics.succeeded.inc()
            finally:
                seconds = time.monotonic() - started
                budget.seconds -= seconds
                self._metrics.duration.observe(seconds)
            spent = reply.prompt_tokens + reply.completion_tokens
            self._throttle.succeeded(spent - estimate if spent else 0)
        self._last_success, self._outage, self._has_worked = time.monotonic(), None, True
        self._canary = call
        return reply

    async def _complete_in_time(self, call: Call, budget: _Budget) -> Reply:
        timeout = self._options.timeout
        seconds = timeout if budget.seconds > 0.99 * timeout else budget.seconds
        what = "a probe" if call.probe else f"query {call.query.key or call.query.id!r}"
        message = "%s: no reply to %s after %g s; waiting up to %g s"
        slow = asyncio.get_running_loop().call_later(
            SLOW_SECONDS, _log.warning, message, self._model, what, SLOW_SECONDS, seconds
        )
        try:
            async with asyncio.timeout(seconds):
                reply = await self._provider.complete(call)
        except TimeoutError:
            _log.warning("%s: a call for %s timed out after %g s", self._model, what, seconds)
            budget.has_hung = True
            argument = "timeout" if seconds == timeout else "item_timeout"
            late = f"no reply within {seconds:g} s; raise the {argument} argument if that is normal"
            raise CallError(Fault.TRANSIENT, late) from None
        except (CallError, ServiceError):
            raise
        except Exception as error:  # Whatever a response makes its reader raise spoils only that answer.
            raise CallError(Fault.REJECTED, f"the reply cannot be read: {error!r}") from None
        finally:
            slow.cancel()
        # Redacted before anything is cut, or half a secret would stay.
        redacted = replace(
            reply,
            text=self._redactor.answer(reply.text),
            detail=reply.detail and self._redactor.message(reply.detail),
            served_model=self._redactor.answer(reply.served_model),
        )
        return checked(redacted, call.query)

    def _record_failure(self, error: CallError, started: float) -> None:
        _log.debug("a call to %s failed: %s", self._model, self._describe(error))
        if error.fault is Fault.FATAL or (error.retry_after or 0) > _MAX_PAUSE:
            wait = f" (it asks to wait {error.retry_after:.0f} s)" if error.retry_after else ""
            raise FailedPreconditionError(f"{self._model}: {self._describe(error)}{wait}") from None
        outage = self._outage = self._outage or _Outage(time.monotonic())
        if error.fault is Fault.RATE_LIMITED:
            pause = error.retry_after or _jittered(self._backoff(outage.rounds))
            self._throttle.slow_down(started, pause)
        if started >= outage.last_round:
            outage.rounds += 1
            outage.last_round = time.monotonic()

    def _stop_if_quota_is_spent(self, error: CallError) -> None:
        """Wait longer for a quota that has let calls through, because it is likely to be refilled."""
        longest_wait = _MAX_PAUSE if self._has_worked else self._retry_seconds
        if self._outage and self._outage.rounds >= _MIN_ROUNDS and self._outage_seconds() > longest_wait:
            raise self._give_up(error) from None

    async def _stop_unless_canary_works(self, error: CallError, lane: Lane) -> None:
        """Send a call that is known to be good: the last one that worked, or a tiny one."""
        asked = time.monotonic()
        async with self._canary_locks[lane]:
            if self._gave_up_at >= asked:
                raise self._give_up(error)
            is_late = tenacity.stop_after_attempt(2) & tenacity.stop_after_delay(self._retry_seconds / 3)
            is_enough = tenacity.stop_after_attempt(_CANARY_ATTEMPTS) | is_late
            # An endpoint that has worked gets its full time, also after a reply that is not retried.
            patience = self._retry_seconds if self._last_success else 0
            try:
                async for attempt in tenacity.AsyncRetrying(
                    retry=tenacity.retry_if_exception(_may_pass),
                    stop=lambda state: is_enough(state) and self._outage_seconds() >= patience,
                    wait=lambda state: _jittered(
                        self._backoff(max(state.attempt_number - _CANARY_ATTEMPTS, 0))
                    ),
                    reraise=True,
                ):
                    with attempt:
                        if self._outage and self._last_success < asked:
                            again = attempt.retry_state.attempt_number > 1
                            canary = replace(
                                self._canary, query=replace(self._canary.query, lane=lane), probe=True
                            )
                            await self._attempt(
                                canary, _Budget(self._options.timeout), again=again, urgent=True
                            )
            except CallError as failure:
                if failure.fault is not Fault.RATE_LIMITED and self._last_success < asked:
                    raise self._give_up(error) from None

    def _give_up(self, error: CallError) -> FailedPreconditionError:
        self._gave_up_at = time.monotonic()
        self.start_afresh()
        return FailedPreconditionError(f"{self._model}: every call fails: {self._describe(error)}")

    def _outage_seconds(self) -> float:
        return time.monotonic() - self._outage.started if self._outage else 0.0

    def _backoff(self, earlier_failures: int) -> float:
        return self._options.backoff * (1 << min(earlier_failures, _MAX_DOUBLINGS))

    def _describe(self, error: CallError) -> str:
        return self._redactor.message(str(error))


def _may_pass(error: BaseException) -> bool:
    """For a call that is known to be good, a rejection too: one odd reply must not end a run."""
    return isinstance(error, CallError) and error.fault in (Fault.TRANSIENT, Fault.REJECTED)


def _jittered(seconds: float) -> float:
    return random.uniform(seconds / 2, seconds)
