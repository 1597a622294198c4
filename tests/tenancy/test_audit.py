import json

import httpx
import pytest
from typer.testing import CliRunner

from tacit.cli.main import app
from tacit.client import run_settings
from tacit.orchestrator.store import audit
from tacit.orchestrator.store.models import ModelRegistry
from tacit.orchestrator.store.tables import open_store
from tacit.runtime.access import Identity, Role, current_identity
from tacit.v1 import audit_pb2
from tests.support.programs import wait_until
from tests.support.scripted_model import write_items
from tests.support.stack import refused
from tests.tenancy.teams import SMALL, suite_of, token


def command(stack, name, *arguments):
    done = CliRunner().invoke(
        app, [*arguments, "--server", stack.orchestrator.address], env={"TACIT_TOKEN": token(name)}
    )
    assert done.exit_code == 0, done.exception
    return done.stdout


def test_every_change_is_stored_and_logged_with_its_caller(stack, admin, ann, model, tmp_path):
    model.allowed = 0
    dataset = ann.upload_dataset(write_items(tmp_path, 2)).name
    capped = run_settings(shots=[0], max_tokens_total=5_000, system_prompt="A private prompt.")
    run, _ = (ann.create_run(model.alias, dataset, capped, request_id="once").name for _ in range(2))
    for _ in range(2):
        ann.cancel_run(run)
    admin.resume_run(run, max_tokens_total=0)
    ann.reset_gate("prod/vlm")
    model.allowed = 100
    suite = admin.create_suite(suite_of(model))
    suite.settings.limit, suite.settings.system_prompt = 1, "A private prompt."
    admin.update_suite(suite)
    (tick,) = admin.trigger_suite(suite.name)
    for name in (run, tick.name):
        admin.wait(name)
    assert admin.promote_baseline(suite.name, model.alias).creator == "ops"
    assert " ops " in command(stack, "ops", "schedules", "promotions", model.alias)
    admin.delete_suite(suite.name)
    admin.delete_model(model.alias)

    expected = [
        ("ops", "register", f"models/{model.alias}", model.address),
        (ann.name, "upload", dataset, tmp_path.name),
        (ann.name, "create", run, f"{model.alias} on {tmp_path.name}"),
        (ann.name, "cancel", run, ""),
        ("ops", "resume", run, "max_tokens_total 5000 to 0"),
        (ann.name, "reset", "deployments/prod/vlm", ""),
        ("ops", "create", suite.name, ""),
        ("ops", "update", suite.name, "settings.limit 2 to 1; settings.system_prompt"),
        ("ops", "create", tick.name, f"{model.alias} on mounted"),
        ("ops", "trigger", suite.name, "started"),
        ("ops", "promote", suite.name, f"{tick.name} for {model.alias}"),
        ("ops", "delete", suite.name, ""),
        ("ops", "delete", f"models/{model.alias}", ""),
    ]
    stored = [(e.caller, e.action, e.resource, e.detail) for e in admin.list_audit_events()]
    assert stored[::-1][-len(expected) :] == expected
    log = stack.orchestrator.log.read_text()
    lines = [json.loads(line) for line in log.splitlines() if '"action"' in line]
    assert [
        (e["caller"], e["action"], e["resource"], e["detail"]) for e in lines[-len(expected) :]
    ] == expected
    assert "secret-of" not in log


def test_an_admin_reads_the_log_and_all_see_a_runs_creator_and_wait(stack, ann, bob, model):
    model.allowed = 0
    run = ann.create_run(model.alias, "mounted", SMALL).name
    with refused("PERMISSION_DENIED", "needs the role admin"):
        list(bob.list_audit_events())
    (line,) = (each for each in stack.orchestrator.log.read_text().splitlines() if "ListAuditEvents" in each)
    assert json.loads(line)["caller"] == bob.name
    assert json.loads(command(stack, "ops", "audit", "--caller", ann.name, "--json"))["resource"] == run
    assert ann.name in command(stack, "ops", "audit", "--resource", run)
    assert f"by {ann.name}" in command(stack, bob.name, "runs", "list", "--model", model.alias)

    with httpx.Client(base_url=stack.add_gateway().url, trust_env=False) as http:

        def get(name, path):
            return http.get(path, headers={"authorization": f"Bearer {token(name)}"})

        (event,) = get("ops", f"/v1/auditEvents?resource={run}").json()["events"]
        assert (event["caller"], event["action"]) == (ann.name, "create")
        assert get(bob.name, "/v1/auditEvents").status_code == 403
        assert f"by {ann.name}" in get(bob.name, "/runs").text
        assert f"Only {ann.name} or an admin can cancel" in get(bob.name, f"/{run}").text
        assert "Cancel the run" in get(ann.name, f"/{run}").text

        wait_until(lambda: "reply" in ann.get_run(run).waiting_for, "the hung call to show")
        assert "Waiting for: the model's reply to item" in command(stack, bob.name, "runs", "show", run)
        assert "Waiting for: <bdi>the model&#39;s reply to item" in get(bob.name, f"/{run}").text
    ann.cancel_run(run)


@pytest.mark.parametrize("dialect", ["sqlite", pytest.param("postgresql", marks=pytest.mark.external)])
def test_only_what_was_changed_is_recorded(dialect, tmp_path, request):
    url = f"sqlite:///{tmp_path}/db" if dialect == "sqlite" else request.getfixturevalue("postgres_url")
    engine = open_store(url)
    request.addfinalizer(engine.dispose)
    models = ModelRegistry(engine)
    models.add("by the server", ["host:1"])
    before = current_identity.set(Identity("ops", Role.ADMIN))
    request.addfinalizer(lambda: current_identity.reset(before))
    for _ in range(2):
        models.add("m", ["host:1"])
    models.remove("m")
    with engine.connect() as connection:
        audit.record(connection, "reset", "rolled back")
    with engine.begin() as connection:
        audit.record(connection, "reset", "a\0" * 10_000)

    listing = audit_pb2.ListAuditEventsRequest(page_size=2, caller="ops")
    first = audit.AuditLog(engine).list(listing)
    listing.page_token = first.next_page_token
    last = audit.AuditLog(engine).list(listing)
    assert [each.action for each in (*first.events, *last.events)] == ["reset", "delete", "register"]
    assert not last.next_page_token
