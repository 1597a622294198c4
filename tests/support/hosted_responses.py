"""A scripted server for OpenAI's Responses API, after the types of the `openai` package."""

from tests.support.hosted_openai import OpenAIServer, picture_at
from tests.support.hosted_server import Asked, Failure, Raw, Said, read_conversation, require

_REASONS = {"length": "max_output_tokens", "filtered": "content_filter"}


class ResponsesServer(OpenAIServer):
    provider = "responses"
    key_variable = "OPENAI_API_KEY"
    too_long = Failure(400, "Your input exceeds the context window of this model.", "context_length_exceeded")

    def route(self, method, path, headers, body):
        if (method, path) != ("POST", "/v1/responses"):
            return Failure(404, f"Invalid URL ({method} {path})")
        require(not body.keys() & {"messages", "max_tokens", "seed", "response_format"}, "Unknown parameter.")
        require(body.get("max_output_tokens", 16) >= 16, "Invalid 'max_output_tokens': expected >= 16.")
        asked = Asked(
            **read_conversation([(one["role"], _parts(one)) for one in body["input"]]),
            model=body["model"],
            temperature=body.get("temperature"),
            max_tokens=body.get("max_output_tokens"),
            json_schema=body.get("text", {}).get("format", {}).get("schema"),
            headers=headers,
            body=body,
            path=path,
        )
        said = self.respond(asked)
        if not isinstance(said, Said):
            return said
        text = {"type": "output_text", "text": said.text, "annotations": []}
        part = {"type": "refusal", "refusal": said.text} if said.stop == "refusal" else text
        status = "incomplete" if said.stop in _REASONS else "completed"
        message = {"type": "message", "id": "msg_1", "role": "assistant", "status": status, "content": [part]}
        total = said.tokens_for(asked)
        response = {
            "id": "resp_scripted",
            "object": "response",
            "created_at": 0,
            "model": said.model or asked.model,
            "status": status,
            "error": None,
            "incomplete_details": {"reason": _REASONS[said.stop]} if said.stop in _REASONS else None,
            "output": [{"type": "reasoning", "id": "rs_1", "summary": []}, message],
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": total,
                "input_tokens_details": self.cache_usage(body["input"], asked, said),
                "output_tokens": said.completion_tokens,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": total + said.completion_tokens,
            },
        }
        return Raw(200, response)


def _parts(message):
    if isinstance(message["content"], str):
        return [message["content"]]
    kinds = {"output_text"} if message["role"] == "assistant" else {"input_text", "input_image"}
    require(all(part["type"] in kinds for part in message["content"]), f"Supported values are {kinds}.")
    return [part["text"] if "text" in part else picture_at(part["image_url"]) for part in message["content"]]
