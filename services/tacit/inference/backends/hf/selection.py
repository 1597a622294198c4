"""Decides whether the fast path gives the same answers as the plain path for this model."""

import io
from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image

from tacit.datasets.pictures import picture_sha256
from tacit.inference.backend import Context, ContextPicture, Query, Reply, Scoring, Turn
from tacit.inference.backends.hf.checkpoint import Checkpoint
from tacit.inference.backends.hf.engine import Engine

# Families, with their text models, of which a published checkpoint has been compared with the plain path.
_RUN_FOR_REAL = {("llama", "llama"), ("idefics3", "llama"), ("smolvlm", "llama")}
# Those that the tests compare with the plain path in float32 on the CPU.
PROVED_FAMILIES = _RUN_FOR_REAL | {
    ("qwen2_vl", "qwen2_vl_text"),
    ("qwen2_5_vl", "qwen2_5_vl_text"),
    ("qwen3_vl", "qwen3_vl_text"),
    ("qwen3_vl_moe", "qwen3_vl_moe_text"),
    ("qwen3_5", "qwen3_5_text"),
    ("qwen3_5_moe", "qwen3_5_moe_text"),
    ("internvl", "qwen2"),
    ("internvl", "qwen3"),
    ("llava", "llama"),
    ("llava_next", "mistral"),
    ("llava_onevision", "qwen2"),
    ("gemma3", "gemma3_text"),
    ("blip-2", "opt"),
}
# The check at start is shorter than any window, so windows are served only where a test goes beyond them.
_PROVED_WITH_WINDOWS = {("gemma3", "gemma3_text")}
_PROBE_SHOTS = Context(preamble="Question: Is snow cold?\nAnswer: Yes, it is.\n\n" * 4)
_PROBES = (
    (_PROBE_SHOTS, "Question: What does it show?\nA. A pattern\nB. A cat\nC. A town"),
    (_PROBE_SHOTS, "Question: Which is a fruit?\nA. Granite\nB. A pear\nC. Rain"),
    (Context(), "Question: Which is wet?\nA. Dust\nB. Fire\nC. Rain"),
)


def obstacle(checkpoint: Checkpoint) -> str | None:
    """What in the architecture rules the fast path out, including what a short probe would not show."""
    config = checkpoint.text_config
    if config.is_encoder_decoder:
        return "an encoder reads the whole prompt at once, so no prefix can be reused"
    if hasattr(checkpoint.processor, "qformer_tokenizer"):
        return "the picture's features depend on the question"
    if getattr(config, "use_bidirectional_attention", None) in (True, "all"):
        return "its text attends in both directions, so no prefix can be reused"
    layer_types = {"full_attention", "linear_attention"}
    window = getattr(config, "sliding_window", None)
    if _family(checkpoint) in _PROVED_WITH_WINDOWS:
        layer_types.add("sliding_attention")
    elif window and window < (checkpoint.max_context or torch.inf):
        return "no float32 test has proved the fast path for its family's sliding windows"
    if set(getattr(config, "layer_types", None) or ()) - layer_types:
        return "some of its layers use neither full nor linear attention"
    if getattr(config, "attn_logit_softcapping", None):
        return "it caps its attention scores"
    rope = getattr(config, "rope_parameters", None) or {}
    # Either one set of parameters, or one for each type of layer.
    sets = [each for each in (rope, *rope.values()) if isinstance(each, dict)]
    # The type "dynamic" changes only beyond the model's context, where a prompt is an overflow.
    if any(each.get("rope_type") == "longrope" for each in sets):
        return "its rotary positions depend on the prompt's length"
    if not (checkpoint.is_hybrid or checkpoint.model.get_decoder().get_decoder().is_backend_compatible()):
        return "it does not use transformers' attention interface"
    return None


def lack_of_proof(checkpoint: Checkpoint) -> str | None:
    """In half precision, rounding errors are as large as real faults, so the start-up check cannot tell."""
    if checkpoint.model.dtype == torch.float32 or _family(checkpoint) in PROVED_FAMILIES:
        return None
    return "no float32 test has proved the fast path for its family, and half precision cannot check it"


def _family(checkpoint: Checkpoint) -> tuple[str, str] | None:
    """None for a checkpoint's own code, which may take any name."""
    model = checkpoint.model
    if not type(model).__module__.startswith("transformers."):
        return None
    return model.config.model_type, checkpoint.text_config.model_type


def is_tested(checkpoint: Checkpoint) -> bool:
    model = checkpoint.model
    return (
        _family(checkpoint) in _RUN_FOR_REAL
        and not getattr(model, "is_quantized", False)
        and all(weights.device.type == "cpu" for weights in model.parameters())
    )


def disagreement(checkpoint: Checkpoint, fast: Engine[Any], plain: Engine[Any]) -> str | None:
    """Ask both paths three questions about one picture, two of which share shots."""
    return _compare(checkpoint, fast, plain, _PROBES)


def disagreement_on_picture_shots(
    checkpoint: Checkpoint, fast: Engine[Any], plain: Engine[Any]
) -> str | None:
    """A processor may treat a picture differently when it is one of several."""
    if _family(checkpoint) in PROVED_FAMILIES:
        return None
    file = io.BytesIO()
    Image.linear_gradient("L").resize((96, 64)).save(file, "PNG")
    shot = ContextPicture(0, picture_sha256(file.getvalue()), file.getvalue())
    context = Context(turns=(Turn("Is it grey?", "Yes, it is.", (shot,)),))
    return _compare(checkpoint, fast, plain, [(context, _PROBES[0][1])])


def _compare(
    checkpoint: Checkpoint, fast: Engine[Any], plain: Engine[Any], probes: Sequence[tuple[Context, str]]
) -> str | None:
    image = None if checkpoint.processor is None else Image.radial_gradient("L").convert("RGB")
    queries = [
        Query(number, context, prompt, Scoring.LETTER, ("A", "B", "C"), "Answer:")
        for number, (context, prompt) in enumerate(probes)
    ]
    try:
        pairs = list(zip(_ask(fast, image, queries), _ask(plain, image, queries), strict=True))
    except Exception as error:
        return f"it failed the check at start ({type(error).__name__})"
    if any(not ours.letter_logprobs or ours.prompt_tokens != theirs.prompt_tokens for ours, theirs in pairs):
        return "it could not repeat the plain path's prompt in the check at start"
    gap = max(
        abs(logprob - theirs.letter_logprobs.get(letter, torch.inf))
        for ours, theirs in pairs
        for letter, logprob in ours.letter_logprobs.items()
    )
    # Two orders of summation differ by a few steps of a half-precision logit.
    if gap <= (1e-3 if checkpoint.model.dtype == torch.float32 else 0.5):
        return None
    return f"its log-probabilities were {gap:.2g} off the plain path's in the check at start"


def _ask(engine: Engine[Any], image: Image.Image | None, queries: Sequence[Query]) -> list[Reply]:
    replies = [reply for _, reply in engine.run(engine.prepare(image, queries))]
    return sorted(replies, key=lambda reply: reply.query_id)
