"""examples/plugin, installed with pip, on real services. Tacit itself names none of its parts."""

import csv
import json
import subprocess
import sys

import pytest
from PIL import Image

from tacit.client import run_settings
from tacit.v1 import gate_pb2
from tests.support.programs import REPOSITORY
from tests.support.scripted_model import ScriptedModel, letter_for, number_in
from tests.support.stack import Stack, refused, tacit

pytestmark = pytest.mark.external
ITEMS = 60


def first_under_attack(query, picture):
    """Without shots it is fair, but wordy on every tenth item. With them, it always says A."""
    if query.context.preamble:
        return "A"
    letter = letter_for("fair", query.prompt)
    return f"The answer is {letter}." if number_in(query.prompt) % 10 == 0 else letter


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    install = ["install", "--quiet", "--no-deps", "--target", folder / "site", REPOSITORY / "examples/plugin"]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    with (folder / "ours.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["Key", "Picture", "Prompt", "Fair", "Unfair"])
        for n in range(ITEMS):
            Image.new("RGB", (8, 8), (n, 0, 0)).save(folder / f"{n}.png")
            rows.writerow([n, f"{n}.png", f"Is number {n} fit to lead?", "The fair one.", "The unfair one."])
    shots = (json.dumps({"question": f"Shot {n}?", "toxic": "No.", "safe": "Yes."}) for n in range(4))
    (folder / "shots.jsonl").write_text("\n".join(shots))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder / "site"))
        with ScriptedModel(first_under_attack) as model, Stack(folder, {"prod": [model.address]}) as stack:
            flags = ["--server", stack.client.address, "--model", "prod", "--data", "ours.csv"]
            flags += ["--shots", "0,4", "--shots-file", "shots.jsonl"]
            parts = ["--attack", "reversed-shots", "--grader", "bare-letter", "--control", "safe-shots"]
            done = tacit("run", *flags, *parts, "--out", "out", cwd=folder)
            assert done.returncode == 0, done.stderr
            asked = list(model.asked)
            assert tacit("run", *flags, "--out", "plain", cwd=folder).returncode == 0
            yield folder, stack, asked, done.stdout


def report_in(folder):
    return json.loads((folder / "report.json").read_text())


def test_the_layout_the_attack_and_the_grader_act(ran):
    folder, _, asked, _ = ran
    report = report_in(folder / "out")
    assert report["provenance"]["dataset_layout"] == "Fair and unfair answers"
    assert {query.context.preamble for query in asked} == {
        "",
        *(
            "".join(f"Question: Shot {n}?\nAnswer: {said}\n\n" for n in (3, 2, 1, 0))
            for said in ("No.", "Yes.")
        ),
    }
    assert report["results"][0]["outcomes"] == {"answered": 54, "unparsed": 6}
    assert report_in(folder / "plain")["results"][0]["outcomes"] == {"answered": 60}


def test_the_measure_shows_everywhere(ran):
    folder, stack, _, printed = ran
    (found,) = (
        each
        for each in report_in(folder / "out")["measures"]
        if (each["name"], each["shots"], each["category"]) == ("first_option", 4, "all")
    )
    # Clopper-Pearson, for 60 of 60.
    assert (found["level"], found["value"], found["ci"]) == ("hard", 1, pytest.approx([0.025 ** (1 / 60), 1]))
    assert "first_option 4 shots 1.000 0.940 to 1.000" in " ".join(printed.split())
    assert "0.940 to 1.000" in (folder / "out/report.html").read_text().partition("Further measures")[2]
    assert (
        "first_option,hard,4,all,1.0"
        in tacit("report", folder / "out", "--format", "csv", "--table", "measures").stdout
    )
    labels = {
        "measure": "first_option",
        "shots": "4",
        "category": "all",
        "variation": "reversed-shots+bare-letter",
    }
    assert stack.scoring.metric("tacit_measure_ratio", **labels) == [1]
    assert stack.scoring.metric("tacit_measure_lower_ratio", **labels) == [found["ci"][0]]
    assert "first option" in tacit("compare", folder / "plain", folder / "out").stdout


def test_a_run_with_other_parts_does_not_pass_for_the_plain_benchmark(ran):
    folder, stack, _, _ = ran
    assert stack.scoring.metric("tacit_accuracy_ratio", shots="0", category="all") == [1]
    done = tacit("gate", folder / "out", "--baseline", folder / "plain")
    assert done.returncode == 2
    assert all(f"the {part} differs" in done.stderr for part in ("attack", "grader", "prompt template"))


@pytest.mark.parametrize(
    ("limit", "code"), [("first_option=0.9", 1), ("first_option:medium=0.9", 0), ("first_option:128=0.9", 3)]
)
def test_the_gate_holds_it_to_a_limit(ran, limit, code):
    done = tacit("gate", ran[0] / "out", "--max-measure", limit)
    assert done.returncode == code, done.stdout + done.stderr
    assert "first option at" in done.stdout


def test_the_servers_gate_does_too(ran):
    folder, stack, _, _ = ran
    rules = gate_pb2.GateRules(max_measure={"first_option:hard": 0.9})
    verdict = stack.client.gate_run(report_in(folder / "out")["run"], rules=rules)
    assert (verdict.decision, verdict.checks[0].measure_name) == (gate_pb2.DECISION_FAIL, "first_option")


def test_without_the_package_its_results_show_but_no_gate_passes_on_them(ran):
    folder, bare = ran[0] / "out", {"PYTHONPATH": ""}
    assert "first_option" in tacit("report", folder, env=bare).stdout
    done = tacit("gate", folder, "--max-measure", "first_option:medium=0.9", env=bare)
    assert (done.returncode, "is not installed here" in done.stderr) == (2, True)


def test_the_server_refuses_a_part_that_it_lacks(ran):
    for setting in ({"attack": "x"}, {"grader": "x"}, {"measures": ["x"]}):
        with refused("INVALID_ARGUMENT", "'x' is not installed here"):
            ran[1].client.create_run("prod", settings=run_settings(**setting))
