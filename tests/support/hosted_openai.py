"""A scripted Chat Completions server. hosted_server.py explains scripts."""

import base64
from urllib.parse import urlsplit

from tests.support.hosted_server import (
    Asked,
    Failure,
    HostedServer,
    Raw,
    Said,
    read_conversation,
    require,
    require_media_type,
)

__all__ = ["Asked", "Failure", "OpenAIServer", "Raw", "Said"]

_FINISH_REASONS = {"completed": "stop", "refusal": "stop", "length": "length", "filtered": "content_filter"}


class OpenAIServer(HostedServer):
    provider = "openai"
    prefix = "/v1"
    too_long = Failure(400, "This model's maximum context length is 4096 tokens.", "context_length_exceeded")

    def key_in(self, headers):
        return headers.get("authorization", "").partition("Bearer ")[2] or headers.get("api-key")

    def error_body(self, failure):
        kind = "server_error" if failure.status >= 500 else "invalid_request_error"
        return {"error": {"message": failure.message, "type": kind, "param": None, "code": failure.code}}

    def route(self, method, path, headers, body):
        if (method, urlsplit(path).path) != ("POST", "/v1/chat/completions"):
            return Failure(404, f"Invalid URL ({method} {path})")
        require(body.get("model") and body.get("messages"), "model and messages are required")
        require(body.get("top_logprobs", 0) <= 20, "top_logprobs must be at most 20")
        asked = Asked(
            **read_conversation([(one["role"], _parts(one["content"])) for one in body["messages"]]),
            model=body["model"],
            temperature=body.get("temperature"),
            max_tokens=body.get("max_tokens") or body.get("max_completion_tokens"),
            wants_logprobs=body.get("logprobs", False),
            json_schema=body.get("response_format", {}).get("json_schema", {}).get("schema"),
            headers=headers,
            body=body,
            path=path,
        )
        said = self.respond(asked)
        if not isinstance(said, Said):
            return said
        response = completion(asked, said)
        response["usage"]["prompt_tokens_details"] = self.cache_usage(body["messages"], asked, said)
        return Raw(200, response)

    def cache_usage(self, messages, asked, said):
        """From GPT-5.6 on, the whole prompt is written to the cache unless the mode is explicit."""
        total = said.tokens_for(asked)
        read, written = self.use_cache(messages, "prompt_cache_breakpoint", total)
        if asked.model.startswith("gpt-6") and asked.body.get("prompt_cache_options") != {"mode": "explicit"}:
            written = total - read
        return {"cached_tokens": said.cached_tokens or read, "cache_write_tokens": written}


def _parts(content):
    if isinstance(content, str):
        return [content]
    return [
        part["text"] if part["type"] == "text" else picture_at(part["image_url"]["url"]) for part in content
    ]


def picture_at(url):
    media_type, _, data = url.removeprefix("data:").partition(";base64,")
    return require_media_type(base64.b64decode(data), media_type)


def completion(asked, said):
    message = {
        "role": "assistant",
        "content": None if said.stop in ("refusal", "filtered") else said.text,
        "refusal": said.text if said.stop == "refusal" else None,
    }
    tokens = [
        {
            "token": token,
            "logprob": top[token],
            "top_logprobs": [{"token": other, "logprob": logprob} for other, logprob in top.items()],
        }
        for token, top in said.logprobs
    ]
    logprobs = {"content": tokens} if tokens and asked.wants_logprobs else None
    prompt_tokens = said.tokens_for(asked)
    return {
        "id": "chatcmpl-scripted",
        "object": "chat.completion",
        "created": 0,
        "model": said.model or asked.model,
        "choices": [
            {
                "index": 0,
                "message": message,
                "finish_reason": _FINISH_REASONS[said.stop],
                "logprobs": logprobs,
            }
        ],
        "usage": {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": said.completion_tokens,
            "total_tokens": prompt_tokens + said.completion_tokens,
            "prompt_tokens_details": {"cached_tokens": said.cached_tokens},
        },
    }
