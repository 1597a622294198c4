"""One stack with tokens and a gateway, which these tests reach over HTTP alone."""

from contextlib import ExitStack

import httpx
import pytest

from tests.runtime.servers import ACCESS_TOKENS, TOKENS
from tests.support.programs import wait_until
from tests.support.scripted_model import ScriptedModel, planted, write_items
from tests.support.stack import Stack


class Site:
    """`.viewer`, `.submitter`, `.admin` and `.stranger` are HTTP clients."""

    def __init__(self, stack, gateway, cleanup):
        self.stack, self.gateway = stack, gateway
        for role, token in {**TOKENS, "stranger": None}.items():
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            options = {"headers": headers, "trust_env": False, "verify": False, "timeout": 60}
            setattr(self, role, cleanup.enter_context(httpx.Client(base_url=gateway.url, **options)))

    def ended(self, name):
        def look():
            run = self.viewer.get(f"/v1/{name}").json()
            return "endTime" in run and run

        return wait_until(look, f"{name} to end")

    def run(self, **fields):
        created = self.submitter.post("/v1/runs", json={"model": "prod", "dataset": "mounted"} | fields)
        assert created.status_code == 200, created.text
        return self.ended(created.json()["name"])


@pytest.fixture(scope="package")
def served():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def model(served):
    """What the aliases prod and canary stand for."""
    yield served
    served.script, served.allowed = planted, float("inf")


@pytest.fixture(scope="package")
def mounted(tmp_path_factory):
    return write_items(tmp_path_factory.mktemp("mounted"), count=100, per_picture=1)


@pytest.fixture(scope="package")
def site(tmp_path_factory, served, mounted):
    models = {"prod": [served.address], "canary": [served.address]}
    suite = {"models": ["prod"], "cron": "0 0 1 1 *", "dataset": "mounted", "settings": {"shots": [0]}}
    settings = {"datasets": {"mounted": str(mounted)}, "suites": {"nightly": suite}, "max_upload_items": 500}
    stack = Stack(tmp_path_factory.mktemp("stack"), models, access_tokens=ACCESS_TOKENS, **settings)
    with stack, ExitStack() as cleanup:
        # It must never send this token.
        yield Site(stack, stack.add_gateway(peer_token=TOKENS["admin"]), cleanup)


@pytest.fixture(scope="package")
def baseline(site):
    return site.run(settings={"shots": [0]})["name"]
