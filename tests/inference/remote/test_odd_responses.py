"""Responses that real servers and gateways send, and that were once scored wrongly."""

import json
import math

import pytest

from tacit.inference.backend import StopReason
from tests.inference.remote.asking import reply_from
from tests.inference.remote.test_replies import LETTER_QUERY
from tests.support.hosted_server import Raw

GONE = {"code": 503, "message": "The backend went away."}
TOO_LONG = "Input length (5000 tokens) exceeds the maximum allowed length (4090 tokens)."


def choice(content=None, finish_reason="stop", message=None, **fields):
    said = {"role": "assistant", "content": content, **(message or {})}
    return {"choices": [{"index": 0, "finish_reason": finish_reason, "message": said, **fields}]}


def letters(token, logprob, top):
    listed = [{"token": each, "logprob": value} for each, value in top.items()]
    return choice(token, logprobs={"content": [{"token": token, "logprob": logprob, "top_logprobs": listed}]})


def relayed(raw):
    return {"error": {"code": 400, "message": "Provider returned error", "metadata": {"raw": raw}}}


async def reply_to(server, response, query=None):
    """Other questions are answered, so the endpoint is not taken for dead."""
    server.script = lambda asked: response if asked.question == "Number 0?" else "A"
    return await reply_from(server, query, retries=1)


@pytest.mark.parametrize(
    ("status", "body", "stop"),
    [
        (200, choice() | {"error": GONE}, "error"),
        (200, choice("A") | {"error": GONE}, "error"),
        (200, choice("A", error=GONE), "error"),
        (200, choice() | {"error": {"message": TOO_LONG}}, "overflow"),
        (200, choice("A", error=None) | {"error": None}, "completed"),
        (200, {"choices": [{"index": 0, "finish_reason": "length"}]}, "length"),
        (400, {"object": "error", "code": 400, "message": TOO_LONG}, "overflow"),
        (400, relayed("The prompt is too long for this model."), "overflow"),
        (400, relayed(json.dumps({"error": {"message": TOO_LONG}})), "overflow"),
        (400, relayed({"error": {"message": "Blocked.", "code": "content_filter"}}), "filtered"),
        (400, relayed("The picture is too large."), "error"),
    ],
)
async def test_a_response_gets_its_stop_reason(openai, status, body, stop):
    assert (await reply_to(openai, Raw(status, body))).stop_reason is StopReason(stop)


@pytest.mark.parametrize(
    ("server", "body"),
    [
        ("openai", choice(message={"reasoning_content": "Answer: B"})),
        ("openai", choice("\n", message={"reasoning": "Answer: B"})),
        (
            "anthropic",
            {"content": [{"type": "thinking", "thinking": "Answer: B"}], "stop_reason": "end_turn"},
        ),
        (
            "responses",
            {
                "status": "completed",
                "output": [{"type": "reasoning", "summary": [{"type": "summary_text", "text": "Answer: B"}]}],
            },
        ),
        (
            "bedrock",
            {
                "output": {
                    "message": {"content": [{"reasoningContent": {"reasoningText": {"text": "Answer: B"}}}]}
                },
                "stopReason": "end_turn",
            },
        ),
        (
            "gemini",
            {
                "candidates": [
                    {"content": {"parts": [{"text": "Answer: B", "thought": True}]}, "finishReason": "STOP"}
                ]
            },
        ),
    ],
    indirect=["server"],
)
async def test_reasoning_without_an_answer_is_an_error_and_is_kept(server, body):
    reply = await reply_to(server, Raw(200, body))
    assert (reply.stop_reason, reply.text) == (StopReason.ERROR, "<think>Answer: B</think>")
    assert "reasoning and no answer" in reply.detail


def said(text, **fields):
    return {"type": "message", "content": [{"type": "output_text", "text": text}], **fields}


@pytest.mark.parametrize(
    ("body", "stop", "text"),
    [
        (
            {"output": [said("Surely A.", phase="commentary"), said("B", phase="final_answer")]},
            "completed",
            "B",
        ),
        ({"output": [said("It is A, or")], "usage": {"output_tokens": 8192}}, "length", "It is A, or"),
        ({"output": [said("A")], "status": "in_progress"}, "error", ""),
        (
            {"output": [said("A")], "status": "incomplete", "incomplete_details": {"reason": "steered"}},
            "error",
            "",
        ),
        ({"output": []}, "error", ""),
    ],
)
@pytest.mark.parametrize("server", ["responses"], indirect=True)
async def test_only_a_finished_response_is_an_answer(server, body, stop, text):
    reply = await reply_to(server, Raw(200, {"status": "completed"} | body))
    assert (reply.stop_reason, reply.text) == (StopReason(stop), text)


async def test_reasoning_that_was_cut_off_is_kept_as_a_draft(openai):
    reply = await reply_to(openai, Raw(200, choice(None, "length", {"reasoning_content": "Answer: B"})))
    assert (reply.stop_reason, reply.text) == (StopReason.LENGTH, "<think>Answer: B")


async def test_the_generated_token_counts_although_its_own_list_lacks_it(openai):
    reply = await reply_to(openai, Raw(200, letters("B", -0.01, {"A": -6, " B": -11})), LETTER_QUERY)
    assert reply.letter_logprobs == pytest.approx({"A": -6, "B": -0.01}, abs=1e-3)
    reply = await reply_to(openai, Raw(200, letters("B", None, {"A": -6, " B": -11})), LETTER_QUERY)
    assert (reply.text, reply.letter_logprobs) == ("B", {})


@pytest.mark.parametrize("broken", [None, math.nan])
async def test_probabilities_that_are_not_numbers_are_an_error(openai, broken):
    reply = await reply_to(openai, Raw(200, letters("!", broken, dict.fromkeys("!AB", broken))), LETTER_QUERY)
    assert reply.stop_reason is StopReason.ERROR
    assert "not numbers" in reply.detail


@pytest.mark.parametrize("server", ["openai", "anthropic"], indirect=True)
async def test_a_server_that_streams_by_default_is_told_not_to(server):
    events = Raw(200, b"data: [DONE]\n\n", {"content-type": "text/event-stream"})
    server.script = lambda asked: "B" if asked.body.get("stream") is False else events
    assert (await reply_from(server)).text == "B"
