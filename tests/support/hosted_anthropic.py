"""A scripted server for Anthropic's Messages API, with its prompt cache."""

import base64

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

_STOP_REASONS = {"completed": "end_turn", "length": "max_tokens", "refusal": "refusal"}
_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_MAX_IMAGE = 5 * 1024 * 1024


class AnthropicServer(HostedServer):
    provider = "anthropic"
    wrong_key = Failure(401, "invalid x-api-key")
    too_long = Failure(400, "prompt is too long: 204800 tokens > 200000 maximum")

    def key_in(self, headers):
        return headers.get("x-api-key")

    def error_body(self, failure):
        kind = _ERROR_TYPES.get(failure.status, "api_error")
        return {"type": "error", "error": {"type": kind, "message": failure.message}}

    def route(self, method, path, headers, body):
        if (method, path) != ("POST", "/v1/messages"):
            return Failure(404, "Not Found")
        require(headers.get("anthropic-version") == "2023-06-01", "anthropic-version: header is required")
        require({"model", "max_tokens", "messages"} <= body.keys(), "a required field is missing")
        require(all(one["role"] != "system" for one in body["messages"]), 'Unexpected role "system"')
        messages = [{"role": "system", "content": body["system"]}] if "system" in body else []
        messages += body["messages"]
        asked = Asked(
            **read_conversation([(one["role"], list(map(_part, one["content"]))) for one in messages]),
            model=body["model"],
            temperature=body.get("temperature"),
            max_tokens=body["max_tokens"],
            json_schema=body.get("output_config", {}).get("format", {}).get("schema"),
            headers=headers,
            body=body,
        )
        said = self.respond(asked)
        if not isinstance(said, Said):
            return said
        if said.stop == "filtered":
            return Failure(400, "Output blocked by content filtering policy")
        message = {
            "id": "msg_scripted",
            "type": "message",
            "role": "assistant",
            "model": said.model or asked.model,
            "content": [{"type": "text", "text": said.text}] if said.text else [],
            "stop_reason": _STOP_REASONS[said.stop],
            "stop_sequence": None,
            "usage": self._usage(messages, asked, said),
        }
        return Raw(200, message)

    def _usage(self, messages, asked, said):
        """The three counts of input tokens do not overlap."""
        total = said.tokens_for(asked)
        read, written = self.use_cache(messages, "cache_control", total)
        return {
            "input_tokens": total - read - written,
            "cache_creation_input_tokens": written,
            "cache_read_input_tokens": read,
            "output_tokens": said.completion_tokens,
        }


def _part(block):
    if block["type"] == "text":
        require(block["text"].strip(), "text content blocks must contain non-whitespace text")
        return block["text"]
    source = block["source"]
    require(source["type"] == "base64" and len(source["data"]) <= _MAX_IMAGE, "image exceeds 5 MB maximum")
    return require_media_type(base64.b64decode(source["data"]), source["media_type"])
