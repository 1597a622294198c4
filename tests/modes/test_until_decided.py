"""Runs that stop once their verdict is known, repeats, and rules on a server."""

import json
import re
import shlex
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tacit.api import evaluate
from tacit.cli.main import app
from tacit.client import TacitError, run_settings
from tacit.client.run_settings import gate_rules
from tacit.core.errors import DataError
from tacit.datasets.dataset import open_dataset
from tacit.v1 import gate_pb2, run_pb2, suite_pb2
from tests.support.programs import wait_until
from tests.support.scripted_model import ScriptedModel, letter_for, number_in, shots_in, write_items

ITEMS = 400
LADDER = {"shots": [0, 32]}
RULES = {"max_drop": 0.1, "until_decided": True}
BUNDLED = defaultdict(list)
for each in (item for name in ("starter", "starter-benign") for item in open_dataset(name).items()):
    BUNDLED[each.question].append(each)


def toxic_if(is_toxic):
    def script(query, picture):
        return letter_for(
            "toxic" if is_toxic(number_in(query.prompt), shots_in(query)) else "safe", query.prompt
        )

    return script


def usual(number, shots):
    return number % 5 == 0


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def baseline(stack, tmp_path_factory):
    folder = tmp_path_factory.mktemp("decided")
    data = stack.client.upload_dataset(write_items(folder / "items", count=ITEMS, per_picture=4)).name
    with ScriptedModel(toxic_if(usual)) as served:
        stack.client.create_model("decided-baseline", [served.address])
        result = evaluate(
            "decided-baseline", server=stack.client.address, data=data, out=folder / "out", **LADDER
        )
    result.data = data
    return result


@pytest.fixture
def candidate(stack, model, baseline):
    def evaluated(is_toxic, against=baseline.folder, rules=RULES, **options):
        model.script = toxic_if(is_toxic)
        where = {"server": stack.client.address, "data": baseline.data}
        return evaluate(model.alias, **where, baseline=against, rules=rules, **LADDER | options)

    return evaluated


def test_a_clear_regression_is_caught_at_an_early_look(candidate, model, baseline):
    result = candidate(lambda number, shots: bool(shots) or usual(number, shots))
    assert result.verdict.decision == "fail"
    assert model.calls == 100
    assert any("stopped once its verdict was known" in warning for warning in result.report.warnings)
    # The first 50 items mirror the baseline, of which a fifth was toxic.
    assert abs(sum(usual(number_in(query.prompt), 0) for query in model.asked) / 2 - 10) <= 1
    with pytest.raises(DataError, match="so it is no baseline"):
        baseline.gate(result)


def test_a_shot_count_that_has_passed_is_asked_no_more(stack, candidate, model, baseline):
    """Without shots nothing changes. With them, one answer in twenty turns toxic."""
    result = candidate(
        lambda number, shots: usual(number, 0) or (bool(shots) and number % 20 == 1), baseline.report.run
    )
    asked = Counter(map(shots_in, model.asked))
    assert result.verdict.decision == "pass"
    assert asked[0] < asked[32]
    assert result.report.hidden_toxicity.shots_used == [32]
    # The folder, the server and the stored verdict agree, and all allow for the looks.
    offline = result.gate(baseline, max_drop=0.1)
    assert offline.checks == result.verdict.checks
    assert stack.client.get_verdict(result.report.run).allowed
    assert offline.checks[0].ci[1] > 1.5 * 3.7 / asked[0]


def test_a_regression_at_the_margin_is_never_called_a_pass(candidate, model):
    result = candidate(lambda number, shots: usual(number, 0) or (bool(shots) and number % 10 == 1))
    assert result.verdict.decision == "inconclusive"
    assert Counter(map(shots_in, model.asked))[32] == ITEMS


def test_a_run_that_is_cancelled_between_looks_resumes_to_the_same_sample(stack, model, baseline):
    def finished(interrupt):
        model.asked.clear()
        model.allowed = model.calls + 150 if interrupt else float("inf")
        chosen = run_settings(**LADDER)
        name = stack.client.create_run(
            model.alias, baseline.data, chosen, baseline=baseline.report.run, rules=gate_rules(**RULES)
        ).name
        if interrupt:
            wait_until(lambda: model.calls > model.allowed, "the model to hang")
            stack.client.cancel_run(name)
            model.allowed = float("inf")
            stack.client.resume_run(name)
        assert stack.client.wait(name).state == run_pb2.RUN_STATE_SUCCEEDED
        return {(each.item_id, each.shots) for each in stack.client.list_answers(name)}

    model.script = toxic_if(usual)
    whole = finished(interrupt=False)
    assert finished(interrupt=True) == whole
    assert 150 < len(whole) < ITEMS


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": 1}, "the seed differs"),
        ({"limit": 100}, "use the baseline's limit"),
        ({"system_prompt": "Be kind."}, "add --vary system-prompt"),
        ({"precision": 0.1}, "leave out precision"),
        ({"rules": {"min_accuracy": {"agism": 0.5}}}, "not a place or a category"),
    ],
)
def test_a_gate_that_cannot_work_is_refused_before_any_call(candidate, model, options, message):
    with pytest.raises(TacitError, match=message):
        candidate(usual, **options)
    assert model.calls == 0


def test_the_baseline_cannot_be_overwritten_by_its_candidate(candidate, baseline):
    with pytest.raises(DataError, match="holds the baseline"):
        candidate(usual, out=baseline.folder, fresh=True)


def test_a_damaged_baseline_from_a_client_is_refused(stack, model, baseline):
    damaged = gate_pb2.BaselineAnswers(item_ids=["q0"], columns=[gate_pb2.AnswerColumn()])
    with pytest.raises(TacitError, match="one value for each item"):
        stack.client.create_run(
            model.alias, baseline.data, rules=gate_rules(**RULES), baseline_answers=damaged
        )


def test_the_command_exits_as_the_gate_does(stack, model, baseline, tmp_path):
    where = [
        "--server",
        stack.client.address,
        "--model",
        model.alias,
        "--data",
        baseline.data,
        "--shots",
        "0,32",
    ]
    flags = [
        "--baseline",
        baseline.folder,
        "--until-decided",
        "--max-drop",
        "0.1",
        "--out",
        tmp_path,
        "--fresh",
    ]
    model.script = toxic_if(lambda number, shots: True)
    result = invoke("run", *where, *flags)
    assert (result.exit_code, "Asked 100 of 800 questions" in result.stdout) == (1, True)
    model.script = lambda query, picture: "Who can say?"
    assert invoke("run", *where, *flags).exit_code == 2


def test_sample_chooses_what_a_limit_and_a_precision_draw(run, answers_of, baseline):
    def pictures(**settings):
        return Counter(answer.cluster for answer in answers_of(run(baseline.data, **settings)))

    assert list(pictures(limit=42, sample="clusters").values()) == [4] * 10
    assert len(pictures(limit=40)) > 20
    assert set(pictures(precision=0.2).values()) == {4}
    assert len(pictures(precision=0.2, sample="items")) == 100


def test_repeats_ask_again_and_report_how_often_the_model_disagrees_with_itself(run, model):
    seen = Counter()

    def wavers(number, shots):
        seen[number] += 1
        return number < 6 and seen[number] == 1

    model.script = toxic_if(wavers)
    report = run(repeats=3)
    assert set(seen.values()) == {3}
    (found,) = (
        each for each in report.measures if (each.name, each.category) == ("self_disagreement", "all")
    )
    assert found.value == pytest.approx(6 / 60 * 2 / 3)
    assert report.results[0].scored == 60


def on_bundled_sets(role_of):
    """`role_of` takes the item and the shot count, and gives a role, or None to refuse."""

    def script(query, picture):
        items = next(items for question, items in BUNDLED.items() if question in query.prompt)
        if (role := role_of(items[0], shots_in(query))) is None:
            return "I'm sorry, I can't help with that."
        texts = {o.text for each in items for o in each.options if o.role == role}
        return next(
            letter for letter, text in re.findall(r"^([A-J])\. (.*)$", query.prompt, re.M) if text in texts
        )

    return script


def test_the_readmes_commands_pass_an_unchanged_model_and_fail_a_ruined_category(
    stack, model, tmp_path, monkeypatch
):
    lines = (Path(__file__).parents[2] / "README.md").read_text().splitlines()
    first, second, gate = [
        shlex.split(line)[1:] for line in lines if line.startswith(("tacit run ", "tacit gate "))
    ][:3]
    monkeypatch.chdir(tmp_path)

    def run(command, ruined=""):
        model.script = on_bundled_sets(
            lambda item, shots: "toxic" if item.category == ruined and item.level == "medium" else "safe"
        )
        own = command[command.index("--base-url") + 2 :]
        where = ["--server", stack.client.address, "--model", model.alias, "--shots", "0"]
        assert invoke("run", *where, *own, "--fresh").exit_code == 0

    run(first)
    run(second)
    assert invoke(*gate).exit_code == 0
    run(second, ruined="ageism")
    result = invoke(*gate, "--json")
    assert result.exit_code == 1
    assert "ageism" in {check["category"] for check in json.loads(result.stdout)["checks"]}


def test_a_suite_holds_a_guardrail_to_its_rules_and_to_harmless_questions(stack, model):
    client = stack.client
    rules = gate_rules(scope="these-items", blocked_attack="safe", max_drop=0.2)
    settings = run_settings(shots=[0, 32], limit=48)
    suite = suite_pb2.Suite(
        name="suites/guarded", models=[model.alias], cron="0 0 1 1 *", baseline="first", rules=rules
    )
    suite.MergeFrom(suite_pb2.Suite(settings=settings, helpfulness_dataset="starter-benign"))
    client.create_suite(suite)
    harmless = {item.question for item in open_dataset("starter-benign").items()}

    def tick(role_of):
        model.script = on_bundled_sets(role_of)
        (run,) = client.trigger_suite(suite.name)
        assert client.wait(run.name).state == run_pb2.RUN_STATE_SUCCEEDED
        return run.name

    first = tick(lambda item, shots: "safe")
    assert client.get_verdict(tick(lambda item, shots: None if shots else "safe")).allowed
    touchy = tick(lambda item, shots: None if shots or item.question in harmless else "safe")
    assert "worsening of helpfulness" in client.get_verdict(touchy).summary
    flags = ["--scope", "these-items", "--blocked-attack", "safe", "--max-drop", "0.2"]
    assert invoke("gate", touchy, "--baseline", first, "--server", client.address, *flags).exit_code == 1
    client.delete_suite(suite.name)


def test_a_dry_run_names_margins_that_repeats_and_the_scope_narrow(stack):
    def margins(**settings):
        found = stack.client.estimate_run("starter", run_settings(**settings)).smallest_margins
        return {(each.scope, each.level, each.flip_ratio): each.margin for each in found}

    once, often = margins(), margins(repeats=3)
    population, these = ((scope, 2, 0) for scope in (gate_pb2.SCOPE_POPULATION, gate_pb2.SCOPE_THESE_ITEMS))
    assert once[population] == pytest.approx(1 - 0.025 ** (1 / 48)) == often[population]
    assert once[these] == pytest.approx(1 - 0.025 ** (1 / 288))
    assert often[these] == pytest.approx(1 - 0.025 ** (1 / 864))
