"""Suites from the server's YAML file and from `tacit schedules`."""

import json

import pytest
import yaml

from tests.support.programs import free_port, wait_until
from tests.support.scripted_model import ScriptedModel, write_items
from tests.support.stack import Stack, accuracies, tacit

LEAP_DAY = "0 3 29 2 *"
DECLARED = {"models": ["prod"], "dataset": "mounted", "cron": "* * * * * *", "settings": {"shots": [0]}}


@pytest.fixture(scope="module")
def items(tmp_path_factory):
    return write_items(tmp_path_factory.mktemp("items"), 10)


@pytest.fixture(scope="module")
def stack(tmp_path_factory, items):
    settings = {"datasets": {"mounted": str(items)}, "suites": {"declared": DECLARED}}
    with (
        ScriptedModel() as model,
        Stack(tmp_path_factory.mktemp("stack"), {"prod": [model.address]}, **settings) as stack,
    ):
        yield stack


def schedules(stack, *arguments, exit_code=0):
    done = tacit("schedules", *arguments, "--server", stack.orchestrator.address, env={"COLUMNS": "200"})
    assert done.returncode == exit_code, done.stderr
    return done


def test_a_suite_in_the_settings_ticks_and_leaves_with_its_series(stack):
    def accuracy():
        return stack.scoring.metric("tacit_accuracy_ratio", suite="declared", category="all")

    assert wait_until(accuracy, "the first tick's scores") == [0.8]
    assert "change it there" in schedules(stack, "remove", "declared", exit_code=2).stderr

    stack.orchestrator.stop()
    stack.orchestrator.settings["suites"] = {}
    stack.orchestrator.start().wait()
    wait_until(lambda: not accuracy(), "the series to go")
    assert not stack.orchestrator.metric("tacit_suite_ticks_total", suite="declared")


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
