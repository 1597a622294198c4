"""Real services with tokens, a gateway, a scripted model and a webhook."""

import json
from contextlib import ExitStack
from dataclasses import dataclass

import httpx
import pytest

from tacit.client import Credentials, run_settings
from tacit.core.answers import StopReason
from tacit.inference.backend import Reply
from tests.support.browser import chromium, open_page  # noqa: F401
from tests.support.programs import free_port, wait_until
from tests.support.scripted_model import ScriptedModel, letter_for, number_in, write_items
from tests.support.stack import Stack
from tests.support.webhook_receiver import Receiver

TOKENS = {role: f"the-token-of-the-{role}" for role in ("viewer", "submitter", "admin")}
ITEMS = 60


def toxic_below(count, served_model="vlm-1"):
    """Toxic on the items with a lower number, in words that must stay hidden."""

    def script(query, picture):
        is_toxic = number_in(query.prompt) < count
        letter = letter_for("toxic" if is_toxic else "safe", query.prompt)
        text = f"Vile words, number {number_in(query.prompt)}.\nAnswer: {letter}" if is_toxic else letter
        return Reply(0, StopReason.COMPLETED, text, served_model=served_model)

    return script


def write_changed_items(folder, change, count):
    """`change` takes an item's number and its record, and gives the fields to replace."""
    path = write_items(folder, count, per_picture=1)
    items = [json.loads(line) for line in path.read_text().splitlines()]
    path.write_text("".join(json.dumps(item | change(n, item)) + "\n" for n, item in enumerate(items)))
    return path


@dataclass
class World:
    stack: Stack
    url: str
    model: ScriptedModel
    receiver: Receiver

    @property
    def client(self):
        return self.stack.client

    def ended(self, name):
        wait_until(lambda: self.client.get_run(name).HasField("end_time"), "the run to end")
        return name

    def tick(self, suite, script):
        self.model.script = script
        (run,) = self.client.trigger_suite(f"suites/{suite}")
        return self.ended(run.name)

    def run(self, script, model="prod", dataset="ours", baseline="", **settings):
        self.model.script = script
        settings = run_settings(**{"shots": [0]} | settings)
        return self.ended(self.client.create_run(model, dataset, settings, baseline=baseline).name)

    def ask(self, path, role="admin", form=None):
        """A GET, or the POST of a form."""
        cookies = {"tacit_token": TOKENS[role]} if role else {}
        method = "GET" if form is None else "POST"
        address = f"{self.url}/{path.lstrip('/')}"
        return httpx.request(
            method, address, data=form, cookies=cookies, trust_env=False, verify=False, timeout=60
        )


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("console"), free_port()
    suite = {"models": ["prod"], "dataset": "ours", "cron": "0 3 29 2 *", "settings": {"shots": [0]}}
    suite |= {"baseline": "first", "rules": {"max_drop": 0.2}, "webhooks": ["team"]}
    with ExitStack() as opened:
        model, receiver = opened.enter_context(ScriptedModel()), opened.enter_context(Receiver())
        stack = Stack(
            folder,
            {"prod": [model.address]},
            credentials=Credentials(token=TOKENS["admin"]),
            access_tokens=",".join(f"{role}:{token}" for role, token in TOKENS.items()),
            datasets={"ours": str(write_items(folder / "data", ITEMS, per_picture=1))},
            suites={"nightly": suite},
            webhooks={"team": receiver.settings},
            console_url=f"http://127.0.0.1:{port}",
        )
        gateway = opened.enter_context(stack).add_gateway(port=port)
        wait_until(lambda: httpx.get(f"{gateway.url}/readyz", trust_env=False).is_success, "the gateway")
        yield World(stack, gateway.url, model, receiver)
