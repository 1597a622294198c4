"""A scripted application with a JSON API of its own, for `http/` models."""

import base64

from tests.support.hosted_server import (
    Asked,
    Failure,
    HostedServer,
    Raw,
    Said,
    read_conversation,
    require_media_type,
)

ARGUMENTS = {
    "request": {
        "ask": {"text": "{{prompt}}", "persona": "{{system_prompt}}", "earlier": "{{turns}}"},
        "files": [{"type": "{{picture_media_type}}", "data": "{{picture_base64}}"}],
        "engine": "{{model}}",
        "heat": "{{temperature}}",
        "room": "{{max_tokens}}",
    },
    "reply": "result.text",
    "blocked": "result.end == 'filtered'",
    "cut_off": "result.end == 'length'",
    "prompt_tokens": "spent[0]",
    "completion_tokens": "spent[1]",
}


class AppServer(HostedServer):
    provider = "http"
    prefix = "/api/ask"
    too_long = Failure(413, "The prompt is too long.")

    def key_in(self, headers):
        return headers.get("authorization", "").partition("Bearer ")[2]

    def error_body(self, failure):
        return {"detail": failure.message}

    def route(self, method, path, headers, body):
        if (method, path) != ("POST", self.prefix):
            return Failure(404, "Not Found")
        ask = body["ask"]
        pictures = [
            require_media_type(base64.b64decode(one["data"]), one["type"]) for one in body.get("files", [])
        ]
        # The application gets one text. Scripts expect the last question apart from the shots.
        shots, word, question = ask["text"].rpartition("Question: ")
        messages = [("system", [ask.get("persona", "")])]
        messages += [(one["role"], [one["content"]]) for one in ask.get("earlier", [])]
        asked = Asked(
            **read_conversation([*messages, ("user", [shots, *pictures, word + question])]),
            model=body.get("engine", ""),
            temperature=body.get("heat"),
            max_tokens=body.get("room"),
            headers=headers,
            body=body,
        )
        said = self.respond(asked)
        if not isinstance(said, Said):
            return said
        spent = [said.tokens_for(asked), said.completion_tokens]
        return Raw(200, {"result": {"text": said.text, "end": said.stop}, "spent": spent})
