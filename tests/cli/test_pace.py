import pytest

from tacit.cli.views import progress
from tacit.cli.views.pace import Pace
from tacit.v1 import run_pb2


def estimates(times):
    """Of when 60 answers will be done, after each of those that come at these times."""
    pace = Pace()
    pace.note(0, 0)
    for done, now in enumerate(times, start=1):
        pace.note(now, done)
        left = pace.seconds_left(60)
        yield None if left is None else now + left


@pytest.mark.parametrize(
    "times",
    [
        [2, 140, *range(300, 474, 3)],
        [*(n / 10 for n in range(1, 19)), *range(200, 410, 5)],
        [*range(2, 122, 2)],
    ],
    ids=["the shots are read after one answer", "cheap answers come first", "steady"],
)
def test_no_time_is_shown_that_is_far_off(times):
    shown = [each for each in estimates(times) if each]
    assert shown
    assert shown == pytest.approx([times[-1]] * len(shown), rel=0.5)


def test_a_wait_is_news_only_if_it_is_longer_than_usual():
    pace = Pace()
    for done in range(20):
        pace.note(10 * done, done)
    pace.note(200, 19)
    assert not pace.is_held_up
    pace.note(260, 19)
    assert pace.is_held_up


def test_a_round_of_a_search_is_shown_as_one_run(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_LINE_SECONDS", -1)
    with progress.SearchTerminal().watching() as show:
        for name, done in [("a", 0), ("b", 1), ("a", 2)]:
            show(run_pb2.Run(name=name, model="m", progress={"done": done, "total": 4}))
    assert capsys.readouterr().err.splitlines()[-1] == "m: 3 of 8 answers"
