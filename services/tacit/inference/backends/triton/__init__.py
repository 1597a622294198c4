"""NVIDIA's Triton Inference Server, over gRPC."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from prometheus_client import CollectorRegistry

from tacit.inference.backend import Backend, ModelInfo, ModelSpec, Scoring
from tacit.inference.backends.triton.connection import Connection, TritonOptions
from tacit.inference.backends.triton.generation import MAX_TOKENS, Generation
from tacit.inference.backends.triton.template import load_template
from tacit.inference.backends.triton.tensors import Tensors
from tacit.inference.remote.backend import RemoteBackend


@asynccontextmanager
async def open_backend(spec: ModelSpec, registry: CollectorRegistry) -> AsyncIterator[Backend]:
    options = TritonOptions.of(spec)
    async with aclosing(Connection(spec, options)) as connection:
        model = await connection.describe()
        tensors = Tensors(model, options.tensors)
        # vLLM encodes a prompt with the tokeniser's special tokens.
        adds_bos = options.server_adds_bos if model.backend == "vllm" else bool(options.server_adds_bos)
        template = await asyncio.to_thread(load_template, options.chat_template, model.checkpoint, adds_bos)
        details = {
            "endpoint": connection.address,
            "triton_backend": model.backend,
            "chat_template_sha256": template.sha256,
            **({"bos": "added by the server"} if template.omitted_bos else {}),
            **options.provenance(),
        }
        modes = (Scoring.TEXT, Scoring.LETTER) if tensors.gives("logprobs") else (Scoring.TEXT,)
        takes_schema = model.backend == "vllm" and tensors.takes("sampling_parameters")
        info = ModelInfo(
            spec.model,
            modes,
            options.version,
            template.picture_first,
            details,
            takes_json_schema=takes_schema,
            takes_context_pictures=template.shows_every_picture and tensors.takes_several("image"),
            takes_follow_ups=template.has_turns,
        )
        provider = Generation(connection, tensors, template, options, takes_schema)
        yield RemoteBackend(info, provider, options, connection.redactor, registry, MAX_TOKENS)
