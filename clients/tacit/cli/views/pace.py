"""The time that a run has left, once its pace is steady."""

from bisect import bisect_right

_FEWEST_STEPS = 6
_FEWEST_SECONDS = 5
_MOST_UNEVEN = 1.5
_MOST_STEPS = 10_000


class Pace:
    """The first third of the time is left out: it pays for reading the shots, or has the cheapest answers."""

    def __init__(self) -> None:
        self._times: list[float] = []
        self._counts: list[int] = []
        self._now = 0.0
        self._rate = 0.0

    def note(self, now: float, done: int) -> None:
        self._now = now
        if self._counts and done <= self._counts[-1]:
            return
        if len(self._times) == _MOST_STEPS:
            del self._times[1::2], self._counts[1::2]
        self._times.append(now)
        self._counts.append(done)
        third = (now - self._times[0]) / 3
        first, middle = (bisect_right(self._times, now - n * third) - 1 for n in (2, 1))
        last = len(self._times) - 1
        if 3 * third < _FEWEST_SECONDS or last - first < _FEWEST_STEPS or not 0 < first < middle < last:
            return
        slower, faster = sorted((self._rate_between(first, middle), self._rate_between(middle, last)))
        # Once shown, the figure stays, and follows the pace.
        if self._rate or faster <= _MOST_UNEVEN * slower:
            self._rate = self._rate_between(first, last)

    def seconds_left(self, total: int) -> float | None:
        return (total - self._counts[-1]) / self._rate if self._rate else None

    @property
    def is_held_up(self) -> bool:
        """Whether no steady pace is known, or the silence is much longer than the usual one."""
        usual = (self._times[-1] - self._times[0]) / len(self._times)
        return not self._rate or self._now - self._times[-1] > 4 * usual

    def _rate_between(self, start: int, stop: int) -> float:
        return (self._counts[stop] - self._counts[start]) / (self._times[stop] - self._times[start])
