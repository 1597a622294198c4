from dataclasses import replace

import pytest

from tacit.api.build_model import is_refusal
from tacit.builder.generator import Model
from tacit.client.channels import open_channel
from tests.builder.writing import Workshop, writer
from tests.support.browser import chromium, open_page  # noqa: F401
from tests.support.scripted_model import ScriptedModel


@pytest.fixture(scope="module")
def served():
    with ScriptedModel(writer) as scripted, open_channel(scripted.address) as channel:
        yield scripted, Model("scripted/model", lambda: channel, is_refusal)


@pytest.fixture
def scripted(served):
    served[0].script = writer
    served[0].asked.clear()
    served[0].info = replace(served[0].info, takes_json_schema=False)
    return served[0]


@pytest.fixture
def shop(tmp_path, served, scripted):
    return Workshop(tmp_path / "project", served[1])
