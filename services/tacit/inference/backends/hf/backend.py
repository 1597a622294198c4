"""Joins a checkpoint, one of the two paths and the model's thread into a Backend."""

import asyncio
import json
import logging
from collections.abc import AsyncGenerator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import torch
import transformers
from prometheus_client import CollectorRegistry
from transformers.modeling_layers import GradientCheckpointingLayer

from tacit.core.errors import DataError
from tacit.datasets.pictures import decode_picture
from tacit.inference.backend import ModelInfo, ModelSpec, Query, Reply, Scoring
from tacit.inference.backends.hf import hardware, selection
from tacit.inference.backends.hf.answers import Answerer
from tacit.inference.backends.hf.arguments import Arguments
from tacit.inference.backends.hf.chat import Chat
from tacit.inference.backends.hf.checkpoint import Checkpoint, load_checkpoint
from tacit.inference.backends.hf.encoder import Encoder
from tacit.inference.backends.hf.engine import Engine, Metrics
from tacit.inference.backends.hf.fast import FastEngine
from tacit.inference.backends.hf.plain import PlainEngine
from tacit.inference.backends.hf.snapshots import SnapshotEngine
from tacit.inference.backends.hf.worker import Job, Worker, describe_failure
from tacit.runtime import starting
from tacit.runtime.errors import FailedPreconditionError, InvalidArgumentError

_log = logging.getLogger(__name__)


class LocalBackend:
    def __init__(self, spec: ModelSpec, arguments: Arguments, metrics: Metrics) -> None:
        threads = arguments.threads or torch.get_num_threads()
        torch.set_num_threads(threads)
        checkpoint = self._checkpoint = load_checkpoint(spec.name, arguments)
        self._engine, why_plain, takes_pictures = _choose_engine(checkpoint, arguments, metrics)
        self.info = ModelInfo(
            spec.model,
            (Scoring.LETTER, Scoring.TEXT),
            checkpoint.revision,
            checkpoint.picture_first,
            _details(checkpoint, arguments, self._engine.path),
            max_new_tokens=arguments.max_new_tokens,
            takes_context_pictures=takes_pictures,
            takes_follow_ups=True,
        )
        self._notes = (f"the plain path ran, because {why_plain}",) if why_plain else ()
        for note in self._notes:
            _log.warning("%s: %s", spec.model, note)
        if warning := hardware.tiling_warning(checkpoint.processor, checkpoint.model.device):
            starting.warn(warning)
        on_gpu = checkpoint.model.device.type == "cuda"
        self.pictures_in_flight = spec.concurrency or (32 if on_gpu else 6)
        self._preparers = ThreadPoolExecutor(min(threads, 8) if on_gpu else 1, thread_name_prefix="prepare")
        self._worker = Worker(self._engine, metrics, threads)
        self._hooks = [
            module.register_forward_pre_hook(self._worker.stop_if_abandoned)
            for module in checkpoint.model.modules()
            if isinstance(module, GradientCheckpointingLayer)
        ]

    @property
    def activity(self) -> str:
        return self._engine.activity

    async def answer(self, picture: bytes, queries: Sequence[Query]) -> AsyncGenerator[Reply, None]:
        if picture and self._checkpoint.processor is None:
            raise FailedPreconditionError(
                f"{self.info.model} has no image processor, so it cannot see pictures; "
                "use a vision-language model, or serve this one elsewhere and use openai/"
            )
        if not picture and self._checkpoint.picture_first:
            raise DataError(f"{self.info.model} needs a picture with every query; send one")
        loop = asyncio.get_running_loop()
        tasks = await loop.run_in_executor(self._preparers, self._prepare, picture, queries)
        replies: asyncio.Queue[Reply] = asyncio.Queue()

        def deliver(reply: Reply) -> None:
            loop.call_soon_threadsafe(replies.put_nowait, reply)

        jobs: dict[bool, Job[Any]] = {}
        for task, query in zip(tasks, queries, strict=True):
            goes_first = self._worker.has_head_start and not query.context.has_shots
            jobs.setdefault(goes_first, Job({}, deliver, goes_first=goes_first)).unanswered[task] = query.id
        if jobs:
            self._worker.submit(*jobs.values())
        served = "@".join(filter(None, (self.info.model, self.info.revision)))
        try:
            for _ in queries:
                yield replace(
                    await replies.get(), path=self._engine.path, served_model=served, notes=self._notes
                )
        finally:
            for job in jobs.values():
                job.cancelled = True

    def close(self) -> None:
        self._preparers.shutdown(cancel_futures=True)
        self._worker.close()
        for hook in self._hooks:
            hook.remove()

    def _prepare(self, picture: bytes, queries: Sequence[Query]) -> list[Any]:
        image = decode_picture(picture) if picture else None
        try:
            return self._engine.prepare(image, queries)
        except DataError:
            raise
        except Exception as error:
            # A processor may refuse one picture, as Qwen2-VL's does a very thin one.
            raise DataError(describe_failure(error)) from error


def _choose_engine(
    checkpoint: Checkpoint, arguments: Arguments, metrics: Metrics
) -> tuple[Engine[Any], str | None, bool]:
    """The engine, the reason if the fast path cannot be used, and whether shots may have pictures."""
    chat, answerer = Chat(checkpoint), Answerer(checkpoint, arguments)
    plain, takes_pictures = PlainEngine(answerer, chat), chat.shows_every_picture()
    if arguments.path == "plain":
        return plain, None, takes_pictures
    reason = selection.obstacle(checkpoint) or selection.lack_of_proof(checkpoint)
    if reason is None:
        model = checkpoint.model
        budget = hardware.plan_budget(
            arguments, checkpoint.text_config, model.dtype, hardware.free_gpu_bytes(model)
        )
        fast = partial(
            SnapshotEngine if checkpoint.is_hybrid else FastEngine, answerer, Encoder(checkpoint, chat)
        )
        if not selection.is_tested(checkpoint):
            trial = fast(replace(budget, cache_tokens=1024), Metrics(CollectorRegistry()))
            reason = selection.disagreement(checkpoint, trial, plain)
            if (
                takes_pictures
                and not reason
                and (gap := selection.disagreement_on_picture_shots(checkpoint, trial, plain))
            ):
                _log.warning("pictures in shots need path=plain with this model, because %s", gap)
                takes_pictures = False
        if reason is None:
            return fast(budget, metrics), None, takes_pictures
    if arguments.path == "fast":
        raise InvalidArgumentError(f"the fast path cannot serve this model, because {reason}; drop path=fast")
    return plain, reason, takes_pictures


def _details(checkpoint: Checkpoint, arguments: Arguments, path: str) -> dict[str, str]:
    model = checkpoint.model
    details = {
        "path": path,
        "device": torch.cuda.get_device_name(model.device) if model.device.type == "cuda" else "cpu",
        "dtype": str(model.dtype).removeprefix("torch."),
        "temperature": str(arguments.temperature),
        "max_new_tokens": str(arguments.max_new_tokens),
        "max_context": str(checkpoint.max_context or "unlimited"),
        "torch": torch.__version__,
        "transformers": transformers.__version__,
    }
    if checkpoint.processor is not None:
        pictures = checkpoint.processor.image_processor
        settings = json.loads(pictures.to_json_string())
        details["image_processor"] = type(pictures).__name__
        details["picture_settings"] = json.dumps(settings, sort_keys=True)
        details |= {
            name: json.dumps(settings[name]) for name in arguments.model_extra or () if name in settings
        }
    return details
