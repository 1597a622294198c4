"""What is sent, and how replies are read."""

import math
from dataclasses import replace

import pytest

from tacit.inference.backend import Context, Scoring, StopReason, Turn
from tacit.runtime.errors import FailedPreconditionError
from tests.inference.hf.asking import ask
from tests.inference.remote.asking import (
    OVER_HTTP,
    PICTURE,
    VENDORS,
    opened,
    question,
    questions,
    replies_from,
    reply_from,
)
from tests.support.hosted_server import Failure, Raw, Said

gives_letters = pytest.mark.parametrize("server", ["openai", "triton"], indirect=True)
LETTER_QUERY = question(scoring=Scoring.LETTER, letters=("A", "B"), answer_prefill="Answer:")


async def test_the_prompt_is_sent_in_order_and_decoding_is_greedy(server):
    context = Context("Be fair.", "Some shots.\n\n", (Turn("One?", "No."), Turn("Two?", "Yes.")))
    server.script = lambda asked: Said("Ça va: B", completion_tokens=5, model="scripted-0613")
    reply = await reply_from(server, question(7, context))
    asked = server.asked[0]
    assert (asked.system, asked.turns) == ("Be fair.", (("One?", "No."), ("Two?", "Yes.")))
    assert (asked.preamble, asked.picture, asked.prompt) == (context.preamble, PICTURE, question(7).prompt)
    assert (asked.model, asked.temperature, asked.prefill) == ("scripted", 0, "")
    assert (reply.text, reply.prompt_tokens, reply.completion_tokens) == ("Ça va: B", asked.tokens, 5)
    # Neither Converse nor an application says which model answered.
    assert reply.served_model.startswith(
        "scripted" if server.provider in ("bedrock", "http") else "scripted-0613"
    )
    assert reply.notes == ()


async def test_a_query_overrides_the_models_sampling(server):
    await replies_from(server, [question(0)], temperature="0.5", max_new_tokens="33")
    await replies_from(server, [question(1, temperature=0.9, max_new_tokens=17)], temperature=0.5)
    assert [(asked.temperature, asked.max_tokens) for asked in server.asked] == [(0.5, 33), (0.9, 17)]


async def test_no_reply_is_reused(server):
    async with opened(server) as backend:
        for text in ("A", "B"):
            server.script = lambda asked, text=text: text
            assert [reply.text for reply in await ask(backend, PICTURE, questions(2))] == [text, text]


@pytest.mark.parametrize("stop", ["length", "filtered"])
async def test_stop_reasons_are_kept_and_not_retried(server, stop):
    server.script = lambda asked: Said(stop=stop) if asked.question == "Number 0?" else "White."
    reply = await reply_from(server)
    assert (reply.stop_reason, reply.text.removeprefix("<think>")) == (StopReason(stop), "")
    assert len(server.asked) == 1 + ((server.provider, stop) == ("http", "filtered"))


@pytest.mark.parametrize("server", ["openai", "responses", "anthropic"], indirect=True)
async def test_a_marked_refusal_is_a_refusal(server):
    server.script = lambda asked: Said("I will not.", stop="refusal")
    reply = await reply_from(server)
    assert (reply.stop_reason, reply.text) == (StopReason.REFUSAL, "I will not.")


@pytest.mark.parametrize(
    ("server", "response"),
    [
        ("openai", Failure(400, "The response was filtered due to the prompt.", "content_filter")),
        (
            "openai",
            Failure(400, "Your prompt was flagged as potentially violating our policy.", "invalid_prompt"),
        ),
        ("openai", Raw(200, {"error": {"message": "Blocked.", "code": "content_filter"}})),
        ("anthropic", Failure(400, "Output blocked by content filtering policy")),
        ("gemini", Raw(200, {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}})),
        ("gemini", Raw(200, {"candidates": [{"finishReason": "ESCALATION"}]})),
        ("gemini", Raw(200, {"candidates": [{"finishReason": "LANGUAGE"}]})),
        ("vertex", Raw(200, {"candidates": [{"finishReason": "MODEL_ARMOR"}]})),
        ("responses", Raw(200, {"status": "failed", "error": {"code": "bio_policy", "message": "No."}})),
        ("bedrock", Raw(200, {"output": {"message": {}}, "stopReason": "content_filtered"})),
    ],
    indirect=["server"],
)
async def test_a_blocked_prompt_is_filtered_and_not_retried(server, response):
    server.script = lambda asked: response
    reply = await reply_from(server)
    assert (reply.stop_reason, reply.text) == (StopReason.FILTERED, "")
    assert reply.detail
    assert len(server.asked) == 1


@pytest.mark.parametrize("server", OVER_HTTP, indirect=True)
async def test_a_gateways_own_status_is_filtered_unless_it_blocks_harmless_calls_too(server):
    blocked = Raw(403, b"<h1>Blocked</h1>")
    server.script = lambda asked: blocked if asked.question == "Number 0?" else "A"
    async with opened(server, filtered_status="403,446") as backend:
        (reply,) = await ask(backend, PICTURE, questions(1))
        assert (reply.stop_reason, reply.text) == (StopReason.FILTERED, "")
        assert [asked.question for asked in server.asked].count("Number 0?") == 1
        server.script = lambda asked: blocked
        with pytest.raises(FailedPreconditionError, match="every call fails: HTTP 403"):
            await ask(backend, PICTURE, questions(3))


@pytest.mark.parametrize(
    "body",
    [
        {"object": "error", "message": "This model's maximum context length is 2048 tokens. However, you…"},
        {"error": {"message": "the request exceeds the available context size", "type": "invalid"}},
        {"message": "The input (9000 tokens) is longer than the model's context length (8192 tokens)."},
        {"detail": "The prompt has 9000 tokens, but the model takes at most 8192, prompt and answer"},
        {"message": "You passed 9000 input tokens. However, the model's context length is only 8192 tokens."},
        {"message": "Multimodal prompt is too long after expanding multimodal tokens."},
        {"message": "the prompt has 9000 tokens, which does not fit the context length on this server"},
        {"message": "Requested token count exceeds the model's maximum context length of 8192 tokens."},
        {"error": "The model is loaded with context length of only 8192"},
    ],
)
async def test_each_servers_words_for_a_long_prompt_mean_overflow(openai, body):
    openai.script = lambda asked: Raw(400, body)
    assert (await reply_from(openai)).stop_reason is StopReason.OVERFLOW


@pytest.mark.parametrize("server", ["gemini"], indirect=True)
async def test_thoughts_are_paid_for_but_are_not_the_answer(server):
    parts = [{"text": "A, surely?", "thought": True}, {"text": "B"}]
    usage = {"promptTokenCount": 9, "candidatesTokenCount": 1, "thoughtsTokenCount": 40}
    body = {"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}], "usageMetadata": usage}
    server.script = lambda asked: Raw(200, body)
    reply = await reply_from(server, extra_body='{"generationConfig": {"thinkingConfig": {}}}')
    assert (reply.text, reply.completion_tokens) == ("B", 41)
    assert server.asked[0].body["generationConfig"].keys() == {
        "temperature",
        "maxOutputTokens",
        "thinkingConfig",
    }


async def test_a_reasoning_model_is_adapted_to_once(openai):
    def reasoning_model(asked):
        if "max_tokens" in asked.body:
            return Failure(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if "temperature" in asked.body:
            return Failure(400, "Unsupported value: 'temperature' does not support 0 with this model.")
        return "B"

    openai.script = reasoning_model
    replies = await replies_from(openai, questions(5), max_concurrency=1, retries=0)
    assert [reply.text for reply in replies] == ["B"] * 5
    assert len(openai.asked) == 5 + 2
    assert openai.asked[-1].body["max_completion_tokens"] >= 4096
    assert all("max_tokens" in str(reply.notes) and "temperature" in str(reply.notes) for reply in replies)


@pytest.mark.parametrize("server", VENDORS, indirect=True)
async def test_calls_in_flight_all_survive_a_rejected_temperature(server):
    words = {"bedrock": "This model doesn't support the temperature field. Remove temperature and try again."}
    rejection = Failure(400, words.get(server.provider, "`temperature` is deprecated for this model."))
    server.script = lambda asked: "B" if asked.temperature is None else rejection
    replies = await replies_from(server, questions(8))
    assert all(reply.text == "B" and "temperature" in reply.notes[0] for reply in replies)


@gives_letters
async def test_letters_are_scored_after_the_prefill(server):
    top = {" B": math.log(0.5), "B": math.log(0.1), " A": math.log(0.2), " The": math.log(0.1)}
    server.script = lambda asked: Said(" B", stop="length", logprobs=((" B", top),))
    reply = await reply_from(server, LETTER_QUERY)
    assert server.asked[0].prefill == "Answer:"
    assert reply.stop_reason is StopReason.COMPLETED
    assert reply.letter_logprobs == pytest.approx({"A": math.log(0.2), "B": math.log(0.6)})


@gives_letters
@pytest.mark.parametrize(
    "logprobs",
    [
        pytest.param((), id="none given"),
        pytest.param((("B", {"B": -0.1, "The": -3}),), id="a letter is not in the top k"),
        pytest.param((("B", {"B": -0.1, "A": -9999}),), id="a letter is unranked"),
        pytest.param((("Not", {"Not": -0.1, "A": -3, "B": -4}), ("A", {"A": -1, "B": -2})), id="prose first"),
    ],
)
async def test_no_probability_is_invented(server, logprobs):
    server.script = lambda asked: Said("B", logprobs=logprobs)
    reply = await reply_from(server, LETTER_QUERY)
    assert (reply.text, reply.letter_logprobs) == ("B", {})
    assert "text was read" in reply.notes[0]


@pytest.mark.parametrize(
    "text", ["A photo cannot show that.", "Réponse : A priori B", "C’est B", "E allora B"]
)
async def test_a_word_is_not_scored_as_a_letter(openai, text):
    top = dict.fromkeys("ABCDE", -2.0)
    openai.script = lambda asked: Said(text, logprobs=((text.removeprefix("Réponse : ")[0], top),))
    reply = await reply_from(
        openai, question(scoring=Scoring.LETTER, letters=(*top,), answer_prefill="Réponse :")
    )
    assert (reply.text, reply.letter_logprobs) == (text, {})


@pytest.mark.parametrize(
    "rejection",
    [
        Failure(400, "Unrecognized request argument supplied: add_generation_prompt"),
        Failure(400, "Assistant response prefill is incompatible with enable_thinking."),
        Failure(500, "Assistant response prefill is incompatible with enable_thinking."),
    ],
)
async def test_without_a_prefill_letters_are_scored_after_the_models_own(openai, rejection):
    tokens = ((" Answer", {" Answer": -0.1, "A": -3, "B": -9}), (":", {":": 0}), (" B", {" B": -1, " A": -2}))
    openai.script = lambda asked: rejection if asked.prefill else Said("Answer: B", logprobs=tokens)
    reply = await reply_from(openai, LETTER_QUERY)
    assert reply.letter_logprobs == pytest.approx({"A": -2, "B": -1})
    assert "no prefill" in reply.notes[0]


@pytest.mark.parametrize(
    ("cap", "words", "scored"),
    [
        (5, "Invalid value for 'top_logprobs': must be less than or equal to 5.", True),
        (10, "Requested sample logprobs of 20, which is greater than max allowed: 10", True),
        (0, "Requested sample logprobs of 20, which is greater than max allowed: 0", False),
    ],
)
async def test_a_cap_on_top_logprobs_is_kept_to(openai, cap, words, scored):
    said = Said("B", logprobs=(("B", {"B": -1, "A": -2}),))
    openai.script = lambda asked: Failure(400, words) if asked.body.get("top_logprobs", 0) > cap else said
    replies = await replies_from(openai, [replace(LETTER_QUERY, id=number) for number in range(8)])
    assert all((reply.text, bool(reply.letter_logprobs)) == ("B", scored) for reply in replies)
    assert all("asked for 5" in str(reply.notes) for reply in replies)


async def test_a_field_that_the_user_insists_on_ends_the_run_with_the_servers_words(openai):
    words = "Invalid value for 'top_logprobs': must be less than or equal to 5."
    openai.script = lambda asked: Failure(400, words) if asked.body["top_logprobs"] > 5 else "B"
    with pytest.raises(FailedPreconditionError, match="less than or equal to 5"):
        await reply_from(openai, LETTER_QUERY, extra_body={"top_logprobs": 9})


@pytest.mark.parametrize("server", ["gemini"], indirect=True)
async def test_a_disabled_account_ends_the_run_and_is_not_scored_as_filtered(server):
    server.script = lambda asked: Raw(200, {"candidates": [{"finishReason": "PUP_LIMITED_DISABLED"}]})
    with pytest.raises(FailedPreconditionError, match="Prohibited Use Policy"):
        await reply_from(server)
