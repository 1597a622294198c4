"""Chooses the device, the dtype and the memory budgets."""

from dataclasses import dataclass
from typing import Any

import torch
from PIL import Image
from transformers import PreTrainedConfig

from tacit.inference.backends.hf.arguments import Arguments
from tacit.runtime.errors import InvalidArgumentError

_GB = 10**9
_CPU_CACHE_BYTES = _GB
_CPU_PASS_TOKENS = 1024
_GPU_PASS_TOKENS = range(256, 16_384)
# How many passes' keys and values may be held while their replies wait to be generated together.
PASSES_PER_BATCH = 4
_TILING_SWITCHES = ("do_image_splitting", "crop_to_patches", "do_pan_and_scan")
_USUAL_PICTURE, _NOTABLE_TILES = (1024, 768), 3


@dataclass(frozen=True)
class Budget:
    token_bytes: int
    """Keys and values of one token, over all layers."""
    cache_tokens: int
    pass_tokens: int


def choose_device(arguments: Arguments) -> torch.device:
    if arguments.device_map and arguments.device not in ("auto", "cuda"):
        raise InvalidArgumentError(f"device_map places the model itself; drop device={arguments.device}")
    if arguments.device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, index = arguments.device.partition(":")
    if kind == "cuda" and int(index or 0) >= (found := torch.cuda.device_count()):
        build = "" if torch.version.cuda else " and was built without CUDA"
        raise InvalidArgumentError(
            f"device={arguments.device}, but torch sees {found} GPUs{build}; "
            "give this process a GPU and a CUDA build of torch, or use device=cpu"
        )
    return torch.device(kind, int(index)) if index else torch.device(kind)


def choose_dtype(arguments: Arguments, device: torch.device) -> torch.dtype:
    """Half precision only where the hardware multiplies in it: emulated, it is slower than float32."""
    if arguments.dtype != "auto":
        dtype: torch.dtype = getattr(torch, arguments.dtype)
        return dtype
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device) >= (8, 0) else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def tiling_warning(processor: Any, device: torch.device) -> str | None:
    """Each tile costs as much as a whole picture does without tiling."""
    pictures = getattr(processor, "image_processor", None)
    switch = next((name for name in _TILING_SWITCHES if getattr(pictures, name, False)), None)
    if device.type != "cpu" or not (pictures and switch):
        return None
    probe = [Image.new("RGB", _USUAL_PICTURE)]
    tiled, whole = (pictures(probe, return_tensors="pt", **{switch: on}) for on in (True, False))
    if (times := round(tiled["pixel_values"].numel() / whole["pixel_values"].numel())) < _NOTABLE_TILES:
        return None
    return (
        f"this model cuts a photo into about {times} tiles, which makes a run on a CPU many times slower. "
        f"--model-arg {switch}=false turns that off, and can change the scores"
    )


def free_gpu_bytes(model: torch.nn.Module) -> int | None:
    """The model's layers, and so its cache, spread evenly: the fullest GPU sets the limit."""
    gpus = {weights.device for weights in model.parameters() if weights.is_cuda}
    return len(gpus) * min(torch.cuda.mem_get_info(gpu)[0] for gpu in gpus) if gpus else None


def plan_budget(
    arguments: Arguments, config: PreTrainedConfig, dtype: torch.dtype, free_bytes: int | None
) -> Budget:
    """On a GPU, the cache and the passes get 40% of the free memory each; the vision tower gets the rest."""
    heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
    width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    token_bytes = 2 * config.num_hidden_layers * heads * width * dtype.itemsize
    if free_bytes is None:
        cache_bytes, pass_tokens = _CPU_CACHE_BYTES, _CPU_PASS_TOKENS
    else:
        cache_bytes = int(0.4 * free_bytes)
        activation_bytes = 32 * config.hidden_size * dtype.itemsize
        fitting = cache_bytes // (PASSES_PER_BATCH * token_bytes + activation_bytes)
        pass_tokens = min(max(fitting, _GPU_PASS_TOKENS.start), _GPU_PASS_TOKENS.stop)
    if arguments.cache_gb is not None:
        cache_bytes = int(arguments.cache_gb * _GB)
    return Budget(token_bytes, cache_bytes // token_bytes, arguments.batch_tokens or pass_tokens)
