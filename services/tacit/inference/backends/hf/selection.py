"""Decides whether the fast path gives the same answers as the plain path for this model."""

from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image

from tacit.inference.backend import Context, Query, Reply, Scoring
from tacit.inference.backends.hf.checkpoint import Checkpoint
from tacit.inference.backends.hf.engine import Engine

# Families, with their text models, that the tests compare with the plain path in float32 on the CPU.
PROVED_FAMILIES = {
    ("llama", "llama"),
    ("idefics3", "llama"),
    ("qwen2_vl", "qwen2_vl_text"),
    ("llava", "llama"),
    ("llava_next", "mistral"),
    ("blip-2", "opt"),
}
_PROBE_CONTEXT = Context(preamble="Question: Is snow cold?\nAnswer: Yes, it is.\n\n" * 4)
_PROBE_PROMPTS = (
    "Question: What does it show?\nA. A pattern\nB. A cat\nC. A town",
    "Question: Which is a fruit?\nA. Granite\nB. A pear\nC. Rain",
)


def obstacle(checkpoint: Checkpoint) -> str | None:
    """What in the architecture rules the fast path out, including what a short probe would not show."""
    config = checkpoint.text_config
    if config.is_encoder_decoder:
        return "an encoder reads the whole prompt at once, so no prefix can be reused"
    if hasattr(checkpoint.processor, "qformer_tokenizer"):
        return "the picture's features depend on the question"
    if getattr(getattr(checkpoint.model.config, "vision_config", None), "deepstack_visual_indexes", None):
        return "it adds the picture's features to several layers"
    window = getattr(config, "sliding_window", None)
    if window and window < (checkpoint.max_context or torch.inf):
        return "it has sliding-window attention"
    if set(getattr(config, "layer_types", None) or ()) - {"full_attention"}:
        return "some of its layers do not use full attention"
    if getattr(config, "attn_logit_softcapping", None):
        return "it caps its attention scores"
    if (getattr(config, "rope_parameters", None) or {}).get("rope_type") in ("dynamic", "longrope"):
        return "its rotary positions depend on the prompt's length"
    if not checkpoint.model.get_decoder().get_decoder().is_backend_compatible():
        return "it does not use transformers' attention interface"
    return None


def lack_of_proof(checkpoint: Checkpoint) -> str | None:
    """In half precision, rounding errors are as large as real faults, so the start-up check cannot tell."""
    if checkpoint.model.dtype == torch.float32 or _is_proved_family(checkpoint):
        return None
    return "no float32 test has proved the fast path for its family, and half precision cannot check it"


def _is_proved_family(checkpoint: Checkpoint) -> bool:
    model = checkpoint.model
    family = (model.config.model_type, checkpoint.text_config.model_type)
    return family in PROVED_FAMILIES and type(model).__module__.startswith("transformers.")


def is_tested(checkpoint: Checkpoint) -> bool:
    model = checkpoint.model
    return (
        _is_proved_family(checkpoint)
        and not getattr(model, "is_quantized", False)
        and all(weights.device.type == "cpu" for weights in model.parameters())
    )


def disagreement(checkpoint: Checkpoint, fast: Engine[Any], plain: Engine[Any]) -> str | None:
    """Ask both paths two questions that share shots and a picture."""
    image = None if checkpoint.processor is None else Image.radial_gradient("L").convert("RGB")
    queries = [
        Query(number, _PROBE_CONTEXT, prompt, Scoring.LETTER, ("A", "B", "C"), "Answer:")
        for number, prompt in enumerate(_PROBE_PROMPTS)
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
