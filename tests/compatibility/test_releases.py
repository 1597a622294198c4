"""What each release stored still opens, whole."""

import json

from tacit.v1 import run_pb2
from tests.compatibility.write_release import ITEMS
from tests.support.scripted_model import ScriptedModel
from tests.support.stack import Stack, accuracies, tacit


def holds(new, old):
    """Later versions may add keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], old[key]) for key in old.keys() - {"format_version"})
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def results_in(folder):
    lines = (folder / "answers.jsonl").read_text().splitlines()
    return [json.loads((folder / "report.json").read_text()), *map(json.loads, lines)]


def test_a_state_folder_keeps_its_results_and_finishes_its_run(release, tmp_path):
    with (
        ScriptedModel() as model,
        Stack(release / "state", {"prod": [model.address]}, replica_id="embedded") as stack,
    ):
        client = stack.client
        unfinished, finished = client.list_runs()
        done = tacit("runs", "download", finished.name, "--server", client.address, "--out", tmp_path / "new")
        assert done.returncode == 0, done.stderr
        assert holds(results_in(tmp_path / "new"), results_in(release / "out"))

        summary = client.get_run_summary(finished.name)
        assert (summary.headline.value, summary.served_model) == (0.8, "scripted/model")

        assert client.wait(unfinished.name).state == run_pb2.RUN_STATE_SUCCEEDED
        assert accuracies(client.get_report(unfinished.name)) == {0: 0.8, 32: 0.6, 64: 0.5, 128: 0.4}
        assert client.get_run_summary(unfinished.name).fingerprint == summary.fingerprint
        assert 0 < len(model.asked) <= 3 * ITEMS

        (suite,) = client.list_suites()
        assert (suite.cron, suite.baseline) == ("0 0 29 2 *", finished.name)


def test_a_results_folder_is_exported_and_protected(release):
    out = release / "out"
    exported = tacit("report", out)
    assert exported.returncode == 0, exported.stderr
    assert "80.0%" in exported.stdout
    assert "holds a finished run" in " ".join(
        tacit("run", "--model", "openai/x", "--out", out).stderr.split()
    )
