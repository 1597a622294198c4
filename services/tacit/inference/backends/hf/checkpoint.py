"""Loads a model with its tokenizer and processor."""

import hashlib
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import try_to_load_from_cache
from huggingface_hub.errors import GatedRepoError
from transformers.utils.hub import resolve_revision

from tacit.inference.backends.hf.arguments import Arguments
from tacit.inference.backends.hf.failures import cause_and_fix
from tacit.inference.backends.hf.hardware import choose_device, choose_dtype
from tacit.inference.backends.hf.processor import load_processor
from tacit.runtime import starting
from tacit.runtime.errors import InvalidArgumentError, ServiceError

_TOKEN_SETTINGS = ("bos_token_id", "eos_token_id", "pad_token_id", "decoder_start_token_id")


@dataclass(frozen=True)
class Checkpoint:
    # transformers gives these their methods family by family, so no one type describes them.
    model: Any
    tokenizer: Any
    processor: Any
    """None for a text-only model."""
    revision: str
    max_context: int | None
    stop_tokens: frozenset[int]

    @property
    def text_config(self) -> Any:
        return self.model.config.get_text_config()

    @property
    def picture_first(self) -> bool:
        """The processor puts the picture before all text, as BLIP's do."""
        return hasattr(self.processor, "num_query_tokens")

    @property
    def has_grid_positions(self) -> bool:
        return hasattr(self.model.base_model, "get_rope_index")

    @property
    def has_two_way_pictures(self) -> bool:
        """A picture's tokens attend to each other in both directions."""
        return bool(self.model.config.model_type == "gemma3")

    @property
    def is_hybrid(self) -> bool:
        """Some layers keep a recurrent state instead of keys and values."""
        return "linear_attention" in (getattr(self.text_config, "layer_types", None) or ())


def load_checkpoint(name: str, arguments: Arguments) -> Checkpoint:
    device = choose_device(arguments)
    transformers.logging.set_verbosity_error()
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    try:
        return _load(name, arguments, device)
    except ServiceError:
        raise
    except Exception as error:
        # A checkpoint's files can be wrong in more ways than transformers has error types for.
        raise InvalidArgumentError(f"cannot load hf/{name}: {cause_and_fix(error)}") from error


def _load(name: str, arguments: Arguments, device: torch.device) -> Checkpoint:
    # Resolved once, so that the weights, the tokenizer and the report all mean the same commit.
    revision = resolve_revision(name, arguments.revision)
    source = {"revision": revision, "trust_remote_code": arguments.trust_remote_code}
    config = load_config(name, source)
    tell_of_loading(name, revision)
    sees = type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING or (
        "AutoModelForImageTextToText" in getattr(config, "auto_map", {})
    )
    if sees:
        processor = load_processor(name, config, arguments, source)
        tokenizer = processor.tokenizer
    else:
        arguments.picture_settings(known=())
        processor, tokenizer = None, transformers.AutoTokenizer.from_pretrained(name, **source)
    loader: Any = transformers.AutoModelForImageTextToText if sees else transformers.AutoModelForCausalLM
    # Quantised weights cannot be moved once loaded.
    quantised = getattr(config, "quantization_config", None) is not None
    device_map = arguments.device_map or (str(device) if quantised else None)
    if quantised:
        _rename_unquantised(config)
    model, report = loader.from_pretrained(
        name,
        config=config,
        dtype=choose_dtype(arguments, device),
        device_map=device_map,
        output_loading_info=True,
        **source,
    )
    if missing := sorted(report["missing_keys"]):
        raise InvalidArgumentError(
            f"hf/{name} lacks {len(missing)} weights, such as {missing[0]}, which would be left random; "
            "use a complete checkpoint in transformers' format"
        )
    if device_map is None:
        model.to(device)
    limits = (arguments.max_context, getattr(config.get_text_config(), "max_position_embeddings", None))
    return Checkpoint(
        model=model.eval().requires_grad_(False),
        tokenizer=tokenizer,
        processor=processor,
        revision=hash_weights(Path(name)) if Path(name).is_dir() else getattr(revision, "resolved", ""),
        max_context=min(filter(None, limits), default=None),
        stop_tokens=_reset_generation(model, tokenizer),
    )


def tell_of_loading(name: str, revision: Any) -> None:
    files = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin")
    commit = getattr(revision, "resolved", revision)
    is_here = Path(name).is_dir() or any(
        isinstance(try_to_load_from_cache(name, file, revision=commit), str) for file in files
    )
    starting.tell(f"Loading {name}." if is_here else f"Downloading {name}, which is needed only once.")


def load_config(name: str, source: Mapping[str, Any], provider: str = "hf") -> Any:
    try:
        return transformers.AutoConfig.from_pretrained(name, **source)
    except OSError as error:
        if isinstance(error.__cause__, GatedRepoError):
            fix = "it is gated; accept its terms on the hub and set HF_TOKEN"
        elif Path(name).is_dir():
            raise
        else:
            fix = (
                "no such folder, and no such model found on the hub; "
                "check the name, the revision and the network, and set HF_TOKEN if it is private"
            )
        raise InvalidArgumentError(f"cannot load {provider}/{name}: {fix}") from None


def _rename_unquantised(config: Any) -> None:
    """A checkpoint lists `visual` as not quantised, but transformers now calls that part `model.visual`."""
    if names := config.quantization_config.get("modules_to_not_convert"):
        config.quantization_config["modules_to_not_convert"] = [*names, *(f"model.{name}" for name in names)]


def _reset_generation(model: Any, tokenizer: Any) -> frozenset[int]:
    """Drop the checkpoint's sampling and penalty defaults, which only `generate` would apply."""
    generator = getattr(model, "language_model", model)
    generator = generator if hasattr(generator, "generation_config") else model
    tokens = {name: getattr(generator.generation_config, name) for name in _TOKEN_SETTINGS}
    ends = tokens["eos_token_id"] if isinstance(tokens["eos_token_id"], list) else [tokens["eos_token_id"]]
    stop_tokens = frozenset(token for token in (*ends, tokenizer.eos_token_id) if token is not None)
    tokens["eos_token_id"] = sorted(stop_tokens) or None
    generator.generation_config = transformers.GenerationConfig(**tokens)
    return stop_tokens


def hash_weights(folder: Path) -> str:
    def digest(path: Path) -> bytes:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()

    files = sorted(folder.glob("*.safetensors")) or sorted(folder.glob("pytorch_model*.bin"))
    with ThreadPoolExecutor() as pool:
        return "sha256:" + hashlib.sha256(b"".join(pool.map(digest, files))).hexdigest()
