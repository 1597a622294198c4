"""A scripted Converse server. It checks requests against botocore's service model, and their signatures."""

import base64
import hashlib
import hmac
import json
import os
import re
from functools import cache
from urllib.parse import quote, unquote

from botocore.session import Session
from botocore.validate import ParamValidator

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

SECRET = "scripted/aws+secret"
_STOP_REASONS = {
    "completed": "end_turn",
    "refusal": "end_turn",
    "length": "max_tokens",
    "filtered": "guardrail_intervened",
}
_SIGNATURE = re.compile(r"AWS4-HMAC-SHA256 Credential=\w+/(\S+), SignedHeaders=(\S+), Signature=(\w+)")


@cache
def _request_shape():
    return Session().get_service_model("bedrock-runtime").operation_model("Converse").input_shape


class BedrockServer(HostedServer):
    provider = "bedrock"
    key_variable = "AWS_BEARER_TOKEN_BEDROCK"
    wrong_key = Failure(403, "Authentication failed: Please make sure your API Key is valid.")
    too_long = Failure(400, "Input is too long for requested model.")
    own_fields = ("top_k", "gateway")
    """Tests send these through `extra_body`, as to a gateway."""

    def environment(self):
        return dict.fromkeys(name for name in os.environ if name.startswith("AWS_")) | {
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "BOTO_CONFIG": os.devnull,
            "AWS_REGION": "eu-west-1",
            "AWS_ACCESS_KEY_ID": "SCRIPTEDID",
            "AWS_SECRET_ACCESS_KEY": SECRET,
        }

    def key_in(self, headers):
        return headers.get("authorization", "").partition("Bearer ")[2]

    def error_body(self, failure):
        return {"message": failure.message}

    def handle(self, method, path, headers, content):
        if self.key_in(headers) or _is_signed(method, path, headers, content):
            return super().handle(method, path, headers, content)
        quoted = f"The Canonical String for this request should have been {headers}"
        return Raw(403, {"message": f"The request signature we calculated does not match. {quoted}"})

    def route(self, method, path, headers, body):
        if not (method == "POST" and (found := re.fullmatch(r"/model/([^/:]+)/converse", path))):
            return Failure(404, "Unknown operation.")
        model = unquote(found[1])
        known = {name: value for name, value in body.items() if name not in self.own_fields}
        report = ParamValidator().validate(known | {"modelId": model}, _request_shape())
        require(not report.has_errors(), report.generate_report())
        messages = [{"role": "system", "content": body["system"]}] if "system" in body else []
        messages += body["messages"]
        form = body.get("outputConfig", {}).get("textFormat")
        asked = Asked(
            **read_conversation([(one["role"], list(map(_part, one["content"]))) for one in messages]),
            model=model,
            temperature=body["inferenceConfig"].get("temperature"),
            max_tokens=body["inferenceConfig"].get("maxTokens"),
            json_schema=form and json.loads(form["structure"]["jsonSchema"]["schema"]),
            headers=headers,
            body=body,
            path=path,
        )
        said = self.respond(asked)
        if not isinstance(said, Said):
            return said
        text = "Sorry, the model cannot answer this question." if said.stop == "filtered" else said.text
        total = said.tokens_for(asked)
        read, written = self.use_cache(messages, "cachePoint", total)
        response = {
            "output": {"message": {"role": "assistant", "content": [{"text": text}]}},
            "stopReason": _STOP_REASONS[said.stop],
            "usage": {
                "inputTokens": total - read - written,
                "outputTokens": said.completion_tokens,
                "totalTokens": total + said.completion_tokens,
                "cacheReadInputTokens": read,
                "cacheWriteInputTokens": written,
            },
            "metrics": {"latencyMs": 1},
        }
        return Raw(200, response)


def _part(block):
    if "image" not in block:
        require("cachePoint" in block or block["text"].strip(), "The text field is blank.")
        return block.get("text", "")
    picture = base64.b64decode(block["image"]["source"]["bytes"])
    require(len(picture) <= 3_750_000, "image exceeds 3.75 MB maximum")
    return require_media_type(picture, f"image/{block['image']['format']}")


def _is_signed(method, path, headers, content):
    """Signature Version 4, worked out from what arrived and without botocore."""
    if not (found := _SIGNATURE.fullmatch(headers.get("authorization", ""))):
        return False
    scope, names, signature = found.groups()
    signed = "".join(f"{name}:{headers[name]}\n" for name in names.split(";"))
    request = "\n".join([method, quote(path), "", signed, names, hashlib.sha256(content).hexdigest()])
    text = (
        f"AWS4-HMAC-SHA256\n{headers['x-amz-date']}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
    )
    key = f"AWS4{SECRET}".encode()
    for step in (*scope.split("/"), text):
        key = hmac.digest(key, step.encode(), "sha256")
    return key.hex() == signature and scope.endswith("/bedrock/aws4_request")
