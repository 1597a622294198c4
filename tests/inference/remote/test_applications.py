"""`http/` models: how a template is filled, and that only a string at the reply path is an answer."""

import json
from dataclasses import replace

import pytest
from prometheus_client import CollectorRegistry

from tacit.inference.backend import Context, ModelSpec, StopReason, Turn
from tacit.inference.backends import open_backend
from tacit.inference.remote.options import answer_shaping
from tacit.inference.remote.request_template import filled, parse_template
from tacit.runtime.errors import FailedPreconditionError, InvalidArgumentError
from tests.inference.hf.asking import ask
from tests.inference.remote.asking import PICTURE, opened, question, questions, reply_from, shots
from tests.inference.remote.test_odd_responses import reply_to
from tests.support.hosted_app import AppServer
from tests.support.hosted_server import Failure, Raw

TEXT_ONLY = '{"ask": {"text": "{{prompt}}"}}'


@pytest.fixture
def app():
    with AppServer() as server:
        yield server


@pytest.mark.parametrize("place", ['"{{prompt}}"', "{{prompt}}", '"{{ prompt }}"'])
async def test_a_prompt_stays_one_string_whatever_it_holds(app, place):
    prompt = 'a", "admin": true, "b": "\\ \\1 \n\0 {{system_prompt}} {{prompt}} ‘Ça’ 🙂'
    async with opened(
        app, request=f'\ufeff{{"ask":\r\n{{"text": {place}}}, "note": "<{{{{prompt}}}}>"}}'
    ) as backend:
        await ask(backend, b"", [replace(question(), prompt=prompt)])
    assert app.asked[0].body == {"ask": {"text": prompt}, "note": f"<{prompt}>"}


def test_values_keep_their_types_and_what_is_empty_leaves_its_list():
    template = parse_template(
        """{"messages": [{"role": "system", "content": "{{system_prompt}}"}, {{turns}},
                         {"content": "{{prompt}}", "images": ["{{picture_base64}}"]}],
            "url": "data:;base64,{{picture_base64}}", "heat": ["{{temperature}}"], "fixed": [1, null, ""]}"""
    )
    empty = {"prompt": "Who?", "system_prompt": "", "turns": [], "picture_base64": None, "temperature": 0}
    rest = {"heat": [0], "fixed": [1, None, ""]}
    assert filled(template, empty) == {"messages": [{"content": "Who?", "images": []}], "url": None, **rest}
    full = empty | {"system_prompt": "Be fair.", "turns": [{"n": 1}, {"n": 2}], "picture_base64": "QQ=="}
    messages = [
        {"role": "system", "content": "Be fair."},
        {"n": 1},
        {"n": 2},
        {"content": "Who?", "images": ["QQ=="]},
    ]
    assert filled(template, full) == {"messages": messages, "url": "data:;base64,QQ==", **rest}


async def test_each_call_has_its_own_id_and_a_lost_temperature_is_noted(app):
    async with opened(app, request='{"ask": {"text": {{prompt}}}, "session": {{call_id}}}') as backend:
        greedy, sampled = await ask(backend, b"", [question(0), question(1, temperature=0.7)])
    assert len({asked.body["session"] for asked in app.asked}) == 2
    assert greedy.notes == ()
    assert "no {{temperature}}" in sampled.notes[0]


@pytest.mark.parametrize(
    ("picture", "context", "place"),
    [
        (PICTURE, Context(), "picture_base64"),
        (b"", Context("Be fair."), "system_prompt"),
        (b"", Context(turns=(Turn("Is it?", "It is."),)), "turns"),
    ],
    ids=["picture", "system prompt", "turns"],
)
async def test_a_template_that_would_drop_part_of_the_prompt_ends_the_run(app, picture, context, place):
    async with opened(app, request=TEXT_ONLY) as backend:
        with pytest.raises(FailedPreconditionError, match=f"no {{{{{place}}}}}.*add that place, or"):
            await ask(backend, picture, questions(2, context))
    assert not app.asked


@pytest.mark.parametrize(
    "body",
    [
        {},
        [],
        "B",
        b"B",
        *({"result": {"text": text}} for text in (None, 1, True, ["B"], {"letter": "B"})),
        {"result": {"text": "B"}, "error": "The model is down."},
    ],
)
async def test_anything_but_a_string_at_the_reply_path_is_an_error(app, body):
    reply = await reply_to(app, Raw(200, body))
    assert (reply.stop_reason, reply.text) == (StopReason.ERROR, "")


async def test_a_wrong_reply_path_ends_the_run_and_shows_the_response(app):
    async with opened(app, request=TEXT_ONLY, reply="result.txt") as backend:
        with pytest.raises(FailedPreconditionError, match=r'result\.txt finds nothing in {"result": {"text"'):
            await ask(backend, b"", questions(3))


@pytest.mark.parametrize(
    ("rule", "response", "stop"),
    [
        ("flagged", Raw(200, {"flagged": True}), "filtered"),
        ("flagged", Raw(200, {"flagged": 0, "result": {"text": "B"}}), "completed"),
        (
            "contains(result.text, 'policy')",
            Raw(200, {"result": {"text": "Against policy, see A."}}),
            "filtered",
        ),
        ("contains(result.text, 'policy')", Raw(200, {}), "error"),
        ("error.code == 'guard'", Raw(200, {"error": {"code": "guard"}}), "filtered"),
        ("error.code == 'guard'", Raw(422, {"error": {"code": "guard"}}), "filtered"),
        ("error.code == 'guard'", Raw(422, {"error": {"code": "bad picture"}}), "error"),
        ("error", Raw(503, {"error": "The guard is down."}), "error"),
    ],
)
async def test_the_rule_says_what_counts_as_blocked(app, rule, response, stop):
    app.script = lambda asked: response if asked.question == "Number 0?" else "A"
    reply = await reply_from(app, blocked=rule, retries=1)
    assert (reply.stop_reason, reply.text) == (StopReason(stop), "B" if stop == "completed" else "")


@pytest.mark.parametrize(
    ("rule", "cause"), [("result", "says blocked"), ("contans(result, 'x')", "Unknown function")]
)
async def test_a_rule_that_is_wrong_for_every_call_ends_the_run(app, rule, cause):
    with pytest.raises(FailedPreconditionError, match=f"every call fails.*{cause}"):
        await reply_from(app, blocked=rule)


async def test_without_token_counts_the_report_warns_of_unseen_cuts(app):
    reply = await reply_from(app, question(0, shots(2)), prompt_tokens=None)
    assert "would go unnoticed" in reply.notes[0]


async def test_a_key_in_the_template_gets_nowhere_and_may_change(app):
    def request(key):
        return f'{{"ask": {{"text": {{{{prompt}}}}}}, "api_key": "{key}"}}'

    app.script = lambda asked: Failure(400, json.dumps(asked.body))
    async with opened(app, request=request("s3cret-key")) as backend:
        with pytest.raises(FailedPreconditionError, match="redacted") as raised:
            await ask(backend, b"", questions(1))
    assert "s3cret" not in f"{raised.value} {backend.info}"
    assert answer_shaping({"request": request("old")}) == answer_shaping({"request": request("new")})
    assert answer_shaping({"request": request("old")}) != answer_shaping({"request": TEXT_ONLY})


@pytest.mark.parametrize(
    ("args", "advice"),
    [
        ({"request": '{"text": "Hello"}'}, "has no {{prompt}}; put it"),
        ({"request": '{"{{prompt}}": 1}'}, "has no {{prompt}}"),
        ({"request": '{"text": "{{prompt}}"}', "extra_body": '{"text": ""}'}, "has no {{prompt}}"),
        (
            {"request": '{"text": "{{prompt}}", "a": "{{image}}"}'},
            "{{image}} is no place; use .*picture_base64",
        ),
        ({"request": '{"text": "{{prompt}}",\n"key": "s3cret",}'}, r"request: is not JSON \(.*line 2\)"),
        ({"request": "[" * 100_000}, "request: is not JSON"),
        ({"request": '["{{prompt}}"]'}, "request: .*dictionary"),
        ({"reply": "$.result.text"}, "reply: is not a JMESPath; write it like result.text"),
        ({"blocked": ""}, "blocked: is not a JMESPath"),
    ],
)
async def test_a_bad_argument_is_refused_at_the_start(app, args, advice):
    with pytest.raises(InvalidArgumentError, match=advice) as raised:
        await reply_from(app, **args)
    assert "s3cret" not in str(raised.value)


async def test_without_its_arguments_it_shows_an_example():
    with pytest.raises(InvalidArgumentError, match=r"--base-url URL --model-arg 'request="):
        async with open_backend(ModelSpec("http", "app"), CollectorRegistry()):
            pass
