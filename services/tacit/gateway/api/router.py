"""Puts the routes, the hooks and /openapi.json together."""

import json
from collections.abc import Awaitable, Callable
from functools import partial

from fastapi import APIRouter, Request, Response

from tacit.gateway.api.calls import JSON, answer
from tacit.gateway.api.flagger import HOOKS, answer_hook
from tacit.gateway.api.openapi import openapi_document
from tacit.gateway.api.routes import ROUTES


def api_router() -> APIRouter:
    router = APIRouter()

    def add(verb: str, path: str, name: str, respond: Callable[[Request], Awaitable[Response]]) -> None:
        async def endpoint(request: Request) -> Response:
            return await respond(request)

        router.add_api_route(path, endpoint, methods=[verb], name=name)

    for route in ROUTES:
        add(route.verb, route.path, route.rpc, partial(answer, route))
    for hook in HOOKS:
        add("POST", hook.path, hook.name, partial(answer_hook, hook))
    document = json.dumps(openapi_document())
    router.add_api_route("/openapi.json", lambda: Response(document, media_type=JSON), name="openapi")
    return router
