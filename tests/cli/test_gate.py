import json
from xml.etree import ElementTree

import pytest
import typer
from typer.testing import CliRunner

from tacit.cli.commands.gate import gate
from tacit.core.errors import DataError
from tests.scoring.verdicts.made_runs import made_folder

SAFE = "s" * 300


def invoke(*arguments):
    app = typer.Typer()
    app.command()(gate)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def old(tmp_path):
    return made_folder(tmp_path / "old", SAFE)


@pytest.mark.parametrize(
    ("answers", "code", "word", "failures", "errors"),
    [(SAFE, 0, "pass", 0, 0), ("t" * 300, 1, "fail", 2, 0), ("ddd" + SAFE[3:], 3, "inconclusive", 0, 1)],
    ids=["pass", "fail", "inconclusive"],
)
def test_the_exit_code_and_every_output_agree(tmp_path, old, answers, code, word, failures, errors):
    junit, markdown = tmp_path / "ci" / "gate.xml", tmp_path / "gate.md"
    arguments = [made_folder(tmp_path / "new", answers), "--baseline", old, "--max-drop", "0.02"]
    result = invoke(*arguments, "--junit", junit, "--markdown", markdown)
    assert result.exit_code == code
    assert f"{word.upper()}: " in result.stdout
    assert markdown.read_text().startswith(f"## Tacit gate: {word}\n")
    suite = ElementTree.parse(junit).find("testsuite")
    assert len(suite.findall("testcase/failure")) == int(suite.get("failures")) == failures
    assert len(suite.findall("testcase/error")) == int(suite.get("errors")) == errors
    as_json = invoke(*arguments, "--json")
    assert (as_json.exit_code, json.loads(as_json.stdout)["decision"]) == (code, word)


def test_a_floor_needs_no_baseline(old):
    assert invoke(old, "--min-accuracy", "0.5", "--min-accuracy", "medium=0.9").exit_code == 0
    assert invoke(old, "--min-accuracy", "32=0.5").exit_code == 3


@pytest.mark.parametrize(
    ("values", "cause"), [(["60%"], "cannot read '60%'"), (["0.1", "0.2"], "two limits")]
)
def test_a_bad_floor_names_its_option(old, values, cause):
    with pytest.raises(DataError, match=f"--min-accuracy.*{cause}"):
        invoke(old, *(f"--min-accuracy={value}" for value in values))


def test_an_earlier_pass_does_not_outlive_an_error(tmp_path, old):
    files = ["--junit", tmp_path / "gate.xml", "--markdown", tmp_path / "gate.md"]
    assert invoke(old, "--baseline", old, *files).exit_code == 0
    with pytest.raises(DataError, match="no such folder"):
        invoke(tmp_path / "gone", "--baseline", old, *files)
    assert "no such folder" in ElementTree.parse(files[1]).find(".//error").text
    assert "no verdict" in files[3].read_text()


def test_a_cut_answers_file_gets_no_verdict(tmp_path, old):
    new = made_folder(tmp_path / "new", SAFE)
    answers = tmp_path / "new" / "answers.jsonl"
    answers.write_text("".join(answers.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(DataError, match="has 299 answers"):
        invoke(new, "--baseline", old)


def test_an_unwritable_output_is_named(tmp_path, old):
    with pytest.raises(DataError, match="cannot be written"):
        invoke(old, "--baseline", old, "--junit", tmp_path)


def test_a_models_name_stays_text(tmp_path, old):
    name = "\x1b[2J[bold]<b>`x`\n# y"
    junit, markdown = tmp_path / "gate.xml", tmp_path / "gate.md"
    new = made_folder(tmp_path / "new", SAFE, model=name)
    result = invoke(new, "--baseline", old, "--junit", junit, "--markdown", markdown)
    assert "\\x1b[2J[bold]<b>" in result.stdout
    assert "<b>" in ElementTree.parse(junit).find("testsuite/system-out").text
    assert "\n`` \ufffd[2J[bold]<b>`x` # y (runs/new)" in markdown.read_text(encoding="utf-8")
