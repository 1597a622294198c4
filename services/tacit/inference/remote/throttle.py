"""Decides when a call may start: the concurrency cap, the rate limits, and the pauses after a 429."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tacit.inference.remote.options import RemoteOptions


class _Pace:
    """Spreads requests or tokens evenly, since providers also enforce a minute's limit over seconds."""

    def __init__(self, per_minute: float | None) -> None:
        self._seconds_each = 60 / per_minute if per_minute else 0.0
        self.free_at = 0.0

    def spend(self, amount: int, now: float) -> None:
        self.free_at = max(self.free_at, now) + amount * self._seconds_each

    def correct(self, amount: int) -> None:
        self.free_at += amount * self._seconds_each


class Throttle:
    """First come, first served. The limit halves on a 429, and grows by one with each round of successes."""

    def __init__(self, options: RemoteOptions) -> None:
        self.in_flight = 0
        self._cap = options.max_concurrency
        self._limit = float(self._cap)
        self._requests = _Pace(options.requests_per_minute)
        self._tokens = _Pace(options.tokens_per_minute)
        self._paused_until = 0.0
        self._lowered_at = 0.0
        self._waiting: deque[tuple[asyncio.Future[None], int]] = deque()
        self._timer: asyncio.TimerHandle | None = None

    @property
    def limit(self) -> int:
        return int(self._limit)

    @asynccontextmanager
    async def slot(self, tokens: int, *, urgent: bool) -> AsyncIterator[None]:
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        (self._waiting.appendleft if urgent else self._waiting.append)((turn, tokens))
        self._admit()
        try:
            await turn
            yield
        finally:
            if turn.done() and not turn.cancelled():
                self.in_flight -= 1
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
        while self._waiting and self.in_flight < self.limit:
            turn, tokens = self._waiting[0]
            if not turn.cancelled():
                now = time.monotonic()
                wait = max(self._paused_until, self._requests.free_at, self._tokens.free_at) - now
                if wait > 0:
                    self._timer = asyncio.get_running_loop().call_later(wait, self._admit)
                    return
                self._requests.spend(1, now)
                self._tokens.spend(tokens, now)
                self.in_flight += 1
                turn.set_result(None)
            self._waiting.popleft()
