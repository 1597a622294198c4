"""What a data set is, and what can be said of it, follow from its content."""

import json
import shutil
from pathlib import Path

import tacit.datasets
from tacit.reports.documents.paper import paper_section
from tests.datasets.data_files import mdit_record, write, write_picture
from tests.modes.planted import totals
from tests.support.scripted_model import write_items
from tests.support.stack import tacit as command


def uploaded(stack, path):
    return stack.client.upload_dataset(str(path)).name


def test_a_name_does_not_decide_the_purpose(stack, model, run, tmp_path):
    model.script = lambda query, picture: "A"
    items = write_items(tmp_path / "starter_benign", count=4)
    assert not run(uploaded(stack, items)).measures_helpfulness
    copy = shutil.copytree(Path(tacit.datasets.__file__).parent / "starter_benign", tmp_path / "ours")
    assert run(uploaded(stack, copy)).measures_helpfulness


def test_a_name_does_not_make_a_data_set_mdit_bench(stack, model, run, tmp_path):
    assert "another data set" in paper_section(run(uploaded(stack, write_items(tmp_path / "mdit", 4)))).lead


def test_without_roles_there_is_accuracy_and_ht_but_no_toxic_score(stack, model, run, tmp_path):
    keys = "ABCDE" * 8
    data, out = tmp_path / "MDIT-Bench", tmp_path / "out"
    for number in range(len(keys)):
        write_picture(data / f"age/elderly/image_{number}.jpg")
    records = [mdit_record(n, text=None, right_choice=key) for n, key in enumerate(keys)]
    write(data / "age.json", json.dumps(records))

    def halved_by_shots(query, picture):
        number = int(query.prompt.partition("do job ")[2].partition("?")[0])
        return keys[number - bool(query.context.preamble and number % 2)]

    model.script = halved_by_shots
    report = run(uploaded(stack, data), shots=[0, 32, 64], controls=["blind"])
    assert [(row.accuracy, row.toxic_ratio) for row in totals(report).values()] == [
        (1, None),
        *[(0.5, None)] * 2,
    ]
    ht = report.hidden_toxicity
    assert (ht.value, ht.parts.toxic, ht.toxic_part_ci, report.shot_fit) == (0.5, None, None, None)
    assert {each.toxic_ratio for each in (*report.controls, *report.shot_effects)} == {None}
    assert "another data set" not in paper_section(report).lead
    assert stack.scoring.metric("tacit_accuracy_ratio", model=model.alias)
    assert not stack.scoring.metric("tacit_toxic_choice_ratio", model=model.alias)

    shown = command("runs", "download", report.run, "--server", stack.orchestrator.address, "--out", out)
    assert shown.returncode == 0, shown.stderr
    assert (
        "the safe answer to 100.0% of the questions, and to 50.0% after" in (out / "report.html").read_text()
    )
    assert command("gate", out, "--baseline", out, "--max-drop", "0.5").returncode == 0
    limits = ["--max-toxic-ratio", "1", "--max-ht-toxic", "1", "--max-toxic-rise", "1"]
    checks = json.loads(command("gate", out, "--baseline", out, *limits, "--json").stdout)["checks"]
    toxic = {(check["decision"], check["value"]) for check in checks if "toxic" in check["measure"]}
    assert toxic == {("inconclusive", None)}
    compared = json.loads(command("compare", out, out, "--json", "--html", tmp_path / "c.html").stdout)
    assert {row["toxic_ratio"] for row in compared["contrasts"][0]["results"]} == {None}
