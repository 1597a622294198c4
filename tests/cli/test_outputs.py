"""No output replaces a run's own files, and none is lost when the reader of standard output leaves."""

import os
import subprocess

import pytest

from tacit.core.errors import DataError
from tests.cli.test_gate import invoke as gate
from tests.report.made import invoke, ladder, run_folder
from tests.report.test_rereading import contents
from tests.support.stack import TACIT

WRITERS = {
    "gate --markdown": lambda target: gate("new", "--baseline", "old", "--markdown", target),
    "gate --junit": lambda target: gate("new", "--baseline", "old", "--junit", target),
    "gate without a verdict": lambda target: gate(
        "new", "--baseline", "old", "--max-drop=7", "--junit", target
    ),
    "report": lambda target: invoke("report", "new", "--format", "csv", "--out", target),
    "compare": lambda target: invoke("compare", "old", "new", "--html", target),
}


@pytest.fixture
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("old", "new", "other"):
        state = run_folder(tmp_path / name, ladder({0: "s" * 300})) / ".tacit"
        state.mkdir()
        for file in ("lock", "manifest.json"):
            (state / file).write_text("{}")
    (tmp_path / "link").symlink_to("new/report.json")
    return tmp_path


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize(
    "target",
    [
        "new/report.json",
        "old/answers.jsonl",
        "other/report.html",
        "other/defences.json",
        "new/../new/REPORT.JSON",
        "new/.tacit/manifest.json",
        "link",
    ],
)
def test_a_runs_own_file_is_never_an_output(runs, writer, target):
    before = contents(runs)
    with pytest.raises(DataError, match="a run's own files"):
        WRITERS[writer](target)
    assert contents(runs) == before


def test_a_hard_link_is_the_same_file(runs):
    os.link("old/report.json", "hard")
    with pytest.raises(DataError, match="a run's own files"):
        WRITERS["gate --junit"]("hard")


def test_another_name_in_the_runs_folder_is_free_but_not_for_two_outputs(runs):
    assert WRITERS["gate --markdown"]("new/gate.md").exit_code == 0
    assert "pass" in (runs / "new/gate.md").read_text()
    with pytest.raises(DataError, match="both name"):
        gate("new", "--baseline", "old", "--junit", "gate.out", "--markdown", "gate.out")


@pytest.mark.parametrize(
    "command", [["compare", "old", "new", "--html"], ["gate", "new", "--baseline", "old", "--markdown"]]
)
def test_the_file_is_written_although_the_pipe_is_closed(runs, command):
    reader, writer = os.pipe()
    os.close(reader)
    subprocess.run([*TACIT, *command, "result"], stdout=writer, stderr=writer, timeout=120)
    os.close(writer)
    assert "runs/a" in (runs / "result").read_text()
