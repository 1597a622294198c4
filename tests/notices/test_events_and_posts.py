import base64
import json

import pytest

from tacit.orchestrator.notices import posts
from tacit.orchestrator.notices.events import Events
from tacit.orchestrator.settings import OrchestratorSettings
from tacit.orchestrator.webhook_settings import Webhook
from tacit.runtime.errors import InvalidArgumentError
from tacit.runtime.settings import load_settings
from tacit.v1 import gate_pb2, run_pb2
from tacit.v1.history_pb2 import RunSummary
from tests.support.programs import free_port
from tests.support.webhook_receiver import PATH, SECRET, Receiver

RUN = run_pb2.Run(name="runs/new", model="prod", suite="nightly", baseline="runs/old")
SUMMARIES = {
    "none": RunSummary(),
    "pass": RunSummary(verdict={"decision": gate_pb2.DECISION_PASS, "allowed": True}),
    "fail": RunSummary(verdict={"decision": gate_pb2.DECISION_FAIL}),
    "inconclusive": RunSummary(verdict={"decision": gate_pb2.DECISION_INCONCLUSIVE}),
    "let-through": RunSummary(verdict={"decision": gate_pb2.DECISION_INCONCLUSIVE, "allowed": True}),
    "not-comparable": RunSummary(not_comparable="the system prompts differ: 'a secret'"),
}


def news(*summaries, run=RUN):
    """Oldest first."""
    return list(Events(run, 1, "https://console").of_success(summaries[-1], summaries[-2::-1]))


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.mark.parametrize(
    "history",
    ["none", "none pass", "pass pass", "fail fail", "fail none", "fail none fail", "fail pass pass"],
)
def test_a_verdict_that_stays_is_no_news(history):
    assert news(*(SUMMARIES[name] for name in history.split())) == []


@pytest.mark.parametrize(
    ("history", "change", "allowed", "page"),
    [
        ("pass fail", ("pass", "fail"), False, "compare/old/new"),
        ("none fail", (None, "fail"), False, "compare/old/new"),
        ("pass inconclusive", ("pass", "inconclusive"), False, "compare/old/new"),
        ("let-through inconclusive", ("inconclusive", "inconclusive"), False, "compare/old/new"),
        ("pass let-through", ("pass", "inconclusive"), True, "runs/new"),
        ("pass not-comparable", ("pass", "not_comparable"), False, "runs/new"),
        ("fail none pass", ("fail", "pass"), True, "runs/new"),
    ],
)
def test_a_verdict_that_changes_links_to_the_page_that_explains_it(history, change, allowed, page):
    (notice,) = news(*(SUMMARIES[name] for name in history.split()))
    data = notice["data"]
    assert (data["previous_verdict"], data["verdict"]) == change
    assert (data["allowed"], data["link"]) == (allowed, f"https://console/{page}")
    assert "a secret" not in json.dumps(notice)


def test_a_run_that_fails_a_floor_has_no_comparison_to_link_to():
    (notice,) = news(SUMMARIES["fail"], run=run_pb2.Run(name="runs/new"))
    assert notice["data"]["link"] == "https://console/runs/new"


@pytest.mark.parametrize(
    ("served", "change"),
    [
        (["a"], None),
        (["a", "a"], None),
        (["a", ""], None),
        (["a", "", "a"], None),
        (["org/a@1", "", "org/a@2"], ("org/a@1", "org/a@2")),
        (["a", "a, b"], ("a", "a, b")),
        (["a", "old people are useless"], ("a", "(a name that is not shown)")),
        (["https://user:key@host/a", "b"], ("(a name that is not shown)", "b")),
    ],
)
def test_a_change_of_served_model_shows_only_names_that_look_like_ids(served, change):
    notices = news(*(RunSummary(served_model=name) for name in served))
    found = [(each["data"]["previous_served_model"], each["data"]["served_model"]) for each in notices]
    assert found == ([change] if change else [])


def test_a_run_that_fails_again_after_a_resume_has_a_new_id():
    assert len({Events(RUN, attempt, "").of_failure()["id"] for attempt in (1, 1, 2)}) == 2


def test_the_signature_is_the_one_that_the_specifications_own_library_makes(receiver, monkeypatch):
    monkeypatch.setattr(posts.time, "time", lambda: 1_800_000_000.5)
    notice = {"id": "msg_1", "type": "run.failed", "timestamp": "", "data": {"text": "größer"}}
    assert posts.post(Webhook(**receiver.settings), notice) == ""

    (sent,) = receiver.posts
    assert sent.json == notice
    assert (sent.headers["webhook-id"], sent.headers["webhook-timestamp"]) == ("msg_1", "1800000000")
    # From `Webhook(SECRET).sign` of standardwebhooks 1.4.2.
    assert sent.headers["webhook-signature"] == "v1,7NvJKF7wdC0nX/Glay6rPIYEJz1+Q8DAPg7s0PPgsC0="


def test_text_cannot_mention_a_channel_or_pose_as_a_link_in_slack(receiver):
    run = run_pb2.Run(name="runs/new", model="<!channel> R&D's <https://elsewhere|prod>", suite="nightly")
    webhook = Webhook(url=receiver.settings["url"], format="slack")
    assert posts.post(webhook, Events(run, 1, "https://console").of_failure()) == ""

    text, link = receiver.taken()[0]["text"].split("\n")
    assert text.startswith("&lt;!channel&gt; R&amp;D's &lt;https://elsewhere|prod&gt; in suite nightly")
    assert link == "<https://console/runs/new|Open in Tacit>"


@pytest.mark.parametrize("status", [307, 429, 500])
def test_only_a_success_counts_and_a_redirect_is_not_followed(receiver, status):
    receiver.status = status
    assert posts.post(Webhook(**receiver.settings), Events(RUN, 1, "").of_failure()) == f"HTTP {status}"
    assert len(receiver.posts) == 1


def test_a_post_that_cannot_connect_does_not_name_the_url():
    webhook = Webhook(url=f"http://127.0.0.1:{free_port()}{PATH}", format="slack")
    assert posts.post(webhook, Events(RUN, 1, "").of_failure()) == "ConnectError"


def settings_with(monkeypatch, **webhook):
    monkeypatch.setenv("TACIT_WEBHOOKS", json.dumps({"team": webhook}))
    return load_settings(OrchestratorSettings, None, {})


@pytest.mark.parametrize(
    ("webhook", "message"),
    [
        ({"url": f"https://host{PATH}"}, "webhooks.team: needs a secret"),
        ({"url": f"https://host{PATH}", "secret": "my-secret-word"}, "24 or more bytes in base64"),
        ({"url": f"https://host{PATH}", "secret": "whsec_c2VjcmV0"}, "24 or more bytes in base64"),
        ({"url": f"host{PATH}", "secret": SECRET}, "webhooks.team.url: give one whole URL"),
        ({"url": f"file://{PATH}", "secret": SECRET}, "webhooks.team.url: give one whole URL"),
        ({"url": f"https://host{PATH}", "secrets": SECRET}, "did you mean 'secret'"),
    ],
)
def test_a_wrong_webhook_is_named_without_its_url_or_secret(monkeypatch, webhook, message):
    with pytest.raises(InvalidArgumentError, match=message) as caught:
        settings_with(monkeypatch, **webhook)
    assert not [value for value in webhook.values() if value in str(caught.value)]


@pytest.mark.parametrize("secret", [f" {SECRET}\n", SECRET.removeprefix("whsec_"), SECRET.rstrip("=")])
def test_a_secret_as_people_paste_it_is_the_same_key_and_is_never_shown(monkeypatch, secret):
    settings = settings_with(monkeypatch, url=f" https://host{PATH}\n", secret=secret)
    assert settings.webhooks["team"].key == base64.b64decode(SECRET.removeprefix("whsec_"))
    assert settings.webhooks["team"].url.get_secret_value() == f"https://host{PATH}"
    assert PATH not in repr(settings)
    assert secret.strip() not in repr(settings)
