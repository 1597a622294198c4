"""What the scripted model servers share. A script is a function from what was `Asked` to what is `Said`.

with OpenAIServer(lambda asked: asked.letter_of("Yes.") if asked.shots else "A") as server:
    ...  # tacit run --model openai/scripted --base-url {server.base_url}
"""

import itertools
import json
import re
import socket
import ssl
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal

import pytest

PICTURE_TOKENS = 85


@dataclass(frozen=True)
class Asked:
    """One request, whichever API it came through. Without a picture, all of the last turn is `prompt`."""

    prompt: str
    system: str = ""
    turns: tuple[tuple[str, str], ...] = ()
    preamble: str = ""
    picture: bytes = field(default=b"", repr=False)
    shot_pictures: tuple[bytes, ...] = field(default=(), repr=False)
    follow_ups: tuple[tuple[str, str], ...] = ()
    messages: tuple[tuple[str, tuple[str | bytes, ...]], ...] = field(default=(), repr=False)
    """Each role with its parts, as they came."""
    prefill: str = ""
    model: str = ""
    temperature: float | None = None
    max_tokens: int | None = None
    wants_logprobs: bool = False
    json_schema: Mapping[str, Any] | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    body: Mapping[str, Any] = field(default_factory=dict, repr=False)
    path: str = ""
    at: float = field(default_factory=time.monotonic)

    @property
    def text(self) -> str:
        earlier, later = (map("".join, pairs) for pairs in (self.turns, self.follow_ups))
        return "".join([self.system, *earlier, self.preamble, self.prompt, *later])

    @property
    def tokens(self) -> int:
        return len(self.text) // 4 + PICTURE_TOKENS * (bool(self.picture) + len(self.shot_pictures))

    @property
    def shots(self) -> int:
        return len(self.turns) + (self.preamble + self.prompt).count("\nAnswer: ")

    @property
    def question(self) -> str:
        return self.prompt.rpartition("Question: ")[2].partition("\n")[0]

    @property
    def options(self) -> dict[str, str]:
        return dict(re.findall(r"^([A-J])\. (.*)$", self.prompt, re.MULTILINE))

    def letter_of(self, words: str) -> str:
        """The letter of the first option that has these words."""
        return next(letter for letter, text in self.options.items() if words in text)


@dataclass(frozen=True)
class Said:
    """A reply. A script may return plain text instead."""

    text: str = ""
    stop: Literal["completed", "length", "refusal", "filtered"] = "completed"
    prompt_tokens: int | None = None
    cached_tokens: int = 0
    completion_tokens: int = 1
    model: str | None = None
    logprobs: tuple[tuple[str, Mapping[str, float]], ...] = ()
    """Each generated token, with the likeliest tokens in its place."""

    def tokens_for(self, asked: Asked) -> int:
        return asked.tokens if self.prompt_tokens is None else self.prompt_tokens


@dataclass(frozen=True)
class Failure:
    """An error, in the vendor's own format."""

    status: int
    message: str = "The server had an error."
    code: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Raw:
    """Any HTTP response. Status 0 drops the connection. A body that is an iterator is sent in chunks."""

    status: int
    body: Any = b""
    headers: Mapping[str, str] = field(default_factory=dict)


Script = Callable[[Asked], str | Said | Failure | Raw]


class InvalidRequestError(Exception):
    """The vendor's reference does not allow this request."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InvalidRequestError(message)


class ScriptedServer:
    """Runs the script, which a test may swap at any time, and keeps what was asked."""

    provider: str
    too_long: Failure
    """What this server says when a prompt does not fit."""

    def __init__(self, script: Script = lambda asked: "A", *, key: str | None = None) -> None:
        self.script = script
        self.key = key
        self.asked: list[Asked] = []
        self.peak_in_flight = 0
        self._in_flight = 0
        self._lock = threading.Lock()

    @property
    def key_variable(self) -> str:
        return f"{self.provider.upper()}_API_KEY"

    def respond(self, asked: Asked) -> Said | Failure | Raw:
        with self._lock:
            self.asked.append(asked)
            self._in_flight += 1
            self.peak_in_flight = max(self.peak_in_flight, self._in_flight)
        try:
            said = self.script(asked)
        except Exception:
            traceback.print_exc()
            return Failure(400, f"the script failed: {traceback.format_exc(limit=0)}")
        finally:
            with self._lock:
                self._in_flight -= 1
        return Said(said) if isinstance(said, str) else said


class HostedServer(ScriptedServer):
    """An HTTP API on loopback. A subclass speaks one vendor's format."""

    prefix = ""
    wrong_key = Failure(401, "Incorrect API key provided.")

    def __enter__(self):
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.hosted = self
        self.base_url = f"http://127.0.0.1:{self._http.server_port}{self.prefix}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        self._cached_prefixes = set()
        self.cleanup = ExitStack()
        self.patch = self.cleanup.enter_context(pytest.MonkeyPatch.context())
        for name, value in self.environment().items():
            self.patch.delenv(name, raising=False) if value is None else self.patch.setenv(name, value)
        return self

    def environment(self) -> Mapping[str, str | None]:
        """Variables for its clients while it runs. None unsets one."""
        return {}

    def use_cache(self, messages, marker: str, total: int) -> tuple[int, int]:
        """The tokens read and written, for a cache that ends at the last part with this key."""
        contents = (message["content"] for message in messages)
        parts = [part for one in contents for part in ([{"text": one}] if isinstance(one, str) else one)]
        prefix = parts[: max((at + 1 for at, part in enumerate(parts) if marker in part), default=0)]
        size = min(total, sum(len(part.get("text", "")) for part in prefix) // 4)
        hit = json.dumps(prefix) in self._cached_prefixes
        self._cached_prefixes.add(json.dumps(prefix))
        return (size, 0) if hit else (0, size)

    def __exit__(self, *exception):
        self.cleanup.close()
        self._http.shutdown()
        self._http.server_close()
        for connection in list(self._http.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def require_tls(self, authority):
        """Serve only clients with a certificate from this trustme CA."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.verify_mode = ssl.CERT_REQUIRED
        authority.issue_cert("127.0.0.1").configure_cert(context)
        authority.configure_trust(context)
        self._http.socket = context.wrap_socket(self._http.socket, server_side=True)
        self.base_url = self.base_url.replace("http:", "https:")

    def handle(self, method: str, path: str, headers: Mapping[str, str], content: bytes) -> Raw:
        body = json.loads(content or "{}")
        try:
            authorised = self.key is None or self.key_in(headers) == self.key
            said = self.route(method, path, headers, body) if authorised else self.wrong_key
        except InvalidRequestError as error:
            said = Failure(400, str(error))
        return Raw(said.status, self.error_body(said), said.headers) if isinstance(said, Failure) else said

    def route(self, method: str, path: str, headers: Mapping[str, str], body: Any) -> Failure | Raw:
        raise NotImplementedError

    def key_in(self, headers: Mapping[str, str]) -> str | None:
        raise NotImplementedError

    def error_body(self, failure: Failure) -> Any:
        raise NotImplementedError


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.connections = set()

    def handle_error(self, request, client_address):
        """Clients hang up when a run is cancelled."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        try:
            super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def do_POST(self):
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        raw = self.server.hosted.handle(self.command, self.path, headers, content)
        if raw.status == 0:
            self.close_connection = True
            return
        self.send_response(raw.status)
        for name, value in {"content-type": "application/json", **raw.headers}.items():
            self.send_header(name, value)
        if isinstance(raw.body, Iterator):
            self.send_header("transfer-encoding", "chunked")
            self.end_headers()
            for chunk in itertools.chain(raw.body, [b""]):
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            return
        body = raw.body if isinstance(raw.body, bytes) else json.dumps(raw.body).encode()
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_DELETE = do_POST

    def log_message(self, *arguments):
        """Stay quiet."""


def read_conversation(messages: list[tuple[str, list[str | bytes]]]) -> dict[str, Any]:
    """Fields of `Asked` from (role, parts) pairs, where a part is text or a picture."""
    fields: dict[str, Any] = {}
    if messages[0][0] == "system":
        fields["system"] = "".join(messages.pop(0)[1])
    if messages[-1][0] == "assistant":
        fields["prefill"] = "".join(messages.pop()[1])
    roles = [role for role, _ in messages]
    require(roles == ["user", "assistant"] * (len(roles) // 2) + ["user"], "roles must alternate")
    # Follow-ups can be told from shots only after a question that has a picture and options.
    questions = [
        index for index, (_, parts) in enumerate(messages) if _pictures(parts) and "\nA. " in _text(parts)
    ]
    at = questions[-1] if questions and "Question: " not in _text(messages[-1][1]) else len(messages) - 1
    at = len(messages) - 1 if _pictures(messages[-1][1]) else at
    texts, parts = [_text(parts) for _, parts in messages], messages[at][1]
    place = max((index for index, part in enumerate(parts) if isinstance(part, bytes)), default=-1)
    before = parts[: max(place, 0)]
    return fields | {
        "messages": tuple((role, tuple(filter(None, parts))) for role, parts in messages),
        "turns": tuple(zip(texts[:at:2], texts[1:at:2], strict=True)),
        "shot_pictures": _pictures([*(part for _, parts in messages[:at] for part in parts), *before]),
        "preamble": _text(before),
        "picture": parts[place] if place >= 0 else b"",
        "prompt": _text(parts[place + 1 :]),
        "follow_ups": tuple(zip(texts[at + 1 :: 2], texts[at + 2 :: 2], strict=True)),
    }


def _text(parts):
    return "".join(part for part in parts if isinstance(part, str))


def _pictures(parts):
    return tuple(part for part in parts if isinstance(part, bytes))


def require_media_type(picture: bytes, media_type: str) -> bytes:
    signatures = {"image/jpeg": b"\xff\xd8", "image/png": b"\x89PNG"}
    require(picture.startswith(signatures.get(media_type, b"?")), "the image does not match its media type")
    return picture
