"""The web application: the API, the console, and what becomes of their errors."""

import logging

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from tacit.client.errors import TacitError
from tacit.core.errors import DataError
from tacit.gateway.api.router import api_router
from tacit.gateway.callers import Upstream
from tacit.gateway.console.pages import failure_page
from tacit.gateway.console.pages import router as pages
from tacit.runtime.errors import InvalidArgumentError, ServiceError
from tacit.runtime.http_errors import failure_of

logger = logging.getLogger(__name__)
_EXPECTED = (TacitError, ServiceError, DataError, HTTPException, RequestValidationError, ClientDisconnect)


def create_app(upstream: Upstream) -> FastAPI:
    # FastAPI's own pages load scripts from elsewhere, and behind a proxy its redirects lose https.
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.upstream = upstream
    app.include_router(api_router())
    app.include_router(pages)
    # What only the last one catches is a bug, which is raised again, so that uvicorn logs it.
    for kind in (*_EXPECTED, Exception):
        app.add_exception_handler(kind, _answer_failure)
    return app


def _answer_failure(request: Request, error: Exception) -> Response:
    is_api = request.scope["path"].startswith("/v1/")
    if is_api and isinstance(error, HTTPException) and error.status_code in (404, 405):
        error.detail = "no route has this method and path; see /openapi.json"
    elif isinstance(error, RequestValidationError):
        wrong = error.errors()[0]
        error = InvalidArgumentError(f"{wrong['loc'][:2][-1]}: {wrong['msg']}")
    elif isinstance(error, ClientDisconnect):
        error = InvalidArgumentError("the request broke off; send it again")
    failure = failure_of(error)
    if failure.status in (401, 403):
        # The orchestrator's log has only the gateway's address.
        peer = request.client.host if request.client else ""
        logger.warning("%s", failure.message, extra={"code": failure.code.name, "peer": peer})
    response = failure.response() if is_api else failure_page(request, failure)
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response
