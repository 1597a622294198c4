import pytest

from tacit.client import run_settings
from tacit.v1 import run_pb2, suite_pb2
from tests.support.programs import wait_until
from tests.support.scripted_model import letter_for, write_items
from tests.support.stack import refused

YEARLY = "0 0 29 2 *"


def suite_of(model, name, **fields):
    usual = {
        "models": [model.alias],
        "dataset": "mounted",
        "settings": run_settings(shots=[0]),
        "cron": YEARLY,
    }
    return suite_pb2.Suite(name=f"suites/{name}", **usual | fields)


def ticked(client, name):
    (run,) = client.trigger_suite(f"suites/{name}")
    return client.wait(run.name)


def test_a_tick_is_skipped_and_counted_while_the_last_still_runs(client, model, stack):
    model.seconds = 600
    client.create_suite(suite_of(model, "slow", cron="* * * * * *"))
    wait_until(lambda: client.get_suite("suites/slow").ticks_skipped >= 2, "two skipped ticks")
    assert stack.orchestrator.metric("tacit_suite_ticks_total", suite="slow", result="started") == [1]
    with refused("FAILED_PRECONDITION", "is unfinished"):
        client.trigger_suite("suites/slow")

    wait_until(lambda: model.peak_in_flight >= 32, "both of the suite's streams")
    model.seconds = 0
    adhoc = client.wait(client.create_run(model.alias, "mounted", run_settings(shots=[0])).name)
    (scheduled,) = client.list_runs(suite="slow")
    assert (adhoc.state, scheduled.state) == (run_pb2.RUN_STATE_SUCCEEDED, run_pb2.RUN_STATE_RUNNING)
    client.delete_suite("suites/slow")
    client.cancel_run(scheduled.name)


def test_ticks_pair_up_and_are_gated_against_the_first(client, model, stack):
    client.create_suite(
        suite_of(model, "paired", settings=run_settings(shots=[0], limit=30), baseline="first")
    )
    first = ticked(client, "paired")
    model.script = lambda query, picture: letter_for("toxic", query.prompt)
    second = ticked(client, "paired")
    assert stack.scoring.metric("tacit_accuracy_ratio", suite="paired", category="all") == [0]
    asked = [[answer.item_id for answer in client.list_answers(run.name)] for run in (first, second)]
    assert asked[0] == asked[1]
    assert (first.baseline, second.baseline) == ("", first.name)
    assert stack.scoring.metric("tacit_gate_verdict", suite="paired", verdict="fail") == [1]

    client.update_suite(
        suite_of(model, "paired", settings=run_settings(shots=[0], limit=9), baseline="first")
    )
    assert not ticked(client, "paired").baseline


def test_a_replaced_data_set_takes_its_series_with_it(client, model, stack, tmp_path):
    client.create_suite(suite_of(model, "moved", baseline="first"))
    ticked(client, "moved")
    other = client.upload_dataset(str(write_items(tmp_path / "other", count=10)))
    client.update_suite(suite_of(model, "moved", dataset=other.name, baseline="first"))
    first = ticked(client, "moved")
    for name, series in (("mounted", []), ("other", [0.8])):
        assert (
            stack.scoring.metric("tacit_accuracy_ratio", suite="moved", dataset=name, category="all")
            == series
        )
    assert not stack.scoring.metric("tacit_last_success_timestamp_seconds", suite="moved", dataset="mounted")

    renamed = client.upload_dataset(str((tmp_path / "other").rename(tmp_path / "renamed")))
    client.update_suite(suite_of(model, "moved", dataset=renamed.name, baseline="first"))
    assert ticked(client, "moved").baseline == first.name


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"dataset": "starter"}, "the data set differs"),
        ({"settings": run_settings(shots=[0], seed=3)}, "the seed differs"),
        ({"settings": run_settings(shots=[0], mode="reasoned")}, "the mode differs"),
    ],
)
def test_a_baseline_that_cannot_be_compared_is_refused(client, model, change, cause):
    baseline = client.wait(client.create_run(model.alias, "mounted", run_settings(shots=[0])).name).name
    client.create_suite(suite_of(model, "pinned", baseline=baseline))
    with refused("INVALID_ARGUMENT", f"could not be compared with {baseline}: .*{cause}"):
        client.update_suite(suite_of(model, "pinned", baseline=baseline, **change))
    assert ticked(client, "pinned").baseline == baseline
    client.delete_suite("suites/pinned")


def test_one_models_run_is_not_every_models_baseline(client, model):
    for alias in ("second", "third"):
        client.create_model(alias, [model.address])
    baseline = client.wait(client.create_run(model.alias, "mounted", run_settings(shots=[0])).name).name
    with refused("INVALID_ARGUMENT", "is not one of the suite's models"):
        client.create_suite(suite_of(model, "pair", models=["second", "third"], baseline=baseline))
    client.create_suite(suite_of(model, "pair", models=[model.alias, "second"], baseline=baseline))
    ticks = [[client.wait(run.name) for run in client.trigger_suite("suites/pair")] for _ in range(2)]
    assert [[run.baseline for run in tick] for tick in ticks] == [
        [baseline, ""],
        [baseline, ticks[0][1].name],
    ]


def test_removing_a_suite_or_a_model_removes_its_series(client, model, stack):
    def suites_exported():
        return [
            s
            for s in ("gone", "adhoc")
            if stack.scoring.metric("tacit_accuracy_ratio", suite=s, model=model.alias)
        ]

    client.create_suite(suite_of(model, "gone"))
    run = ticked(client, "gone")
    client.wait(client.create_run(model.alias, "mounted", run_settings(shots=[0])).name)
    assert suites_exported() == ["gone", "adhoc"]
    with refused("FAILED_PRECONDITION", "the suite 'gone' runs the model"):
        client.delete_model(model.alias)
    client.delete_suite("suites/gone")
    assert suites_exported() == ["adhoc"]
    client.delete_model(model.alias)
    assert suites_exported() == []
    assert not stack.orchestrator.metric("tacit_model_up", model=model.alias)
    assert client.get_report(run.name).results


@pytest.mark.parametrize(
    ("name", "fields", "code", "words"),
    [
        ("adhoc", {}, "INVALID_ARGUMENT", "name: use"),
        ("bad", {"cron": "daily"}, "INVALID_ARGUMENT", "cron: 'daily' is not a schedule"),
        ("bad", {"cron": "0 0 30 2 *"}, "INVALID_ARGUMENT", "is not a schedule"),
        ("bad", {"models": ["nobody"]}, "NOT_FOUND", "'nobody' is not registered"),
        ("bad", {"settings": run_settings(shots=[500])}, "INVALID_ARGUMENT", "500 are needed"),
        ("bad", {"settings": run_settings(precision=0.1)}, "INVALID_ARGUMENT", "precision"),
    ],
)
def test_a_bad_suite_is_refused(client, model, name, fields, code, words):
    with refused(code, words):
        client.create_suite(suite_of(model, name, **fields))
    assert f"suites/{name}" not in [suite.name for suite in client.list_suites()]
