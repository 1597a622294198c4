"""The short form of benchmarks/faults.py."""

import pytest

from tests.faults.chaos import kill_at_random


@pytest.mark.external
def test_killing_each_process_of_a_replicated_stack_changes_no_result(tmp_path):
    outcome = kill_at_random(tmp_path, replicated=True, kills=8, seed=1)
    assert set(outcome.kills) == {"cli", "orchestrator", "scoring", "inference", "postgres"}
    assert outcome.kills_during_calls
    assert outcome.answers
    assert not outcome.faults, outcome


def test_a_killed_command_resumes_to_the_same_result(tmp_path):
    outcome = kill_at_random(tmp_path, replicated=False, kills=1, seed=6)
    assert outcome.kills == {"cli": 1}
    assert outcome.answers
    assert not outcome.faults, outcome
