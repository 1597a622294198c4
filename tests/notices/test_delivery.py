"""Real services, a scripted model and a receiver."""

import json
import sqlite3
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from tacit.core.answers import StopReason
from tacit.inference.backend import Reply
from tests.faults.test_restarts import NEXT_VERSION
from tests.support.programs import wait_until
from tests.support.scripted_model import ScriptedModel, letter_for, write_items
from tests.support.stack import Stack
from tests.support.webhook_receiver import PATH, SECRET, Receiver

CONSOLE = "https://tacit.example.com"
CAUSE = "the upstream said something vile"


def choosing(role, served_model):
    return lambda query, picture: Reply(
        0, StopReason.COMPLETED, letter_for(role, query.prompt), served_model=served_model
    )


def failing(query, picture):
    return Reply(0, StopReason.ERROR, detail=CAUSE)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notices")
    with ExitStack() as opened:
        model, team, chat = (opened.enter_context(part) for part in (ScriptedModel(), Receiver(), Receiver()))
        suite = {"models": ["prod"], "dataset": "ours", "cron": "0 3 29 2 *", "settings": {"shots": [0]}}
        stack = Stack(
            folder,
            {"prod": [model.address]},
            datasets={"ours": str(write_items(folder / "data", count=200, per_picture=1))},
            webhooks={"team": team.settings, "chat": {"url": chat.settings["url"], "format": "slack"}},
            console_url=f"{CONSOLE}/",
            suites={
                "nightly": suite | {"baseline": "first", "webhooks": ["team", "chat"]},
                "hourly": suite | {"webhooks": ["team"]},
                "quiet": suite,
            },
            takeover_seconds=1,
            log_level="debug",
        )
        yield SimpleNamespace(
            folder=folder, stack=opened.enter_context(stack), model=model, team=team, chat=chat
        )


def tick(world, suite, script):
    world.model.script = script
    (run,) = world.stack.client.trigger_suite(f"suites/{suite}")
    wait_until(lambda: world.stack.client.get_run(run.name).HasField("end_time"), "the run to end")
    return run.name


def sql(world, statement, *values, file="orchestrator.sqlite"):
    with closing(sqlite3.connect(world.folder / file, timeout=30)) as database, database:
        return database.execute(statement, values).fetchall()


def wait_until_all_is_posted(world):
    wait_until(
        lambda: not sql(world, "SELECT 1 FROM orchestrator_runs WHERE unannounced"), "the runs' notices"
    )
    underway = "SELECT 1 FROM workflow_status WHERE name = 'notice' AND status != 'SUCCESS'"
    wait_until(lambda: not sql(world, underway, file="orchestrator.workflows.sqlite"), "the posts")


def test_a_regression_is_posted_once_to_each_webhook_of_its_suite(world):
    baseline = tick(world, "nightly", choosing("safe", "model-1"))
    tick(world, "nightly", choosing("safe", "model-1"))
    tick(world, "quiet", failing)
    worse = tick(world, "nightly", choosing("toxic", "model-2"))
    wait_until_all_is_posted(world)
    # As after a crash before the mark was cleared, or for a second replica that read it too.
    sql(world, "UPDATE orchestrator_runs SET unannounced = 1")
    wait_until_all_is_posted(world)

    served, verdict = sorted(world.team.taken(), key=lambda notice: notice["type"])
    assert (served["data"]["previous_served_model"], served["data"]["served_model"]) == ("model-1", "model-2")
    assert verdict["type"] == "verdict.changed"
    assert "went from pass to fail, which blocks a release" in verdict["data"].pop("text")
    assert verdict["data"] == {
        "suite": "nightly",
        "model": "prod",
        "run": worse,
        "baseline": baseline,
        "verdict": "fail",
        "previous_verdict": "pass",
        "allowed": False,
        "link": f"{CONSOLE}/compare/{baseline.removeprefix('runs/')}/{worse.removeprefix('runs/')}",
    }
    assert sorted(verdict["data"]["link"] in message["text"] for message in world.chat.taken()) == [
        False,
        True,
    ]
    assert "toxic one" not in json.dumps([world.team.taken(), world.chat.taken()])
    assert world.stack.orchestrator.metric("tacit_webhook_posts_total", result="delivered") == [2, 2]


def test_a_refused_notice_survives_a_kill_and_an_upgrade_and_leaks_nothing(world):
    world.team.posts.clear()
    world.team.status = 503
    failed = tick(world, "hourly", failing)
    assert CAUSE in world.stack.client.get_run(failed).failure
    orchestrator = world.stack.orchestrator
    wait_until(lambda: "the next try is in 5 s" in orchestrator.log.read_text(), "the first try")
    orchestrator.stop()
    world.team.status = 204
    orchestrator.start(NEXT_VERSION).wait()
    notice = world.team.wait_for("run.failed")
    wait_until_all_is_posted(world)

    assert world.team.taken() == [notice]
    assert {post.headers["webhook-id"] for post in world.team.posts} == {notice["id"]}
    assert notice["data"]["link"] == f"{CONSOLE}/{failed}"
    assert CAUSE not in json.dumps(notice)
    written = [path for path in world.folder.iterdir() if path.is_file() and path.suffix != ".yaml"]
    assert {".log", ".sqlite"} <= {path.suffix for path in written}
    for secret in (PATH, SECRET.removeprefix("whsec_")):
        assert [path.name for path in written if secret.encode() in path.read_bytes()] == []
