"""The time that a run has left, once its pace is steady."""

_FEWEST_STEPS = 6
_FEWEST_SECONDS = 5
_MOST_UNEVEN = 1.5
_MOST_STEPS = 10_000


class Pace:
    """The first third of the steps is left out: they pay for reading the shots, or are the cheapest."""

    def __init__(self) -> None:
        self._times: list[float] = []
        self._counts: list[int] = []
        self._now = 0.0
        self._rate = 0.0

    def note(self, now: float, done: int) -> None:
        self._now = now
        if self._counts and (done <= self._counts[-1] or now <= self._times[-1]):
            return
        if len(self._times) == _MOST_STEPS:
            del self._times[1::2], self._counts[1::2]
        self._times.append(now)
        self._counts.append(done)
        last = len(self._times) - 1
        first, middle = last // 3, 2 * last // 3
        if last - first < _FEWEST_STEPS or now - self._times[first] < _FEWEST_SECONDS:
            return
        slower, faster = sorted((self._rate_between(first, middle), self._rate_between(middle, last)))
        # A figure that is shown gets more slack, so that it does not flicker.
        is_steady = faster <= _MOST_UNEVEN * slower * (2 if self._rate else 1)
        self._rate = self._rate_between(first, last) if is_steady else 0

    def seconds_left(self, total: int) -> float | None:
        return (total - self._counts[-1]) / self._rate if self._rate else None

    @property
    def is_held_up(self) -> bool:
        """Whether no steady pace is known, or the silence is much longer than the usual one."""
        usual = (self._times[-1] - self._times[0]) / len(self._times)
        return not self._rate or self._now - self._times[-1] > 4 * usual

    def _rate_between(self, start: int, stop: int) -> float:
        return (self._counts[stop] - self._counts[start]) / (self._times[stop] - self._times[start])
