"""Every page of the console, and the page that an error becomes."""

from http import HTTPStatus

from fastapi import APIRouter, Request, Response

from tacit.gateway.callers import token_of
from tacit.gateway.console import actions, answers, comparisons, home, models, rendering, runs, sign_in
from tacit.runtime.http_errors import Failure

_AWAY = ("Tacit is not answering", "Reload the page in a moment. If that does not help, tell its operator.")
_WORDS = {
    HTTPStatus.FORBIDDEN: ("This is not allowed", "Sign in with a token that has the role."),
    HTTPStatus.NOT_FOUND: ("There is nothing here", "Check the address, or look in the list of runs."),
    HTTPStatus.INTERNAL_SERVER_ERROR: ("Something broke", "Try again. If it lasts, tell the operator."),
    HTTPStatus.SERVICE_UNAVAILABLE: _AWAY,
    HTTPStatus.GATEWAY_TIMEOUT: _AWAY,
}
_REFUSED = ("This cannot be done", "Nothing was changed. Go back to the page that you came from.")

PARTS = (home, runs, answers, comparisons, models, actions, sign_in, rendering)
router = APIRouter(include_in_schema=False)
for _part in PARTS:
    router.include_router(_part.router)


def failure_page(request: Request, failure: Failure) -> Response:
    if failure.status == HTTPStatus.UNAUTHORIZED:
        # In place, so that the link from a notice still leads to its page afterwards.
        here = request.scope["raw_path"].decode("latin-1") + (
            f"?{request.url.query}" if request.url.query else ""
        )
        error = failure.message if token_of(request) else ""
        response = sign_in.sign_in_form(
            request, here if request.method == "GET" else "/", error, failure.status
        )
        response.headers["WWW-Authenticate"] = "Bearer"
        return response
    title, advice = _WORDS.get(HTTPStatus(failure.status), _REFUSED)
    return rendering.render(
        request, None, "failure", failure.status, title=title, advice=advice, failure=failure
    )
