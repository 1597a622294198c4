"""Decides when a call may start: the concurrency cap, the rate limits, and the pauses after a 429."""

import asyncio
import math
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tacit.inference.backend import Lane
from tacit.inference.remote.options import RemoteOptions

# A suite waits this long for one of the other runs' calls to end, and then takes a slot over the cap.
LEND_AFTER_SECONDS = 5.0


class _Pace:
    """Spreads requests or tokens evenly, since providers also enforce a minute's limit over seconds."""

    def __init__(self, per_minute: float | None) -> None:
        self._seconds_each = 60 / per_minute if per_minute else 0.0
        self.free_at = 0.0

    def spend(self, amount: int, now: float) -> None:
        self.free_at = max(self.free_at, now) + amount * self._seconds_each

    def correct(self, amount: int) -> None:
        # At most a minute, so that one absurd count cannot hold up every run.
        self.free_at += min(amount * self._seconds_each, 60)


class Throttle:
    """The limit halves on a 429, and grows by one with each round of successes.

    Each lane is first come, first served. A free slot goes to the lane that has the fewest calls in flight.
    """

    def __init__(self, options: RemoteOptions) -> None:
        self._flying = dict.fromkeys(Lane, 0)
        self._reserved = options.reserved_slots
        self._last_turns = dict.fromkeys(Lane, 0.0)
        self._cap = options.max_concurrency
        self._limit = float(self._cap)
        self._requests = _Pace(options.requests_per_minute)
        self._tokens = _Pace(options.tokens_per_minute)
        self._paused_until = 0.0
        self._lowered_at = 0.0
        self._waiting: dict[Lane, deque[tuple[asyncio.Future[None], int]]] = {lane: deque() for lane in Lane}
        self._timer: asyncio.TimerHandle | None = None

    @property
    def limit(self) -> int:
        return int(self._limit)

    @property
    def in_flight(self) -> int:
        return sum(self._flying.values())

    @asynccontextmanager
    async def slot(self, tokens: int, *, urgent: bool, lane: Lane = Lane.ANY) -> AsyncIterator[None]:
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        (self._waiting[lane].appendleft if urgent else self._waiting[lane].append)((turn, tokens))
        self._admit()
        try:
            await turn
            yield
        finally:
            if turn.done() and not turn.cancelled():
                self._flying[lane] -= 1
                self._admit()

    def succeeded(self, tokens_over_estimate: int) -> None:
        self._limit = min(self._cap, self._limit + 1 / self._limit)
        self._tokens.correct(tokens_over_estimate)

    def slow_down(self, call_started: float, pause: float) -> None:
        now = time.monotonic()
        self._paused_until = max(self._paused_until, now + pause)
        # Calls that were in flight together are refused together: halve the limit only once.
        if call_started >= self._lowered_at:
            self._limit = max(1.0, self._limit / 2)
            self._lowered_at = now

    def _admit(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        while lanes := [lane for lane in Lane if self._has_waiting(lane)]:
            now = time.monotonic()
            unpaused = max(now, self._paused_until, self._requests.free_at, self._tokens.free_at)
            starts = {lane: max(unpaused, self._room_at(lane)) for lane in lanes}
            lane = min(lanes, key=lambda each: (starts[each], self._flying[each], self._last_turns[each]))
            if (start := starts[lane]) > now:
                if start < math.inf:
                    self._timer = asyncio.get_running_loop().call_later(start - now, self._admit)
                return
            turn, tokens = self._waiting[lane].popleft()
            self._requests.spend(1, now)
            self._tokens.spend(tokens, now)
            self._flying[lane] += 1
            self._last_turns[lane] = now
            turn.set_result(None)

    def _has_waiting(self, lane: Lane) -> bool:
        waiting = self._waiting[lane]
        while waiting and waiting[0][0].cancelled():
            waiting.popleft()
        return bool(waiting)

    def _room_at(self, lane: Lane) -> float:
        """When the lane has a slot, if no call ends before."""
        suites, others = self._flying[Lane.SUITE], self._flying[Lane.ANY] + self._flying[Lane.AD_HOC]
        if lane is Lane.AD_HOC and others >= max(self.limit - self._reserved, 1):
            return math.inf
        if suites + others < self.limit:
            return 0.0
        if lane is Lane.SUITE and not suites:
            # No room was left: the cap is 1, or the calls began before the model had a suite.
            return max(self._last_turns[Lane.ANY], self._last_turns[Lane.AD_HOC]) + LEND_AFTER_SECONDS
        return math.inf
