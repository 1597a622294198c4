"""Loads a text classifier and runs it. No text is cut: what does not fit is read in windows."""

import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.utils.hub import resolve_revision

from tacit.inference.backend import Classification, ModelInfo, ModelSpec, Passage
from tacit.inference.backends.classifier import Arguments
from tacit.inference.backends.classifier.deberta import skip_unused_positions
from tacit.inference.backends.hf.checkpoint import hash_weights, load_config, tell_of_loading
from tacit.inference.backends.hf.failures import cause_and_fix
from tacit.inference.backends.hf.hardware import choose_device, choose_dtype
from tacit.inference.backends.hf.worker import describe_failure
from tacit.runtime.errors import InvalidArgumentError, ServiceError

MAX_CHARACTERS = 100_000
_OVERLAP_CHARACTERS = 200
_USUAL_CONTEXT = 512
_CPU_BATCH_TOKENS = 1024
_GPU_BATCH_TOKENS = 16_384

Encoding = Mapping[str, list[int]]


class TextModel:
    def __init__(self, spec: ModelSpec, arguments: Arguments) -> None:
        loading = arguments.loading
        device = choose_device(loading)
        if loading.threads:
            torch.set_num_threads(loading.threads)
        self._threads = torch.get_num_threads()
        self._model, self._tokenizer, revision = _load(spec, arguments, device)
        skip_unused_positions(self._model)
        config = self._model.config
        self._context = _context_length(config, self._tokenizer)
        self._can_pad = self._tokenizer.pad_token_id is not None and config.pad_token_id is not None
        on_gpu = device.type == "cuda"
        self._batch_tokens = loading.batch_tokens or (_GPU_BATCH_TOKENS if on_gpu else _CPU_BATCH_TOKENS)
        self.multi_label: bool = config.problem_type == "multi_label_classification" or config.num_labels == 1
        details = {
            "device": str(device),
            "dtype": str(self._model.dtype).removeprefix("torch."),
            "max_context": str(self._context),
            "torch": str(torch.__version__),
            "transformers": transformers.__version__,
        }
        self.info = ModelInfo(spec.model, (), revision, details=details, labels=_labels(config, arguments))

    def classify(self, passages: Sequence[Passage]) -> list[Classification]:
        # The thread count belongs to the calling thread, which changes from call to call.
        torch.set_num_threads(self._threads)
        problems = [self._problem(passage) for passage in passages]
        windows = [
            [] if problem else list(self._windows(passage.text, passage.pair))
            for passage, problem in zip(passages, problems, strict=True)
        ]
        try:
            rows = iter(self._probabilities([window for each in windows for window in each]))
        except Exception as error:
            raise ServiceError(describe_failure(error)) from error
        return [
            Classification(problem=problem) if problem else _checked(tuple(next(rows) for _ in each))
            for each, problem in zip(windows, problems, strict=True)
        ]

    def _problem(self, passage: Passage) -> str:
        if not passage.text.strip():
            return "the text is empty"
        if (length := len(passage.text) + len(passage.pair)) > MAX_CHARACTERS:
            return f"the passage has {length:,} characters; shorten it to {MAX_CHARACTERS:,}"
        if passage.pair and (tokens := _length(self._encode("", passage.pair))) > self._context // 2:
            return f"the pair takes {tokens} of the model's {self._context} tokens; shorten it to half that"
        return ""

    def _windows(self, text: str, pair: str) -> Iterator[Encoding]:
        encoding = self._encode(text, pair)
        if _length(encoding) <= self._context or len(text) == 1:
            yield encoding
            return
        middle, overlap = len(text) // 2, min(len(text) // 8, _OVERLAP_CHARACTERS)
        yield from self._windows(text[: middle + overlap], pair)
        yield from self._windows(text[middle - overlap :], pair)

    def _encode(self, text: str, pair: str) -> Encoding:
        return dict(self._tokenizer(text, pair or None, truncation=False, padding=False, verbose=False))

    def _probabilities(self, encodings: Sequence[Encoding]) -> list[tuple[float, ...]]:
        """Longest first, so that each batch holds encodings of about one length."""
        order = sorted(range(len(encodings)), key=lambda index: -_length(encodings[index]))
        rows: dict[int, tuple[float, ...]] = {}
        while order:
            size = max(1, self._batch_tokens // _length(encodings[order[0]])) if self._can_pad else 1
            batch, order = order[:size], order[size:]
            inputs = self._tokenizer.pad(
                [encodings[index] for index in batch], padding=self._can_pad, return_tensors="pt"
            )
            with torch.inference_mode():
                logits = self._model(**inputs.to(self._model.device)).logits.float()
            probabilities = logits.sigmoid() if self.multi_label else logits.softmax(-1)
            rows.update(zip(batch, map(tuple, probabilities.tolist()), strict=True))
        return [rows[index] for index in range(len(encodings))]


def _load(spec: ModelSpec, arguments: Arguments, device: torch.device) -> tuple[Any, Any, str]:
    name, loading = spec.name, arguments.loading
    transformers.logging.set_verbosity_error()
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    try:
        revision = resolve_revision(name, loading.revision)
        source: dict[str, Any] = {"revision": revision, "trust_remote_code": loading.trust_remote_code}
        config = load_config(name, source, spec.provider)
        tell_of_loading(name, revision)
        model, report = transformers.AutoModelForSequenceClassification.from_pretrained(
            name,
            config=config,
            dtype=choose_dtype(loading, device),
            output_loading_info=True,
            **source,
        )
        # A reply that spells "[SEP]" must stay text.
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, split_special_tokens=True, **source)
        model.to(device).eval()
    except ServiceError:
        raise
    except Exception as error:
        raise InvalidArgumentError(f"cannot load {spec.model}: {cause_and_fix(error)}") from error
    if missing := sorted(report["missing_keys"]):
        raise InvalidArgumentError(
            f"{spec.model} lacks {len(missing)} weights, such as {missing[0]}, which would be left random; "
            "use a checkpoint that was trained to classify text"
        )
    commit = hash_weights(Path(name)) if Path(name).is_dir() else getattr(revision, "resolved", "")
    return model, tokenizer, commit


def _labels(config: Any, arguments: Arguments) -> tuple[str, ...]:
    given = arguments.labels or [config.id2label[index] for index in range(config.num_labels)]
    labels = tuple(str(label).strip().lower() for label in given)
    if len(labels) != config.num_labels or len(set(labels) - {""}) != len(labels):
        raise InvalidArgumentError(
            f"the labels {', '.join(labels)} do not fit the model's {config.num_labels} outputs; "
            "give each output its own name, in order, with the model argument labels=a,b,…"
        )
    return labels


def _context_length(config: Any, tokenizer: Any) -> int:
    positions: int = getattr(config, "max_position_embeddings", None) or 0
    if positions <= 0:
        positions = _USUAL_CONTEXT
    stated: int = tokenizer.model_max_length
    # Where the tokenizer states no limit, leave the two positions that RoBERTa's family reserves.
    return stated if stated <= positions else positions - 2


def _length(encoding: Encoding) -> int:
    return max(1, len(encoding["input_ids"]))


def _checked(windows: tuple[tuple[float, ...], ...]) -> Classification:
    if all(math.isfinite(probability) for window in windows for probability in window):
        return Classification(windows)
    return Classification(problem="the model's output is not a number; use dtype=float32")
