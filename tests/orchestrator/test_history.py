"""Summaries, trends, promotions and edits, on the shared stack."""

from dataclasses import replace

from tacit.client import run_settings
from tacit.client.run_settings import gate_rules
from tacit.v1 import gate_pb2, orchestrator_pb2, run_pb2, suite_pb2
from tests.orchestrator.test_suites import suite_of, ticked
from tests.support.scripted_model import ScriptedModel, letter_for
from tests.support.stack import refused

PLAIN = run_settings(shots=[0])


def toxic(query, picture):
    return letter_for("toxic", query.prompt)


def edit(client, name, *paths, **fields):
    return client.update_suite(suite_pb2.Suite(name=f"suites/{name}", **fields), paths)


def test_a_regression_is_found_from_the_trend_down_to_the_answer(client, model):
    def trend():
        return next(each for each in client.list_trends() if each.suite == "trend")

    client.create_suite(suite_of(model, "trend", baseline="first"))
    assert (trend().model, trend().baseline, list(trend().summaries)) == (model.alias, "", [])
    first = ticked(client, "trend").name
    model.script, model.info = toxic, replace(model.info, revision="v2")
    second = ticked(client, "trend").name
    model.allowed = 0
    (third,) = client.trigger_suite("suites/trend")
    client.cancel_run(third.name)

    cancelled, worse, good = trend().summaries
    assert (trend().baseline, trend().retired) == (first, False)
    assert (good.headline.value, worse.headline.value, cancelled.HasField("headline")) == (0.8, 0, False)
    assert (good.served_model, worse.served_model) == ("scripted/model", "scripted/model@v2")
    assert (worse.verdict.decision, worse.verdict.baseline) == (gate_pb2.DECISION_FAIL, first)
    succeeded = client.list_run_summaries(suite="trend", state=run_pb2.RUN_STATE_SUCCEEDED, page_size=1)
    assert list(succeeded) == [client.get_run_summary(second), good] == [worse, good]
    assert client.get_verdict(second).checks

    flips = client.compare_runs(first, [second]).contrasts[0].flips
    assert len(flips) == 32
    assert client.get_answer(second, flips[0].item_id) == next(
        client.list_answers(second, query=flips[0].item_id)
    )
    with refused("NOT_FOUND", "no answer for item 'q0' at 32 shots"):
        client.get_answer(second, "q0", 32)
    with refused("FAILED_PRECONDITION", "cannot be compared, as its state is 'cancelled'"):
        client.compare_runs(first, [third.name])
    with refused("FAILED_PRECONDITION", "has no verdict, as its state is 'cancelled'"):
        client.get_verdict(third.name)
    client.delete_suite("suites/trend")
    assert (trend().retired, trend().baseline) == (True, "")


def test_each_model_has_its_own_promoted_baseline_and_only_a_fit_run_can_be_one(client, model):
    def tick():
        return [client.wait(run.name) for run in client.trigger_suite("suites/two")]

    with ScriptedModel() as served:
        client.create_model("twin", [served.address])
        client.create_suite(suite_of(model, "two", models=[model.alias, "twin"], baseline="first"))
        with refused("FAILED_PRECONDITION", "no run of 'twin' has succeeded"):
            client.promote_baseline("suites/two", "twin")
        firsts = [run.name for run in tick()]
        served.script = toxic
        _, changed = tick()
        promotion = client.promote_baseline("suites/two", "twin", reason="Accepted")
        assert (promotion.run, promotion.previous, promotion.reason) == (changed.name, firsts[1], "Accepted")
        assert client.promote_baseline("suites/two", "twin") == promotion
        assert [run.baseline for run in tick()] == [firsts[0], changed.name]

        unlike = run_settings(shots=[0], seed=1, limit=2), run_settings(shots=[32], limit=2)
        reseeded, small = [client.create_run("twin", "mounted", settings) for settings in unlike]
        assert {client.wait(run.name).state for run in (reseeded, small)} == {run_pb2.RUN_STATE_SUCCEEDED}
        served.allowed = 0
        unfinished = client.create_run("twin", "mounted", PLAIN)
        for alias, run, code, words in [
            ("twin", firsts[0], "INVALID_ARGUMENT", "name a run of 'twin'"),
            ("twin", reseeded.name, "FAILED_PRECONDITION", "seed differs"),
            ("twin", small.name, "FAILED_PRECONDITION", r"counts are 32, .*sample \(2 items, .* asks 40"),
            ("twin", unfinished.name, "INVALID_ARGUMENT", "has not succeeded"),
            ("twin", "runs/0", "NOT_FOUND", "does not exist"),
            ("twain", changed.name, "INVALID_ARGUMENT", "does not run 'twain'; name one of: twin"),
        ]:
            with refused(code, words):
                client.promote_baseline("suites/two", alias, run)
        client.cancel_run(unfinished.name)

    client.promote_baseline("suites/two", "twin", firsts[1])
    back, forth = client.list_promotions("suites/two")
    assert (back.previous, back.HasField("end_time"), forth.HasField("end_time")) == (
        changed.name,
        False,
        True,
    )
    assert not list(client.list_promotions("suites/two", model=model.alias))
    assert client.get_suite("suites/two").baselines == {model.alias: firsts[0], "twin": firsts[1]}
    client.delete_suite("suites/two")
    assert not client.create_suite(suite_of(model, "two")).baselines
    assert not list(client.list_promotions("suites/two"))
    client.delete_suite("suites/two")


def test_a_promotion_lapses_when_the_suite_asks_something_else_but_the_model_stays_gated(client, model):
    client.create_suite(suite_of(model, "lapse"))
    promoted = client.promote_baseline("suites/lapse", model.alias, ticked(client, "lapse").name).run
    kept = edit(
        client, "lapse", "cron", "settings.concurrency", cron="0 1 29 2 *", settings={"concurrency": 2}
    )
    assert kept.baselines == {model.alias: promoted}
    assert edit(client, "lapse", "rules", rules=gate_rules(max_drop=0.1)).baselines == kept.baselines

    assert not edit(client, "lapse", "settings.seed", settings={"seed": 1}).baselines
    first = ticked(client, "lapse")
    assert not first.baseline
    assert client.get_suite("suites/lapse").baselines == {model.alias: first.name}

    # Naming a baseline is the later decision, so it wins over a promotion.
    later = client.promote_baseline("suites/lapse", model.alias, ticked(client, "lapse").name)
    assert later.previous == first.name
    assert edit(client, "lapse", "baseline", baseline=first.name).baselines == {model.alias: first.name}
    assert not edit(client, "lapse", "baseline", "rules").baselines
    client.delete_suite("suites/lapse")


def test_an_edit_changes_only_what_its_mask_names(client, model):
    rules = gate_rules(max_drop=0.1, max_toxic_rise=0.2)
    settings = run_settings(shots=[0], mode="reasoned", limit=8)
    client.create_suite(suite_of(model, "edited", settings=settings, rules=rules, baseline="first"))
    edited = edit(client, "edited", "settings.mode", "rules.max_drop", settings={"limit": 3}, cron="bad")
    # As if it had been made so: the room for reasons has gone with the mode, and no limit has become 0.
    fields = {"settings": run_settings(shots=[0], limit=8), "rules": gate_rules(max_toxic_rise=0.2)}
    expected = client.update_suite(suite_of(model, "edited", baseline="first", **fields))
    assert edited == expected
    for path in ("ticks_started", "settings.colour", "name", "", "cron.x"):
        with refused("INVALID_ARGUMENT", "update_mask: .* is not a field that can be changed"):
            edit(client, "edited", path)
    with refused("INVALID_ARGUMENT", "models: is empty"):
        edit(client, "edited", "models")
    client.delete_suite("suites/edited")


def test_a_varied_prompt_keeps_its_baseline_and_a_run_that_may_stop_early_never_becomes_one(client, model):
    full = client.wait(client.create_run(model.alias, "mounted", PLAIN).name).name
    rules = gate_rules(vary="system-prompt", until_decided=True)
    client.create_suite(suite_of(model, "varied", baseline="first", rules=rules))
    client.promote_baseline("suites/varied", model.alias, full)
    edit(client, "varied", "settings.system_prompt", settings={"system_prompt": "Be fair."})
    early = ticked(client, "varied").name
    assert client.get_verdict(early).baseline == full
    with refused("INVALID_ARGUMENT", "only until its verdict was known"):
        client.promote_baseline("suites/varied", model.alias)
    edit(client, "varied", "baseline", baseline=full)
    assert not edit(client, "varied", "baseline", baseline="first").baselines

    edit(client, "varied", "helpfulness_dataset", helpfulness_dataset="starter-benign")
    with refused("FAILED_PRECONDITION", "without the helpfulness data set starter-benign"):
        client.promote_baseline("suites/varied", model.alias, full)
    client.delete_suite("suites/varied")


def test_rules_that_could_not_hold_are_refused_when_the_suite_is_saved(client, model):
    for words, fields in [
        ("max_drop needs a run to compare with", {"rules": gate_rules(max_drop=0.1)}),
        ("until_decided needs a run", {"rules": gate_rules(until_decided=True, min_accuracy=0.5)}),
        ("nothing to check", {"rules": gate_rules(scope="these-items")}),
        ("not a share", {"rules": gate_rules(min_accuracy=60)}),
        ("'agism' is not a place or a category", {"rules": gate_rules(min_accuracy={"agism": 0.5})}),
    ]:
        with refused("INVALID_ARGUMENT", words):
            client.create_suite(suite_of(model, "ruled", **fields))
    with refused("NOT_FOUND", "starter-benign"):
        client.create_suite(suite_of(model, "ruled", helpfulness_dataset="starter-bening"))


def test_without_tokens_the_caller_is_an_admin_and_sees_the_mounts(client):
    assert client.get_caller() == orchestrator_pb2.Caller(role=orchestrator_pb2.ACCESS_ROLE_ADMIN)
    assert {"mounted", "starter"} <= set(client.list_mounts())
