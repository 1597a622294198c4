"""A scripted server for the Gemini API, with `cachedContents`. hosted_server.py explains scripts."""

import base64
import re
import uuid

from tests.support.hosted_server import (
    PICTURE_TOKENS,
    Asked,
    Failure,
    HostedServer,
    Raw,
    Said,
    read_conversation,
    require,
    require_media_type,
)

_FINISH_REASONS = {"completed": "STOP", "refusal": "STOP", "length": "MAX_TOKENS", "filtered": "SAFETY"}
_STATUSES = {400: "INVALID_ARGUMENT", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}
_ROLES = {"user": "user", "model": "assistant"}


class GeminiServer(HostedServer):
    provider = "gemini"
    wrong_key = Failure(400, "API key not valid. Please pass a valid API key.", "API_KEY_INVALID")
    too_long = Failure(
        400, "The input token count (40000) exceeds the maximum number of tokens allowed (32768)."
    )
    version, parent, cache_parent, models = "v1beta", "", "", "models/"

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.caches = {}
        self.min_cached_tokens = 1024

    def key_in(self, headers):
        return headers.get("x-goog-api-key")

    def error_body(self, failure):
        details = [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": failure.code}]
        error = {"code": failure.status, "message": failure.message, "details": details}
        return {"error": error | {"status": _STATUSES.get(failure.status, "INTERNAL")}}

    def route(self, method, path, headers, body):
        root = f"/{self.version}/"
        if (method, path) == ("POST", f"{root}{self.parent}cachedContents"):
            return self._create_cache(body)
        if method == "DELETE" and self.caches.pop(path.removeprefix(root), None):
            return Raw(200, {})
        if method == "POST" and (found := re.fullmatch(rf"{root}{self.models}([^/]+):generateContent", path)):
            return self._generate(found[1], headers, body)
        return Failure(404, "Not found.")

    def _create_cache(self, body):
        require(
            body["model"].startswith(self.models) and re.fullmatch(r"\d+s", body["ttl"]), "bad model or ttl"
        )
        require(_tokens_in(body) >= self.min_cached_tokens, "Cached content is too small.")
        name = f"{self.cache_parent}cachedContents/{uuid.uuid4().hex}"
        self.caches[name] = body
        return Raw(200, {"name": name, "model": body["model"]})

    def _generate(self, model, headers, body):
        cached = self.caches.get(body["cachedContent"]) if "cachedContent" in body else {"contents": []}
        if cached is None:
            return Failure(403, "CachedContent not found (or permission denied)")
        both = {"cachedContent", "systemInstruction"} <= body.keys()
        require(not both, "CachedContent can not be used with a request setting system_instruction")
        config = body.get("generationConfig", {})
        is_json = config.get("responseMimeType") == "application/json"
        require(is_json or "responseJsonSchema" not in config, "a schema needs a JSON response_mime_type")
        asked = Asked(
            **read_conversation(
                _messages(cached | body | {"contents": cached["contents"] + body["contents"]})
            ),
            model=model,
            temperature=config.get("temperature"),
            max_tokens=config.get("maxOutputTokens"),
            json_schema=config.get("responseJsonSchema"),
            headers=headers,
            body=body,
        )
        said = self.respond(asked)
        if not isinstance(said, Said):
            return said
        content = {"content": {"role": "model", "parts": [{"text": said.text}]}} if said.text else {}
        total = said.tokens_for(asked)
        response = {
            "candidates": [{**content, "finishReason": _FINISH_REASONS[said.stop], "index": 0}],
            "usageMetadata": {
                "promptTokenCount": total,
                "cachedContentTokenCount": min(total, _tokens_in(cached)),
                "candidatesTokenCount": said.completion_tokens,
            },
            "modelVersion": said.model or model,
        }
        return Raw(200, response)


def _messages(body):
    """Neighbouring contents of one role make one turn."""
    system = body.get("systemInstruction")
    messages = [("system", list(map(_part, system["parts"])))] if system else []
    for content in body["contents"]:
        require(content["role"] in _ROLES and content["parts"], "Please use a valid role: user, model.")
        if not messages or messages[-1][0] != _ROLES[content["role"]]:
            messages.append((_ROLES[content["role"]], []))
        messages[-1][1].extend(map(_part, content["parts"]))
    return messages


def _tokens_in(cache):
    return (
        sum(
            len(part) if isinstance(part, str) else 4 * PICTURE_TOKENS
            for _, parts in _messages(cache)
            for part in parts
        )
        // 4
    )


def _part(part):
    if "text" in part:
        require(part["text"], "a part must not be empty")
        return part["text"]
    return require_media_type(base64.b64decode(part["inlineData"]["data"]), part["inlineData"]["mimeType"])
