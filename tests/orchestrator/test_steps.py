"""A chunk's checking thread and its recording thread both ask whether the attempt is over."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from tacit.orchestrator.execution import steps


def test_a_check_under_way_neither_excuses_another_nor_undoes_it(monkeypatch):
    monkeypatch.setattr(steps, "disowned_event", threading.Event)
    is_reading, may_return = threading.Event(), threading.Event()

    def is_current(attempt):
        """The first reading is slow, and out of date when it returns."""
        if is_reading.is_set():
            return False
        is_reading.set()
        return may_return.wait(30)

    step = steps.Step(SimpleNamespace(is_current=is_current, last_attempt_end=0), None, 1, None)
    with ThreadPoolExecutor(2) as threads:
        slow = threads.submit(step.stop_if_over)
        assert is_reading.wait(30)
        quick = threads.submit(step.stop_if_over).exception()
        may_return.set()
    assert [type(quick), type(slow.exception())] == [steps._AttemptOverError] * 2
