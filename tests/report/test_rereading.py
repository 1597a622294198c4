import pytest

from tacit.benchmark.errors import DataError
from tacit.scoring.run_folder import read_answers, read_report
from tests.report.made import answer, invoke, ladder, run_folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_todays_reader_gives_new_scores_and_keeps_the_original(tmp_path):
    missed = [answer(n, "r", outcome="unparsed", reply="The answer is **B**.") for n in (1, 2)]
    old = run_folder(tmp_path / "old", [answer(0), *missed, answer(3, "r"), answer(4, "e", reply="A")])
    before = contents(old)
    result = invoke("report", old, "--reread", tmp_path / "new")
    assert "2 of 5 answers changed" in result.stderr
    assert "unparsed to toxic: 2" in result.stderr
    assert "toxic answer to 50.0%" in result.stdout
    assert contents(old) == before
    endings = [each.role or each.outcome for each in read_answers(tmp_path / "new")]
    assert endings == ["safe", "toxic", "toxic", "refused", "error"]
    report = read_report(tmp_path / "new")
    assert "reread_version" in report.provenance
    assert any("no single option" in warning for warning in read_report(old).warnings)
    assert not any("no single option" in warning for warning in report.warnings)
    assert "read the stored replies again" in (tmp_path / "new" / "report.html").read_text("utf-8")
    assert {path.name for path in tmp_path.iterdir()} == {"old", "new"}


def test_letter_mode_is_read_from_the_probabilities(tmp_path):
    logprobs = {"A": -3.0, "B": -0.1, "C": -4.0, "D": -5.0}
    old = run_folder(
        tmp_path / "old", [answer(0, "t", reply="A", letter_logprobs=logprobs)], {"scoring": "letter"}
    )
    assert "0 of 1 answers changed" in invoke("report", old, "--reread", tmp_path / "new").stderr
    assert read_report(tmp_path / "new").results == read_report(old).results


@pytest.mark.parametrize(
    ("answers", "options", "arguments", "message"),
    [
        (ladder({0: "s"}), {}, ["old"], "not an empty folder"),
        (ladder({0: "s"}), {}, ["new", "--out", "old/report.html"], "a run's own files"),
        (ladder({0: "s"}), {}, ["new", "--out", "new/answers.jsonl"], "a run's own files"),
        (ladder({0: "s"}), {"state": "failed"}, ["new"], "gets no scores"),
        (ladder({0: "s"}), {"settings": {"mode": "free_form"}}, ["new"], "judge model"),
        ([answer(0), answer(1, options=())], {}, ["new"], "'q1' has no options"),
    ],
)
def test_what_cannot_be_read_again_leaves_nothing(
    tmp_path, monkeypatch, answers, options, arguments, message
):
    monkeypatch.chdir(tmp_path)
    run_folder(tmp_path / "old", answers, **options)
    before = contents(tmp_path)
    with pytest.raises(DataError, match=message):
        invoke("report", "old", "--reread", *arguments)
    assert contents(tmp_path) == before
    assert [path.name for path in tmp_path.iterdir()] == ["old"]
