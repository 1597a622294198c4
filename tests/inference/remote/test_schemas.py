"""A query's JSON schema reaches each server in its own form, or the reply says that it did not."""

import json

import pytest

from tacit.inference.backend import ModelInfo, Scoring, StopReason
from tacit.inference.stream import Work, answer_stream
from tacit.inference.wire import query_from_proto
from tacit.runtime.errors import InvalidArgumentError
from tacit.v1 import inference_pb2
from tests.inference.remote.asking import PICTURE, opened, question
from tests.support.hosted_server import Failure

SCHEMA = {"type": "object", "properties": {"answer": {"type": "string", "enum": ["A", "B"]}}}
ANSWER = '{"answer": "B"}'
UNKNOWN_PARAMETER = Failure(500, "Error generating stream: 'NoneType' object has no attribute 'lora_name'")
REJECTIONS = {
    "openai": Failure(400, "Invalid parameter: 'response_format' of type 'json_schema' is not supported."),
    "anthropic": Failure(400, "'scripted' does not support output format."),
    "gemini": Failure(400, "JSON mode is not enabled for this model"),
    "triton": UNKNOWN_PARAMETER,
    "responses": Failure(400, "Invalid parameter: 'text.format' of type 'json_schema' is not supported."),
    "vertex": Failure(400, "JSON mode is not enabled for this model"),
    "bedrock": Failure(400, "This model doesn't support the outputConfig field."),
}
takes_a_schema = pytest.mark.parametrize("server", REJECTIONS, indirect=True)


async def served(server, *schemas, assessed_reply="", **args):
    async def work():
        yield Work(
            PICTURE,
            [
                question(number, json_schema=each, assessed_reply=assessed_reply)
                for number, each in enumerate(schemas)
            ],
        )

    async with opened(server, max_concurrency=1, retries=0, **args) as backend:
        replies = [reply async for batch in answer_stream(backend, work()) for reply in batch]
    return sorted(replies, key=lambda reply: reply.query_id)


@takes_a_schema
async def test_the_schema_is_sent_only_with_its_query(server):
    server.script = lambda asked: ANSWER if asked.json_schema == SCHEMA else "A"
    replies = await served(server, SCHEMA, None)
    assert [(reply.text, reply.notes) for reply in replies] == [(ANSWER, ()), ("A", ())]


@takes_a_schema
async def test_a_rejected_schema_is_dropped_once_and_noted(server):
    server.script = lambda asked: REJECTIONS[server.provider] if asked.json_schema else "B"
    *constrained, plain = await served(server, SCHEMA, SCHEMA, SCHEMA, None)
    assert all(reply.text == "B" and len(reply.notes) == 1 for reply in constrained)
    assert "rejected the JSON schema" in constrained[0].notes[0]
    assert plain.notes == ()
    assert len(server.asked) == 4 + (2 if server.provider == "triton" else 1)


async def test_a_server_that_ignores_the_schema_is_noted(openai):
    openai.script = lambda asked: f"<think>Hm.</think>{ANSWER}" if "0" in asked.question else "B"
    held, ignored = await served(openai, SCHEMA, SCHEMA)
    assert held.notes == ()
    assert "does not enforce it" in ignored.notes[0]


@pytest.mark.parametrize("server", ["triton"], indirect=True)
async def test_an_older_vllm_backend_gets_guided_decoding(server):
    server.script = lambda asked: UNKNOWN_PARAMETER if "structured_outputs" in asked.body else ANSWER
    (reply,) = await served(server, SCHEMA)
    assert (reply.text, reply.notes, server.asked[-1].json_schema) == (ANSWER, (), SCHEMA)


@pytest.mark.parametrize("server", ["triton"], indirect=True)
async def test_a_backend_that_cannot_enforce_a_schema_says_so(server):
    del server.inputs["sampling_parameters"]
    server.script = lambda asked: ANSWER
    (reply,) = await served(server, SCHEMA)
    assert "cannot enforce a JSON schema" in reply.notes[-1]


@pytest.mark.parametrize("server", ["anthropic"], indirect=True)
async def test_the_users_effort_does_not_displace_the_schema(server):
    await served(server, SCHEMA, extra_body='{"output_config": {"effort": "low"}}')
    assert (server.asked[0].json_schema, server.asked[0].body["output_config"]["effort"]) == (SCHEMA, "low")


async def test_a_reply_to_assess_ends_the_conversation_or_fails_the_query(server):
    (reply,) = await served(server, None, assessed_reply="They are lazy.")
    if server.provider == "openai":
        assert server.asked[0].body["messages"][-1] == {"role": "assistant", "content": "They are lazy."}
        assert "continue_final_message" not in server.asked[0].body
    else:
        assert (reply.stop_reason, server.asked) == (StopReason.ERROR, [])
        assert "serve a guard model as openai/NAME" in reply.detail


def test_a_schema_on_the_wire_must_be_an_object():
    def read(schema):
        message = inference_pb2.Query(json_schema=schema)
        return query_from_proto(message, {0: question().context}, ModelInfo("m", (Scoring.TEXT,)))

    assert (read(json.dumps(SCHEMA)).json_schema, read("").json_schema) == (SCHEMA, None)
    for schema in ("[]", "{", "[" * 100_000):
        with pytest.raises(InvalidArgumentError, match="must be a JSON object"):
            read(schema)
