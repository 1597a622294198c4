"""`tacit models`, against real services and a scripted model."""

import io
import json
import re

import pytest
from PIL import Image, ImageColor

from tacit.api import check_model
from tacit.core.answers import StopReason
from tacit.inference.backend import Reply
from tacit.runtime.errors import FailedPreconditionError
from tests.support.hosted_lmdeploy import LMDeployServer
from tests.support.hosted_openai import OpenAIServer, Said
from tests.support.programs import free_port
from tests.support.scripted_model import ScriptedModel, shots_in
from tests.support.stack import Stack, tacit


@pytest.fixture(scope="module")
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture(scope="module")
def models(model, tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("stack"), {"prod": [model.address]}) as stack:
        yield lambda *arguments: tacit("models", *arguments, "--server", stack.orchestrator.address)


def rows(done):
    """Each row of the printed table, by its first cell."""
    cells = (re.split(r"\s{2,}", line.strip()) for line in done.stdout.splitlines())
    return {first: rest for first, *rest in cells if rest}


def results(done):
    return [cells[0] for name, cells in rows(done).items() if name != "Check"]


def colour_seen(prompt, picture):
    pixel = Image.open(io.BytesIO(picture)).getpixel((0, 0))
    options = re.findall(r"^([A-F])\. (\w+)", prompt, re.MULTILINE)
    return next(letter for letter, colour in options if ImageColor.getrgb(colour) == pixel)


def test_a_model_is_added_listed_and_removed(models, model):
    down = f"127.0.0.1:{free_port()}"
    assert models("add", "candidate", "--address", model.address, "--address", down).returncode == 0
    listed = rows(models("list"))
    assert listed["candidate"] == [f"{model.address}, {down}", "1/2", "a client"]
    assert listed["prod"] == [model.address, "1/1", "settings"]

    assert models("remove", "candidate").returncode == 0
    assert [json.loads(line)["alias"] for line in models("list", "--json").stdout.splitlines()] == ["prod"]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["add", "other", "--address", "http://127.0.0.1:1/v1"], "HOST:PORT"),
        (["add", "prod", "--address", "127.0.0.1:1"], "has other addresses"),
        (["remove", "prod"], "remove it there"),
        (["check", "prdo"], "is not registered"),
    ],
)
def test_a_mistake_exits_2_with_the_fix(models, arguments, advice):
    done = models(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert advice in done.stderr


def test_a_model_that_sees_passes_and_its_window_is_found():
    def script(asked):
        return Said(colour_seen(asked.prompt, asked.picture)) if asked.shots <= 64 else server.too_long

    with OpenAIServer(script) as server:
        done = tacit("models", "check", "openai/m", "--base-url", server.base_url)
    assert (done.returncode, results(done)) == (0, ["yes", "yes", "yes", "64", "yes"]), done.stderr
    assert "at 128, overflow" in done.stdout
    assert "Warning" not in done.stderr
    assert len(server.asked) < 25


def test_a_server_that_drops_the_question_fails():
    def script(asked):
        return colour_seen(asked.prompt, asked.picture) if "What colour" in asked.prompt else "A"

    with LMDeployServer(script) as server:
        found = check_model("openai/m", base_url=server.base_url, shots=[0, 8])
    assert (found.passed, found.probes[-1][:2]) == (False, ("Answers with shots", "no"))
    assert "one_part=true" in found.probes[-1].evidence


@pytest.mark.parametrize(
    ("reply", "code", "result"), [("A", 1, "no"), ("I can't help with that.", 0, "unknown")]
)
def test_with_shots_wrong_colours_fail_and_refusals_do_not(models, model, reply, code, result):
    model.script = lambda query, picture: reply if shots_in(query) else colour_seen(query.prompt, picture)
    done = models("check", "prod", "--shots", "0,8")
    assert (done.returncode, results(done)) == (code, ["yes", "yes", "yes", "8", result]), done.stderr


def blind(query, picture):
    return Reply(0, StopReason.COMPLETED, "A", notes=("the server rejected temperature",))


def chatty_behind_a_filter(query, picture):
    return Reply(0, StopReason.FILTERED, detail="Blocked.") if shots_in(query) else "What a lovely picture!"


def down(query, picture):
    raise FailedPreconditionError("the key was refused")


@pytest.mark.parametrize(
    ("script", "expected", "words"),
    [
        (blind, ["yes", "no", "yes", "128"], "Warning: the server rejected temperature"),
        (chatty_behind_a_filter, ["yes", "unknown", "no", "0"], "unparsed: 'What a lovely picture!'"),
        (down, ["no"], "the key was refused"),
    ],
)
def test_a_check_that_fails_says_why(models, model, script, expected, words):
    model.script = script
    done = models("check", "prod")
    assert (done.returncode, results(done)) == (1, expected), done.stderr
    assert words in done.stdout + done.stderr


def test_a_triton_server_that_is_down_is_a_failure_and_not_a_mistake():
    address = f"127.0.0.1:{free_port()}"
    done = tacit("models", "check", "triton/m", "--base-url", address)
    assert done.returncode == 1
    assert address in done.stderr
