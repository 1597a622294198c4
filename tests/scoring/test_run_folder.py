import json

import pytest

from tacit.core.answers import Answer
from tacit.core.errors import DataError
from tacit.core.report import Report, Result
from tacit.reports.run_folder import read_answers, read_report

ROW = Result(level="medium", shots=0, category="all", scored=2, outcomes={"answered": 2})
REPORT = Report(run="runs/1", state="succeeded", model="m", dataset="d", results=[ROW])
CHOSEN = {
    "category": "c",
    "cluster": "p",
    "level": "medium",
    "shots": 0,
    "outcome": "answered",
    "choice": "A",
}
ANSWERS = [Answer(item_id=item_id, role="safe", reply="A\u2028\n", **CHOSEN) for item_id in "ab"]
LINES = [answer.model_dump_json() for answer in ANSWERS]


def write(folder, report=None, lines=LINES, encoding="utf-8", newline="\n"):
    (folder / "report.json").write_text(report or REPORT.model_dump_json(), encoding)
    (folder / "answers.jsonl").write_text("".join(f"{line}\n" for line in lines), encoding, newline=newline)


def changed(text, **keys):
    return json.dumps(json.loads(text) | keys)


def test_a_folder_reads_back_even_after_an_editor_saved_it(tmp_path):
    write(tmp_path, lines=[*LINES, ""], encoding="utf-8-sig", newline="\r\n")
    assert read_report(tmp_path) == REPORT
    assert list(read_answers(tmp_path)) == ANSWERS


def test_keys_that_a_later_version_added_are_ignored(tmp_path):
    write(tmp_path, changed(REPORT.model_dump_json(), novelty=1))
    assert read_report(tmp_path) == REPORT


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        ({"report": "{"}, "report.json: is damaged"),
        ({"report": "[" * 100_000}, "report.json: is damaged"),
        ({"report": '{"format_version": 2}'}, "has format 2.*upgrade"),
        ({"report": changed(REPORT.model_dump_json(), format_version=2)}, "has format 2.*upgrade"),
        ({"lines": [LINES[0], LINES[1][:40]]}, "answers.jsonl, line 2: is damaged"),
        ({"lines": [LINES[0], changed(LINES[1], outcome="won")]}, "line 2: is damaged .outcome"),
        ({"lines": [LINES[0], changed(LINES[1], role=None)]}, "line 2: its outcome and role disagree"),
        ({"lines": LINES[:1]}, "has 1 answers, but report.json counts 2"),
    ],
)
def test_damage_is_named(tmp_path, damage, words):
    write(tmp_path, **damage)
    with pytest.raises(DataError, match=words):
        list(read_answers(tmp_path))


def test_a_wrong_folder_is_named_with_the_fix(tmp_path):
    with pytest.raises(DataError, match="no such folder"):
        read_report(tmp_path / "gone")
    (tmp_path / "prod").mkdir()
    write(tmp_path / "prod")
    with pytest.raises(DataError, match=r"has no report\.json; name one of .*prod"):
        read_report(tmp_path)
