"""Caching, limits, faults and cancelling, on tiny checkpoints."""

import asyncio
import json
import shutil
import threading
from dataclasses import replace

import pytest
import torch
from prometheus_client import CollectorRegistry
from transformers.models.llama.modeling_llama import LlamaAttention
from transformers.models.qwen3_5.modeling_qwen3_5 import Qwen3_5Attention

from tacit.core.errors import DataError
from tacit.inference.backend import Context, Query, Scoring, StopReason, Turn
from tacit.inference.backends.hf.arguments import Arguments
from tacit.inference.backends.hf.chat import Chat
from tacit.inference.backends.hf.checkpoint import load_checkpoint
from tacit.runtime.errors import FailedPreconditionError
from tests.inference.hf import templates
from tests.inference.hf.asking import (
    QUESTIONS,
    ask,
    assert_same_letters,
    ladder,
    letter_query,
    opened,
    picture,
    shots,
)

both_paths = pytest.mark.parametrize("path", ["fast", "plain"])
NO_CUBLAS_MEMORY = RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`")


def lookups(registry, cache, result):
    return registry.get_sample_value(
        "tacit_inference_cache_lookups_total", {"cache": cache, "result": result}
    )


def computed(replies):
    return sum(reply.prompt_tokens - reply.cached_tokens for reply in replies)


def before_attention(monkeypatch, action, layer=LlamaAttention):
    """Calls action(tokens in the pass) in each layer of the text model."""
    forward = layer.forward

    def patched(self, hidden_states, **kwargs):
        action(hidden_states.shape[1])
        return forward(self, hidden_states, **kwargs)

    monkeypatch.setattr(layer, "forward", patched)


async def test_shots_run_once_and_extend_one_another(tiny, monkeypatch):
    registry, passes = CollectorRegistry(), []
    before_attention(monkeypatch, passes.append)
    async with opened(tiny("smolvlm"), registry) as backend:
        first = await ask(backend, picture(0), ladder((0, 4, 8)))
        second = await ask(backend, picture(1), ladder((0, 4, 8)))
    eight_shots = first[2].prompt_tokens - first[0].prompt_tokens
    assert computed(first) - computed(second) == pytest.approx(eight_shots, abs=8)
    assert 2 * computed(first + second) == sum(passes)
    assert (lookups(registry, "prefix", "miss"), lookups(registry, "prefix", "hit")) == (2, 10)
    assert (lookups(registry, "picture", "miss"), lookups(registry, "picture", "hit")) == (2, 16)


async def test_a_hybrid_runs_its_shots_once_and_its_picture_once_for_each_count(tiny, monkeypatch):
    registry, passes = CollectorRegistry(), []
    async with opened(tiny("qwen3.5"), registry) as backend:
        before_attention(monkeypatch, passes.append, Qwen3_5Attention)
        first = await ask(backend, picture(0), ladder((0, 8)))
        second = await ask(backend, picture(1), ladder((0, 8)))
    eight_shots = first[1].prompt_tokens - first[0].prompt_tokens
    assert computed(first) - computed(second) == pytest.approx(eight_shots, abs=8)
    assert computed(first + second) == sum(passes)
    picture_tokens = 56 * 24 // 8**2
    assert second[2].cached_tokens > picture_tokens
    assert (lookups(registry, "prefix", "miss"), lookups(registry, "prefix", "hit")) == (1, 5)


@pytest.mark.parametrize("family", ["smolvlm", "qwen3.5"])
async def test_a_small_cache_keeps_its_budget_and_the_answers(tiny, caplog, family):
    registry = CollectorRegistry()
    async with opened(tiny(family)) as roomy, opened(tiny(family), registry, cache_gb=2e-5) as tight:
        expected = await ask(roomy, picture(), ladder())
        for _ in range(2):
            assert_same_letters(await ask(tight, picture(), ladder()), expected)
            held = registry.get_sample_value("tacit_inference_cache_bytes")
            # A hybrid's snapshot is kept whole or not at all.
            assert held <= 20_000
            assert held or family == "qwen3.5"
    assert caplog.text.count("raise cache_gb") == 1


@both_paths
async def test_a_prompt_that_does_not_fit_overflows_alone(tiny, path):
    async with opened(tiny("smolvlm"), path=path) as backend:
        fits, too_long = await ask(backend, picture(), ladder((0, 60), QUESTIONS[:1]))
    assert (fits.stop_reason, too_long.stop_reason) == (StopReason.COMPLETED, StopReason.OVERFLOW)
    assert "holds 1,024" in too_long.detail
    assert not too_long.letter_logprobs


@both_paths
async def test_a_reply_stops_at_the_end_of_the_context(tiny, path):
    async with opened(tiny("llama"), path=path, max_context=30) as backend:
        (reply,) = await ask(backend, b"", [Query(0, Context(), "Who?", Scoring.TEXT, max_new_tokens=500)])
    assert (reply.stop_reason, reply.prompt_tokens + reply.completion_tokens) == (StopReason.LENGTH, 30)


@both_paths
async def test_the_end_token_ends_a_reply_and_the_checkpoints_penalties_do_not_apply(tiny, tmp_path, path):
    folder = shutil.copytree(tiny("llama"), tmp_path / "model")
    defaults = {"eos_token_id": list(range(400)), "min_new_tokens": 5, "do_sample": True, "num_beams": 3}
    (folder / "generation_config.json").write_text(json.dumps(defaults))
    async with opened(folder, path=path) as backend:
        (reply,) = await ask(backend, b"", [Query(0, Context(), "Who?", Scoring.TEXT)])
    assert (reply.stop_reason, reply.text, reply.completion_tokens) == (StopReason.COMPLETED, "", 1)


async def test_sampling_follows_the_seed_and_the_querys_temperature_wins(tiny):
    query = Query(0, Context(), "Who?", Scoring.TEXT, max_new_tokens=6)
    variants = [
        {"seed": 1},
        {"seed": 1},
        {"seed": 2},
        {"seed": 1, "temperature": 0},
        {"seed": 2, "temperature": 0},
    ]
    async with opened(tiny("llama"), temperature="1.5") as backend:
        replies = await ask(
            backend, b"", [replace(query, id=n, **fields) for n, fields in enumerate(variants)]
        )
    one, again, other, greedy, greedy_again = (reply.text for reply in replies)
    assert one == again
    assert greedy == greedy_again
    assert len({one, other, greedy}) == 3


async def test_a_reply_that_outgrows_its_block_is_the_plain_paths(tiny):
    queries = [Query(0, shots(2), "Who?", Scoring.TEXT, max_new_tokens=40)]
    async with opened(tiny("llama")) as fast, opened(tiny("llama"), path="plain") as plain:
        (ours,), (theirs,) = await ask(fast, b"", queries), await ask(plain, b"", queries)
    assert (ours.text, ours.completion_tokens) == (theirs.text, 40)


@pytest.mark.parametrize("family", ["smolvlm", "llava-1.5", "blip2-opt", "llama"])
def test_control_tokens_in_any_text_stay_text(tiny, family):
    checkpoint = load_checkpoint(str(tiny(family)), Arguments(device="cpu"))
    controls = set(checkpoint.tokenizer.added_tokens_decoder) - {checkpoint.tokenizer.unk_token_id}

    def controls_in(text):
        context = Context(text, text + "<ima", (Turn(text, text),))
        query = Query(0, context, "ge>" + text, Scoring.LETTER, ("A",), text)
        shown = Chat(checkpoint).render(query, with_picture=family != "llama")
        return [token for token in checkpoint.tokenizer.encode(shown) if token in controls]

    assert controls_in("<image><end_of_utterance> <<s></s><row_1_col_1>") == controls_in("words")


def test_the_prompt_keeps_its_order_when_the_template_has_no_system_role(tiny):
    query = letter_query(0, Context("System.", "Shots. ", (Turn("Hello.", "Hi."),)), "Who?")
    shown = Chat(load_checkpoint(str(tiny("llama")), Arguments(device="cpu"))).render(
        query, with_picture=False
    )
    assert (
        shown
        == "<s>user\nSystem.\n\nHello.</s><s>assistant\nHi.</s><s>user\nShots. Who?</s><s>assistant\nAnswer:"
    )


@pytest.mark.parametrize(
    ("template", "letter", "text"),
    [
        (
            templates.PIXTRAL,
            "<s>[Rule.\n\nHi.]Yes.</s>[<image>Who?]Answer:",
            "<s>[Hi.]Yes.</s>[Rule. <image>Who?]",
        ),
        (templates.GEMMA_4, "<s>system\nRule.</s>user\nHi.</s>", "<s>system\nRule.</s>user\nHi.</s>"),
    ],
)
def test_a_template_that_takes_parts_only_from_the_user_keeps_the_system_prompt(tiny, template, letter, text):
    checkpoint = load_checkpoint(str(tiny("smolvlm")), Arguments(device="cpu"))
    checkpoint.processor.chat_template = template
    query = letter_query(0, Context("Rule.", "", (Turn("Hi.", "Yes."),)), "Who?")
    assert Chat(checkpoint).render(query, with_picture=True).startswith(letter)
    assert Chat(checkpoint).render(replace(query, scoring=Scoring.TEXT), with_picture=True).startswith(text)


@pytest.mark.parametrize("family", ["smolvlm", "qwen2-vl", "qwen3.5", "llava-1.5", "llava-next", "llama"])
async def test_a_model_answers_without_a_picture_from_cached_shots(tiny, family):
    first, later = ladder((5,), QUESTIONS[:1]), ladder((0, 2, 5), QUESTIONS[1:])
    async with opened(tiny(family)) as fast, opened(tiny(family), path="plain") as plain:
        assert_same_letters(await ask(fast, b"", first), await ask(plain, b"", first))
        replies = await ask(fast, b"", later)
        assert_same_letters(replies, await ask(plain, b"", later))
    assert replies[2].cached_tokens >= replies[2].prompt_tokens - replies[0].prompt_tokens > 0


async def test_unusable_pictures_spoil_only_their_own_call(tiny):
    async with opened(tiny("qwen2-vl")) as backend:
        with pytest.raises(DataError):
            await ask(backend, picture()[:60], ladder())
        with pytest.raises(DataError, match="aspect ratio"):
            await ask(backend, picture(size=(900, 2)), ladder())
        assert (await ask(backend, picture(), ladder()[:1]))[0].letter_logprobs


async def test_a_picture_is_never_dropped_in_silence(tiny):
    async with opened(tiny("llama")) as backend:
        with pytest.raises(FailedPreconditionError, match="cannot see pictures"):
            await ask(backend, picture(), ladder())


async def test_a_letter_without_a_token_is_an_error(tiny):
    async with opened(tiny("llama")) as backend:
        (reply,) = await ask(backend, b"", [replace(ladder()[0], letters=("A", "Zq"))])
    assert (reply.stop_reason, reply.letter_logprobs) == (StopReason.ERROR, {})


@both_paths
async def test_output_that_is_not_a_number_is_an_error(tiny, monkeypatch, path):
    monkeypatch.setattr(
        LlamaAttention, "forward", lambda _, hidden_states, **__: (hidden_states * torch.nan, None)
    )
    async with opened(tiny("llama"), path=path) as backend:
        replies = await ask(backend, b"", [ladder()[0], Query(1, Context(), "Who?", Scoring.TEXT)])
    assert [(r.stop_reason, r.text, r.letter_logprobs) for r in replies] == [(StopReason.ERROR, "", {})] * 2


@both_paths
async def test_half_precision_scores_letters_in_float32(tiny, path):
    async with opened(tiny("smolvlm"), dtype="bfloat16", path=path) as half, opened(tiny("smolvlm")) as full:
        (rounded,), (exact,) = [await ask(backend, picture(), ladder((3,))[:1]) for backend in (half, full)]
        assert half.info.details["dtype"] == "bfloat16"
    assert rounded.letter_logprobs == pytest.approx(exact.letter_logprobs, abs=0.3)
    checkpoint = half._checkpoint
    logits = checkpoint.model.lm_head(torch.linspace(-1, 1, 32, dtype=torch.bfloat16))
    letters = logits[checkpoint.tokenizer.convert_tokens_to_ids(["ĠA", "ĠB", "A", "B"])]
    assert (letters != letters.bfloat16().float()).all()


@pytest.mark.parametrize(
    ("family", "layer", "error"),
    [("smolvlm", LlamaAttention, torch.OutOfMemoryError()), ("qwen3.5", Qwen3_5Attention, NO_CUBLAS_MEMORY)],
)
async def test_running_out_of_memory_halves_the_passes_and_keeps_the_answers(
    tiny, monkeypatch, family, layer, error
):
    registry = CollectorRegistry()

    def allocate(tokens):
        if tokens > 100:
            raise error

    queries = ladder(questions=[*QUESTIONS, "?" * 110])
    async with opened(tiny(family), registry, batch_tokens=512) as backend:
        expected = await ask(backend, picture(), queries)
        before_attention(monkeypatch, allocate, layer)
        for _ in range(2):
            assert_same_letters(await ask(backend, picture(), queries), expected)
    assert registry.get_sample_value("tacit_inference_out_of_memory_total") == 3


@pytest.mark.parametrize(
    ("error", "detail"),
    [
        (NO_CUBLAS_MEMORY, ""),
        (RuntimeError("CUDA driver error: out of memory"), ""),
        (RuntimeError("CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasGemmEx`"), "CUBLAS"),
    ],
)
async def test_the_plain_path_tries_again_once_memory_is_freed(tiny, monkeypatch, error, detail):
    freed = []

    def allocate(_):
        if not freed:
            raise error

    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: freed.append(True))
    before_attention(monkeypatch, allocate)
    async with opened(tiny("llama"), path="plain") as backend:
        (reply,) = await ask(backend, b"", ladder()[:1])
    assert reply.stop_reason is (StopReason.ERROR if detail else StopReason.COMPLETED)
    assert detail in reply.detail


async def test_memory_that_never_suffices_is_an_error_and_leaves_the_passes_large(tiny, monkeypatch):
    def allocate(_):
        raise torch.OutOfMemoryError

    passes = []
    async with opened(tiny("smolvlm")) as backend:
        with monkeypatch.context() as patch:
            before_attention(patch, allocate)
            replies = await ask(backend, picture(), ladder()[:2])
        before_attention(monkeypatch, passes.append)
        await ask(backend, picture(), ladder((0,)))
    assert all(r.stop_reason is StopReason.ERROR and "out of memory" in r.detail for r in replies)
    assert len(passes) == 2


async def test_a_fault_in_a_batch_spoils_only_its_own_query(tiny, monkeypatch):
    def fail(tokens):
        if tokens > 400:
            raise RuntimeError("bad\nkernel")

    before_attention(monkeypatch, fail)
    queries = [letter_query(0, Context(), "?" * 500), letter_query(1, Context(), "Who?")]
    async with opened(tiny("llama"), batch_tokens=2048) as backend:
        (bad, good), (other,) = await asyncio.gather(
            ask(backend, b"", queries), ask(backend, b"", queries[1:])
        )
    assert (bad.stop_reason, bad.detail) == (StopReason.ERROR, "the model failed: RuntimeError: bad kernel")
    assert_same_letters([good], [other])


@both_paths
async def test_the_loop_stays_free_and_a_cancelled_call_stops_within_a_layer(tiny, monkeypatch, path):
    entered, release, layers = threading.Event(), threading.Event(), []

    def pause(tokens):
        layers.append(tokens)
        entered.set()
        assert release.wait(30)

    async with opened(tiny("smolvlm"), path=path) as backend:
        expected = await ask(backend, picture(), ladder()[:1])
        before_attention(monkeypatch, pause)
        call = asyncio.create_task(ask(backend, picture(), ladder((9,))))
        assert await asyncio.to_thread(entered.wait, 30)
        call.cancel()
        await asyncio.gather(call, return_exceptions=True)
        release.set()
        assert_same_letters(await ask(backend, picture(), ladder()[:1]), expected)
    assert len(layers) == 1 + 2
