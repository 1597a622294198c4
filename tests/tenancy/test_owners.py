"""With own_runs_only, nothing that one submitter sends reaches another's run."""

import hashlib

from tacit.client import run_settings
from tacit.v1 import run_pb2
from tests.support.stack import refused
from tests.tenancy.teams import SMALL, Team, suite_of, token

CANCELLED, SUCCEEDED = run_pb2.RUN_STATE_CANCELLED, run_pb2.RUN_STATE_SUCCEEDED


def test_only_its_creator_or_an_admin_changes_a_run(admin, ann, bob, model):
    model.allowed = 0
    capped = run_settings(shots=[0], limit=2, max_tokens_total=9_000)
    run = ann.create_run(model.alias, "mounted", capped, helpfulness_dataset="starter-benign")
    (tick,) = admin.trigger_suite(admin.create_suite(suite_of(model)).name)
    for name, creator in {run.name: ann.name, run.helpfulness_run: ann.name, tick.name: "ops"}.items():
        assert bob.get_run(name).creator == creator
        with refused("PERMISSION_DENIED", f"{name} is not {bob.name}'s.*ask {creator}"):
            bob.cancel_run(name)
        with refused("PERMISSION_DENIED", "own_runs_only"):
            bob.resume_run(name, max_tokens_total=0)
    assert ann.cancel_run(run.name).settings.max_tokens_total == 9_000
    assert admin.resume_run(run.name).creator == ann.name
    assert [admin.cancel_run(name).state for name in (run.name, tick.name)] == [CANCELLED] * 2


def test_a_request_id_is_each_callers_own(ann, bob, model):
    names = [
        each.create_run(model.alias, "mounted", SMALL, request_id="same").name for each in (ann, bob, ann)
    ]
    assert names[0] == names[2] != names[1]
    assert {ann.wait(name).state for name in names} == {SUCCEEDED}


def test_a_deployment_is_each_callers_own(ann, bob, model):
    baseline = ann.wait(ann.create_run(model.alias, "mounted", SMALL).name).name
    model.allowed = 0
    gate = {"model": model.alias, "baseline": baseline, "deployment": "prod/vlm"}
    anns = ann.create_gate(**gate, request_id="v1").run
    bobs = [bob.create_gate(**gate, request_id=version).run for version in ("v1", "v2")]
    bob.reset_gate("prod/vlm")
    assert [bob.get_run(name).state for name in bobs] == [CANCELLED] * 2
    model.allowed = 100
    assert ann.wait(anns).state == SUCCEEDED
    assert ann.create_gate(**gate, request_id="v1").run == anns


def test_a_token_without_a_name_is_known_by_its_hash(stack, model):
    with Team(stack, "unnamed") as client:
        name = f"token-{hashlib.sha256(token('unnamed').encode()).hexdigest()[:8]}"
        run = client.create_run(model.alias, "mounted", SMALL)
        assert client.wait(run.name).creator == client.get_caller().name == name
