"""The short form of `benchmarks/faults.py --kills`."""

from tests.faults.chaos import kill_at_random


def test_a_killed_command_resumes_to_the_same_result(tmp_path):
    outcome = kill_at_random(tmp_path, kills=1, seed=6)
    assert outcome.kills == {"cli": 1}
    assert outcome.answers
    assert not outcome.faults, outcome
