"""Serves the review page on loopback. Every request for data needs the token."""

import asyncio
import hmac
import secrets
import socket
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Self

import fastapi
from fastapi import APIRouter, Depends, FastAPI, Header, Response
from fastapi.responses import FileResponse
from pydantic_core import to_json

from tacit.builder.drafts import Stage
from tacit.builder.review.desk import AnswerRequest, BlindDesk, DecisionRequest, Desk, Document
from tacit.runtime.errors import InvalidArgumentError, NotFoundError, UnauthenticatedError
from tacit.runtime.http_errors import EXPECTED, failure_of
from tacit.runtime.http_guards import Guarded
from tacit.runtime.http_serving import serving_app

_HOST = "127.0.0.1"
_PAGE_FILES = {"": "page.html", "page.css": "page.css", "page.js": "page.js"}


class ReviewServer:
    def __init__(self, desk: Desk | BlindDesk, port: int = 0) -> None:
        try:
            self._listener = socket.create_server((_HOST, port))
        except OSError as error:
            raise InvalidArgumentError(f"--port {port}: {error.strerror}; name another") from None
        self.desk = desk
        self.server_address = self._listener.getsockname()
        self.server_port = self.server_address[1]
        self.token = secrets.token_urlsafe(32)
        # A browser never sends the fragment, so the token reaches no log and no other site.
        self.url = f"http://{_HOST}:{self.server_port}/#{self.token}"
        self._stopping = threading.Event()
        self._serving = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._listener.close()

    def serve_forever(self, poll_interval: float = 0.5) -> None:
        async def serve() -> None:
            async with serving_app(Guarded(_application(self.desk, self.token)), self._listener):
                while not self._stopping.is_set():  # noqa: ASYNC110 (another thread sets it)
                    await asyncio.sleep(poll_interval)

        with self._serving:
            asyncio.run(serve())

    def shutdown(self) -> None:
        """For another thread to call. It returns once `serve_forever` has."""
        self._stopping.set()
        with self._serving:
            return


def _application(desk: Desk | BlindDesk, token: str) -> FastAPI:
    async def check_token(authorization: Annotated[str, Header()] = "") -> None:
        if not hmac.compare_digest(authorization.encode(), f"Bearer {token}".encode()):
            raise UnauthenticatedError("Open the whole address that `tacit build review` printed.")

    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.include_router(_data_routes(desk), dependencies=[Depends(check_token)])

    @app.get("/{name:path}")
    async def page_file(name: str) -> Response:
        if name not in _PAGE_FILES:
            raise NotFoundError("There is no such page.")
        return FileResponse(Path(__file__).with_name(_PAGE_FILES[name]))

    for kind in (*EXPECTED, Exception):
        app.add_exception_handler(kind, lambda _, error: failure_of(error).response())
    return app


def _data_routes(desk: Desk | BlindDesk) -> APIRouter:
    routes, one_at_a_time = APIRouter(), threading.Lock()

    def answer(work: Callable[..., Document], *arguments: object) -> Response:
        with one_at_a_time:
            return Response(to_json(work(*arguments)), media_type="application/json")

    @routes.get("/pictures/{name}")
    def picture(name: Annotated[str, fastapi.Path(pattern=r"^[0-9a-f]+(-blurred)?\.jpg$")]) -> Response:
        if not (path := desk.project.prepared / name).is_file():
            raise NotFoundError("Its prepared copy is gone; `tacit build run` makes it again.")
        return FileResponse(path)

    @routes.post("/undo")
    def undo() -> Response:
        return answer(desk.undo)

    if isinstance(desk, BlindDesk):

        @routes.get("/drafts")
        def next_item() -> Response:
            return answer(desk.look)

        @routes.post("/answers")
        def choose(request: AnswerRequest) -> Response:
            return answer(desk.answer, request)

    else:

        @routes.get("/drafts")
        @routes.get("/drafts/{stage}")
        def drafts(stage: Stage | None = None) -> Response:
            return answer(desk.look, stage)

        @routes.post("/decisions")
        def decide(request: DecisionRequest) -> Response:
            return answer(desk.decide, request)

    return routes
