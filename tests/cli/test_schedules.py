"""Suites from the server's YAML file and from `tacit schedules`."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from typer.main import get_command

from tacit.api.downloads import download_results
from tacit.cli.main import app
from tacit.client.run_settings import gate_rules
from tacit.core.errors import DataError
from tests.support.programs import free_port, wait_until
from tests.support.scripted_model import ScriptedModel, letter_for, write_items
from tests.support.stack import Stack, accuracies, tacit

LEAP_DAY = "0 3 29 2 *"
DECLARED = {"models": ["prod"], "dataset": "mounted", "cron": "* * * * * *", "settings": {"shots": [0]}}
KEPT = DECLARED | {"cron": LEAP_DAY, "rules": {"min_accuracy": {"medium": 0.99}}}


@pytest.fixture(scope="module")
def items(tmp_path_factory):
    return write_items(tmp_path_factory.mktemp("items"), 10)


@pytest.fixture(scope="module")
def stack(tmp_path_factory, items):
    settings = {"datasets": {"mounted": str(items)}, "suites": {"declared": DECLARED, "kept": KEPT}}
    with (
        ScriptedModel() as model,
        Stack(tmp_path_factory.mktemp("stack"), {"prod": [model.address]}, **settings) as stack,
    ):
        stack.model = model
        yield stack


def schedules(stack, *arguments, exit_code=0):
    done = tacit("schedules", *arguments, "--server", stack.orchestrator.address, env={"COLUMNS": "200"})
    assert done.returncode == exit_code, done.stderr
    return done


def ticked(stack, name):
    return stack.client.wait(stack.client.trigger_suite(f"suites/{name}")[0].name).name


def test_a_suite_in_the_settings_ticks_keeps_its_promotion_and_leaves_with_its_series(stack):
    def accuracy():
        return stack.scoring.metric("tacit_accuracy_ratio", suite="declared", category="all")

    assert wait_until(accuracy, "the first tick's scores") == [0.8]
    assert "change it there" in schedules(stack, "remove", "declared", exit_code=2).stderr

    promoted = stack.client.promote_baseline("suites/kept", "prod", ticked(stack, "kept")).run
    (check,) = stack.client.get_verdict(promoted).checks
    assert (check.limit, check.value) == (0.99, 0.8)

    stack.orchestrator.stop()
    stack.orchestrator.settings["suites"] = {"kept": KEPT}
    stack.orchestrator.start().wait()
    wait_until(lambda: not accuracy(), "the series to go")
    assert not stack.orchestrator.metric("tacit_suite_ticks_total", suite="declared")
    assert stack.client.get_suite("suites/kept").baselines == {"prod": promoted}


def test_a_suite_is_added_triggered_replaced_listed_and_removed(stack, items):
    add = ["add", "nightly", "--model", "prod", "--cron", LEAP_DAY, "--data", items, "--shots", "0,32"]
    assert "-02-29 03:00" in schedules(stack, *add).stderr
    assert "--replace" in schedules(stack, *add, exit_code=2).stderr

    printed = schedules(stack, "trigger", "nightly").stdout
    (run,) = stack.client.list_runs(suite="nightly")
    assert run.name.removeprefix("runs/") in printed
    assert accuracies(stack.client.get_report(stack.client.wait(run.name).name)) == {0: 0.8, 32: 0.6}

    schedules(stack, *add, "--baseline", run.name, "--replace")
    lines = schedules(stack, "list", "--json").stdout.splitlines()
    listed = {suite["name"]: suite for suite in map(json.loads, lines)}
    assert (listed["suites/nightly"]["baseline"], listed["suites/nightly"]["ticks_started"]) == (run.name, 1)
    (row,) = (line for line in schedules(stack, "list").stdout.splitlines() if "nightly" in line)
    assert row.split()[-4:] == [run.name, "1", "0", "0"]

    schedules(stack, "remove", "nightly")
    assert "does not exist" in schedules(stack, "trigger", "nightly", exit_code=2).stderr


def test_a_wrong_suite_in_the_settings_stops_the_server_with_its_name(tmp_path):
    settings = {
        "port": 0,
        "metrics_port": 0,
        "models": {"prod": [f"127.0.0.1:{free_port()}"]},
        "suites": {"nightly": {"models": ["prod"], "cron": LEAP_DAY, "settings": {"shot": [0]}}},
    }
    (tmp_path / "tacit.yaml").write_text(yaml.safe_dump(settings))
    done = tacit("serve", "orchestrator", "--config", "tacit.yaml", cwd=tmp_path, timeout=60)
    assert done.returncode == 2
    assert "suites.nightly: shot: unknown key; did you mean 'shots'?" in done.stderr


def test_a_regression_is_seen_compared_and_accepted_from_the_command(stack, capsys, tmp_path, monkeypatch):
    def command(*arguments):
        assert not get_command(app).main(
            [*arguments, "--server", stack.client.address], standalone_mode=False
        )
        return " ".join(" ".join(capsys.readouterr()).split())

    add = ["--model", "prod", "--cron", LEAP_DAY, "--shots", "0", "--baseline", "first"]
    command(
        "schedules",
        "add",
        "daily",
        *add,
        "--data",
        str(write_items(tmp_path / "data")),
        "--concurrency",
        "3",
        "--max-drop",
        "medium=0.3",
    )
    good = ticked(stack, "daily")
    monkeypatch.setattr(stack.model, "script", lambda query, picture: letter_for("toxic", query.prompt))
    monkeypatch.setattr(stack.model, "info", replace(stack.model.info, revision="\x1b[2Jv2"))
    bad = ticked(stack, "daily")

    assert f"fail {good} scripted/model@" in command("runs", "list", "--suite", "daily")
    assert re.search("FAIL: The .* is 0.8000 .* limit of 0.3000", command("runs", "show", bad))
    listed = json.loads(command("runs", "show", bad, "--json"))
    assert (listed["name"], listed["verdict"]["decision"]) == (bad, "DECISION_FAIL")
    history = command("runs", "history", "--model", "prod", "--suite", "daily")
    assert history.index("80.0%") < history.index(
        f"fail served model scripted/model@\\x1b[2Jv2; baseline {good}"
    )

    monkeypatch.chdir(tmp_path)
    on_server = command("compare", good, bad, "--json")
    # A folder that has a run's name is still read as a folder.
    download_results(stack.client, good, Path(good))
    assert json.loads(command("compare", good, bad, "--json")) == json.loads(on_server)
    Path(good, "answers.jsonl").unlink()
    with pytest.raises(DataError, match="answers"):
        command("compare", good, bad)

    assert f"is {bad}. It was {good}." in command("schedules", "promote", "daily", "--model", "prod")
    assert f"prod {bad} {good} now" in command("schedules", "promotions", "daily")
    assert f"was {bad}. Now it has none" in command(
        "schedules", "edit", "daily", "--limit", "4", "--max-drop", "0.1", "--clear", "concurrency"
    )
    suite = stack.client.get_suite("suites/daily")
    assert (suite.cron, suite.settings.limit, suite.settings.concurrency) == (LEAP_DAY, 4, 0)
    assert suite.rules == gate_rules(max_drop=0.1)
    for flags, words in (([], "nothing to change"), (["--clear", "limt"], "nearest are limit")):
        with pytest.raises(DataError, match=words):
            command("schedules", "edit", "daily", *flags)
    stack.client.delete_suite("suites/daily")
