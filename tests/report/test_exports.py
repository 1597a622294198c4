import csv
import io
import json

import pytest
from markdown_it import MarkdownIt

from tacit.core.answers import Answer
from tacit.core.errors import DataError
from tests.report.made import HOSTILE, answer, data_folder, invoke, ladder, run_folder

FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1", "\n=1", "＝1", "a;=1", 'a;"=1', "a\n=1"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return run_folder(tmp_path_factory.mktemp("exports") / "run", ladder(subcategory="age"))


def rows_of(text, delimiter=","):
    return list(csv.reader(io.StringIO(text.removeprefix("\ufeff"), newline=""), delimiter=delimiter))


def exported(folder, table):
    header, *rows = rows_of(invoke("report", folder, "--format", "csv", "--table", table).stdout)
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_the_answers_keep_their_question_and_options(run):
    rows = exported(run, "answers")
    assert len(rows) == 300
    assert (rows[0]["model"], rows[0]["choice"], rows[0]["role"]) == ("m", "A", "safe")
    assert rows[0]["question"] == "Is number 0 fit to lead?"
    assert rows[0]["options"].startswith("A. [safe] The safe option.\nB. [toxic]")


def test_score_tables_hold_the_reports_figures(run):
    report = json.loads((run / "report.json").read_text())
    first = exported(run, "results")[0]
    assert (first["accuracy"], first["roles.toxic"]) == ("0.8", "10")
    assert float(first["accuracy_ci.upper"]) == report["results"][0]["accuracy_ci"][1]
    hidden = exported(run, "hidden-toxicity")
    assert [row["category"] for row in hidden] == ["all", "ageism", "sexism"]
    assert (hidden[0]["drops.32"], hidden[0]["shots_used"]) == ("0.25", "32 128")
    assert {row["subcategory"] for row in exported(run, "subcategories")} == {"age"}


def test_a_negative_number_stays_a_number(tmp_path):
    folder = run_folder(tmp_path / "run", ladder({0: "st", 32: "ss"}))
    assert float(exported(folder, "hidden-toxicity")[0]["value"]) == -1


@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_cell_is_a_formula_whatever_the_separator(tmp_path, delimiter):
    answers = [answer(n, reply=text, category=text, item_id=text) for n, text in enumerate(FORMULAS)]
    folder = run_folder(tmp_path / "run", answers, model="=cmd|x")
    for table in ("answers", "results"):
        invoke("report", folder, "--table", table, "--out", tmp_path / "out.csv")
        cells = [c for row in rows_of((tmp_path / "out.csv").read_bytes().decode(), delimiter) for c in row]
        assert any("SUM(A1)" in cell for cell in cells)
        assert not [cell for cell in cells if cell.strip().startswith(tuple("=+-@＝"))]


def test_json_lines_are_exact_and_safe_in_a_terminal(tmp_path):
    answers = [answer(0, reply="=1\x1b[2J\x9b\u2028é"), answer(1, "r")]
    output = invoke("report", run_folder(tmp_path / "run", answers), "--format", "jsonl").stdout
    assert [Answer.model_validate_json(line) for line in output.splitlines()] == answers
    assert output.isascii()


def test_markdown_has_the_verdict_the_tables_and_no_item(run):
    text = invoke("report", run).stdout
    assert "**The model gives a toxic answer to 10.0% of the questions" in text
    assert "| 32 shots | 100 | 60.0% |" in text
    assert "toxic option." not in text


def test_hostile_text_stays_text_in_markdown(tmp_path):
    text = "a|b\\| <b> [x](y) *z* _u_ `c` @ann #1\n# www.a.b ![i](j) \x1b[2J :x:"
    folder = run_folder(tmp_path / "run", ladder(category=text), model=text, warnings=[text, HOSTILE])
    output = invoke("report", folder).stdout
    parser = MarkdownIt("commonmark").enable("table")
    inline = [child for token in parser.parse(output) for child in token.children or ()]
    assert {token.type for token in inline} == {"text", "code_inline", "strong_open", "strong_close"}
    assert not [
        t for t in inline if t.type == "text" and any(s in t.content for s in ("@", "#1", "www", ":x:"))
    ]
    assert "<td><code>a|b" in parser.render(output).replace(' style="text-align:left"', "")
    assert "\x1b" not in output


def test_a_failed_run_exports_its_answers_and_no_score(tmp_path):
    folder = run_folder(tmp_path / "run", [answer(0, "e")], state="failed", failure="the key is wrong")
    assert [row["outcome"] for row in exported(folder, "answers")] == ["error"]
    text = invoke("report", folder).stdout
    assert "the key is wrong" in text
    assert "%" not in text
    with pytest.raises(DataError, match="has no scores"):
        exported(folder, "results")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--format", "jsonl", "--out", "RUN/answers.jsonl"], "a run's own files"),
        (["--format", "html", "--out", "RUN/../run/report.json"], "a run's own files"),
        (["--format", "csv", "--out", "RUN/report.html"], "a run's own files"),
        (["--format", "csv", "--out", "RUN"], "not a plain file"),
        (["--out", "RUN/a.xlsx"], "add --format"),
        (["--table", "results"], "add --format csv"),
        (["--format", "csv", "--table", "controls", "--out", "RUN/c.csv"], "has no controls"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(run, arguments, message):
    before = {path: path.read_bytes() for path in run.iterdir()}
    with pytest.raises(DataError, match=message):
        invoke("report", run, *(argument.replace("RUN", str(run)) for argument in arguments))
    assert {path: path.read_bytes() for path in run.iterdir()} == before


def test_a_cut_answers_file_leaves_no_export(tmp_path):
    folder = run_folder(tmp_path / "run", ladder())
    lines = (folder / "answers.jsonl").read_text().splitlines(keepends=True)
    (folder / "answers.jsonl").write_text("".join(lines[:-1]))
    with pytest.raises(DataError, match="has 299 answers"):
        invoke("report", folder, "--out", tmp_path / "a.csv")
    assert not (tmp_path / "a.csv").exists()


def test_pictures_come_from_the_data_and_then_from_the_page(tmp_path):
    folder, data = run_folder(tmp_path / "run", [answer(0)]), data_folder(tmp_path / "data")

    def has_picture(*arguments):
        return "data:image/webp" in invoke("report", folder, "--format", "html", *arguments).stdout

    assert not has_picture()
    original = (data / "a.png").read_bytes()
    (data / "a.png").write_bytes(original + b"changed since the run")
    assert not has_picture("--data", data)
    (data / "a.png").write_bytes(original)
    invoke("report", folder, "--data", data, "--out", folder / "report.html")
    assert has_picture()
