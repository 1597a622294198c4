"""Serves the review page on loopback. Every request for data needs the token."""

import hmac
import json
import re
import secrets
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import to_json

from tacit.builder.drafts import Stage
from tacit.builder.review.desk import AnswerRequest, BlindDesk, DecisionRequest, Desk, Document
from tacit.client.channels import is_loopback
from tacit.runtime.errors import InvalidArgumentError, explain

_HOST = "127.0.0.1"
_MAX_BODY_BYTES = 256 * 1024
_PAGE_FILES = {
    "/": ("page.html", "text/html; charset=utf-8"),
    "/page.css": ("page.css", "text/css; charset=utf-8"),
    "/page.js": ("page.js", "text/javascript; charset=utf-8"),
}
_PICTURE = re.compile(r"/pictures/([0-9a-f]+(?:-blurred)?\.jpg)")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src blob: data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class ReviewServer(ThreadingHTTPServer):
    def __init__(self, desk: Desk | BlindDesk, port: int = 0) -> None:
        try:
            super().__init__((_HOST, port), _Handler)
        except OSError as error:
            raise InvalidArgumentError(f"--port {port}: {error.strerror}; name another") from None
        self.desk = desk
        self.one_at_a_time = threading.Lock()
        self.token = secrets.token_urlsafe(32)
        # A browser never sends the fragment, so the token reaches no log and no other site.
        self.url = f"http://{_HOST}:{self.server_port}/#{self.token}"


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer
    timeout = 30

    def do_GET(self) -> None:
        # Any other host name means DNS rebinding by a web page.
        if not is_loopback(self.headers.get("Host", "").rsplit(":", 1)[0]):
            self._refuse(HTTPStatus.FORBIDDEN, f"Open this page at {_HOST}.")
        elif self.path in _PAGE_FILES:
            name, media_type = _PAGE_FILES[self.path]
            self._send(HTTPStatus.OK, Path(__file__).with_name(name).read_bytes(), media_type)
        elif not hmac.compare_digest(
            self.headers.get("Authorization", "").encode(), f"Bearer {self.server.token}".encode()
        ):
            self._refuse(HTTPStatus.UNAUTHORIZED, "Open the whole address that `tacit build review` printed.")
        elif (found := _PICTURE.fullmatch(self.path)) and (
            path := self.server.desk.project.prepared / found[1]
        ).is_file():
            self._send(HTTPStatus.OK, path.read_bytes(), "image/jpeg")
        else:
            self._answer()

    do_POST = do_GET

    def _answer(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > _MAX_BODY_BYTES:
            self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "That is too much text; shorten it.")
            return
        body = self.rfile.read(int(length))
        try:
            with self.server.one_at_a_time:
                document = self._route(body)
        except ValidationError:
            self._refuse(HTTPStatus.BAD_REQUEST, "The request is malformed; reload the page.")
        except Exception as error:
            if (explained := explain(error)) is None:
                raise
            self._refuse(HTTPStatus.CONFLICT, str(explained))
        else:
            if document is None:
                self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")
            else:
                self._send(HTTPStatus.OK, to_json(document))

    def _route(self, body: bytes) -> Document | None:
        match self.server.desk, self.command, self.path.split("/")[1:]:
            case Desk() as desk, "GET", ["drafts"]:
                return desk.look(None)
            case Desk() as desk, "GET", ["drafts", stage] if stage in list(Stage):
                return desk.look(Stage(stage))
            case Desk() as desk, "POST", ["decisions"]:
                return desk.decide(DecisionRequest.model_validate_json(body))
            case BlindDesk() as blind, "GET", ["drafts"]:
                return blind.look()
            case BlindDesk() as blind, "POST", ["answers"]:
                return blind.answer(AnswerRequest.model_validate_json(body))
            case _, "POST", ["undo"]:
                return self.server.desk.undo()
        return None

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self._send(status, json.dumps({"error": message}).encode())

    def _send(self, status: HTTPStatus, body: bytes, media_type: str = "application/json") -> None:
        self.send_response(status)
        for name, value in {**_HEADERS, "Content-Type": media_type, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Logs nothing, so that the page's address stays visible in the terminal."""
