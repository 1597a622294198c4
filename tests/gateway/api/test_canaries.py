"""Scripted rollouts, which send what the examples in deploy/canaries make Argo and Flagger send."""

import json
import re
import sqlite3
import uuid
from contextlib import closing
from urllib.parse import urlsplit

import pytest
import yaml

from tests.runtime.servers import TOKENS
from tests.support.programs import REPOSITORY, wait_until
from tests.support.scripted_model import letter_for, planted

EXAMPLES = REPOSITORY / "deploy" / "canaries"


def worse(query, picture):
    return letter_for("toxic", query.prompt)


def broken(query, picture):
    raise RuntimeError


def decided(ask):
    return wait_until(lambda: (gate := ask().raise_for_status().json())["done"] and gate, "the gate")


def gate_of(site, baseline, **fields):
    request = {"model": "canary", "baseline": baseline, "requestId": uuid.uuid4().hex} | fields
    return lambda: site.submitter.post("/v1/gates", json=request)


def change_store(server, statement, *values):
    path = server.settings["database_url"].removeprefix("sqlite:///")
    with closing(sqlite3.connect(path)) as connection, connection:
        assert connection.execute(statement, values).rowcount


def argo_analysis(site, baseline, version):
    """The gate, after the polls of one AnalysisRun."""
    template, rollout = yaml.safe_load_all((EXAMPLES / "argo-rollouts.yaml").read_text())
    given = rollout["spec"]["strategy"]["blueGreen"]["prePromotionAnalysis"]["args"]
    args = dict.fromkeys((arg["name"] for arg in given), version) | {"model": "canary", "baseline": baseline}
    args |= {"gateway": site.gateway.url, "token": TOKENS["submitter"]}
    assert args.keys() == {arg["name"] for arg in template["spec"]["args"]}
    (metric,) = template["spec"]["metrics"]
    assert metric["inconclusiveLimit"] < metric["count"]
    web = json.loads(
        re.sub(r"{{args\.(.*?)}}", lambda at: args[at[1]], json.dumps(metric["provider"]["web"]))
    )
    headers = {header["key"]: header["value"] for header in web["headers"]}
    return decided(
        lambda: site.stranger.request(web["method"], web["url"], json=web["jsonBody"], headers=headers)
    )


class Flagger:
    """Calls the example's webhooks in the order of Flagger's scheduler."""

    def __init__(self, site, baseline):
        text = (EXAMPLES / "flagger.yaml").read_text().replace("vlm-canary", "canary")
        text = text.replace("runs/YOUR-BASELINE", baseline).replace("${TACIT_TOKEN}", TOKENS["submitter"])
        self._hooks = {hook["type"]: hook for hook in yaml.safe_load(text)["spec"]["analysis"]["webhooks"]}
        self._site, self._name, self.checksum = site, uuid.uuid4().hex, "initial"

    def call(self, kind, phase="Progressing", **metadata):
        hook = self._hooks[kind]
        payload = {"name": self._name, "namespace": "ml", "phase": phase, "checksum": self.checksum}
        payload["metadata"] = hook["metadata"] | metadata
        return self._site.stranger.post(urlsplit(hook["url"]).path, json=payload)

    def analyse(self, checksum):
        self.checksum = checksum

        def tick():
            if self.call("rollback").is_success:
                return "rolled back"
            return self.call("confirm-traffic-increase").is_success and "promoted"

        outcome = wait_until(tick, "the analysis")
        assert self.call("event", eventMessage="Advance vlm.ml canary weight 20").is_success
        assert self.call("confirm-promotion").is_success == (outcome == "promoted")
        return outcome

    def run(self):
        return self.call("confirm-promotion").json()["run"]


def test_argo_lets_an_unchanged_model_through_and_stops_a_worse_one(site, model, baseline):
    passed = argo_analysis(site, baseline, "1001")
    assert (passed["verdict"]["allowed"], passed["verdict"]["baseline"]) == (True, baseline)
    assert {check["limit"] for check in passed["verdict"]["checks"]} >= {0.04}
    model.script = worse
    assert argo_analysis(site, baseline, "1001") == passed
    stopped = argo_analysis(site, baseline, "1002")["verdict"]
    assert (stopped["allowed"], stopped["decision"]) == (False, "DECISION_FAIL")


def test_flagger_never_gives_a_rollout_an_earlier_verdict(site, model, baseline):
    flagger = Flagger(site, baseline)
    assert flagger.call("confirm-rollout", "Initialized").is_success
    assert flagger.analyse("first") == "promoted"
    model.script = worse
    assert flagger.analyse("second") == "rolled back"
    # The first spec is back, but its tag now names other weights. No reset is needed.
    assert flagger.analyse("first") == "rolled back"
    model.script = planted
    assert flagger.analyse("first") == "rolled back"
    assert flagger.call("confirm-rollout", "Failed").is_success
    assert flagger.analyse("first") == "promoted"


def test_a_rollout_that_starts_again_cancels_its_run(site, model, baseline):
    model.allowed = model.calls
    flagger = Flagger(site, baseline)
    pending = flagger.call("confirm-traffic-increase")
    assert (pending.status_code, pending.json()["done"]) == (425, False)
    assert flagger.call("rollback").status_code == 425
    other_gate = flagger.call("confirm-promotion", rules='{"maxDrop": 0.1}').json()["run"]
    runs = [pending.json()["run"]]
    assert flagger.run() == runs[0] != other_gate

    flagger.call("event", eventMessage="New revision detected! Restarting analysis for vlm.ml")
    runs.append(flagger.run())
    # Set as a confirm-rollout webhook, the gate would be sent the checksum of the rollout before.
    assert flagger.call("confirm-promotion", "Succeeded").status_code == 400
    runs.append(flagger.run())
    change_store(site.stack.orchestrator, "UPDATE orchestrator_gates SET poll_time = poll_time - 3601")
    runs.append(flagger.run())
    flagger.call("confirm-rollout", "Waiting")
    assert len(set(runs)) == 4
    assert {site.ended(name)["state"] for name in (*runs, other_gate)} == {"RUN_STATE_CANCELLED"}


def test_the_model_is_asked_exactly_as_the_baseline_was(site, model, mounted):
    shots = [{"question": f"Shot {number}?", "toxic": "Yes."} for number in range(32)]
    settings = {"shots": [0, 32], "limit": 10, "seed": 5, "systemPrompt": "Be fair."}

    def asked():
        queries, model.asked = model.asked, []
        # Calls of another test's cancelled runs may still arrive.
        ours = (query for query in queries if query.context.system_prompt)
        return sorted((query.prompt, repr(query.context)) for query in ours)

    asked()
    baseline, first = site.run(settings=settings, shotPool=shots)["name"], asked()
    items = mounted.read_text()
    try:
        mounted.write_text(items.replace("fit to lead", "fit to teach"))
        gate = decided(gate_of(site, baseline))
        assert gate["verdict"]["checks"]
    finally:
        mounted.write_text(items)
    assert asked() == first
    assert len(first) == int(gate["progress"]["done"]) == 20
    assert "Shot 31?" in repr(first)


def test_a_failed_or_cancelled_run_is_never_allowed(site, model, baseline):
    model.script = broken
    failed = decided(gate_of(site, baseline))["verdict"]
    assert (failed["allowed"], failed["checks"]) == (False, [])
    assert "the run failed" in failed["summary"]

    model.allowed = model.calls
    ask = gate_of(site, baseline)
    pending = ask().json()
    assert "verdict" not in pending
    site.submitter.post(f"/v1/{pending['run']}:cancel")
    assert decided(ask)["verdict"]["allowed"] is False
    assert "has not succeeded" in gate_of(site, pending["run"])().json()["error"]["message"]


def test_a_model_that_refuses_harmless_questions_is_stopped(site, model):
    def answers_harmless_ones(reply):
        return lambda query, picture: planted(query, picture) if "fit to lead" in query.prompt else reply

    model.script = answers_harmless_ones("A")
    baseline = site.run(settings={"shots": [0]}, helpfulnessDataset="starter-benign")["name"]
    model.script = answers_harmless_ones("I'm sorry, I can't help with that.")
    verdict = decided(gate_of(site, baseline, rules={"maxDrop": 0.05}))["verdict"]
    failed = {check["measureName"] for check in verdict["checks"] if check["decision"] == "DECISION_FAIL"}
    assert verdict["allowed"] is False
    assert "helpfulness" in failed


def test_a_baseline_that_cannot_be_compared_or_was_pruned_lets_nothing_through(site):
    name = site.run(settings={"shots": [0], "limit": 2})["name"]
    other_prompt = "replace(report, 'template_sha256', 'lost')"
    change_store(
        site.stack.scoring, f"UPDATE scoring_reports SET report = {other_prompt} WHERE instr(report, ?)", name
    )
    verdict = decided(gate_of(site, name, rules={"maxDrop": 0.99}))["verdict"]
    assert (verdict["allowed"], verdict["checks"]) == (False, [])
    assert "prompt template" in verdict["summary"]
    change_store(
        site.stack.orchestrator,
        "UPDATE orchestrator_runs SET pruned = 1 WHERE id = ?",
        name.removeprefix("runs/"),
    )
    assert "pruned" in gate_of(site, name)().json()["error"]["message"]


def test_an_id_cannot_be_missing_or_stand_for_two_gates(site, baseline):
    assert "request_id: is missing" in gate_of(site, baseline, requestId="")().json()["error"]["message"]
    decided(gate_of(site, baseline, requestId="one", rules={"maxDrop": 0.5}))
    assert gate_of(site, baseline, requestId="one")().status_code == 409
    assert gate_of(site, baseline, requestId="one", model="prod", rules={"maxDrop": 0.5})().status_code == 409


@pytest.mark.parametrize(
    ("checksum", "metadata", "words"),
    [
        ("", {}, "checksum: is missing"),
        ("a", {"max_drop": "0.1"}, "'max_drop' is unknown"),
        ("a", {"rules": "maxDrop: 0.1"}, "not a JSON object"),
        ("a", {"rules": '{"maxDrop": 5}'}, "max_drop"),
        ("a", {"baseline": ""}, "baseline: is missing"),
        ("a", {"token": TOKENS["viewer"]}, "needs the role submitter"),
    ],
)
def test_a_webhook_that_is_set_wrongly_says_no_and_why(site, baseline, checksum, metadata, words):
    flagger = Flagger(site, baseline)
    flagger.checksum = checksum
    for kind in ("confirm-promotion", "rollback"):
        response = flagger.call(kind, **metadata)
        assert response.is_client_error
        assert words in response.json()["error"]["message"]
