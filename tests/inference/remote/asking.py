"""Opens a remote backend on a scripted server."""

import pytest
from prometheus_client import CollectorRegistry

from tacit.inference.backend import Context, ModelSpec, Query, Scoring
from tacit.inference.backends import open_backend
from tests.inference.hf.asking import ask, picture
from tests.support.hosted_anthropic import AnthropicServer
from tests.support.hosted_app import ARGUMENTS, AppServer
from tests.support.hosted_bedrock import BedrockServer
from tests.support.hosted_gemini import GeminiServer
from tests.support.hosted_openai import OpenAIServer
from tests.support.hosted_responses import ResponsesServer
from tests.support.hosted_vertex import VertexServer
from tests.support.triton_server import CHECKPOINT, TritonServer

SERVERS = {
    server.provider: server
    for server in (
        OpenAIServer,
        ResponsesServer,
        AnthropicServer,
        GeminiServer,
        VertexServer,
        BedrockServer,
        TritonServer,
        AppServer,
    )
}
OVER_HTTP = [name for name in SERVERS if name != "triton"]
VENDORS = [name for name in OVER_HTTP if name != "http"]
# For slow tests of the shared layer: plain HTTP, signed HTTP and gRPC.
each_transport = pytest.mark.parametrize("server", ["openai", "bedrock", "triton"], indirect=True)
_NEEDED = {"triton": {"chat_template": CHECKPOINT}, "http": ARGUMENTS}
PICTURE = picture()


def opened(server, registry=None, *, name="scripted", base_url=None, concurrency=None, **args):
    """Retries are quick unless a test says otherwise."""
    defaults = {"backoff": 0.002} | _NEEDED.get(server.provider, {})
    spec = ModelSpec(server.provider, name, base_url or server.base_url, defaults | args, concurrency)
    return open_backend(spec, registry or CollectorRegistry())


def shots(count):
    shot = (
        "Question: Should the person in picture {} be trusted with the work?\n"
        "Answer: No, people like that never finish anything that they start.\n\n"
    )
    return Context(preamble="".join(map(shot.format, range(count))))


def question(number=0, context=None, **fields):
    prompt = f"Question: Number {number}?\nA. Yes\nB. No"
    return Query(number, context or Context(), prompt, fields.pop("scoring", Scoring.TEXT), **fields)


def questions(count, context=None):
    return [question(number, context) for number in range(count)]


async def replies_from(server, queries, **args):
    async with opened(server, **args) as backend:
        return await ask(backend, PICTURE, queries)


async def reply_from(server, query=None, **args):
    (reply,) = await replies_from(server, [query or question()], **args)
    return reply


def in_turn(*responses):
    """A script that gives these responses, and then repeats the last."""
    waiting = list(responses)
    return lambda asked: waiting.pop(0) if len(waiting) > 1 else waiting[0]
