"""Signing in and out. The cookie holds the token itself, so the gateway has no session to keep."""

import re
from http import HTTPStatus

from fastapi import APIRouter, Request, Response

from tacit.client import TacitError
from tacit.gateway.callers import Caller, clear_cookie, set_cookie
from tacit.gateway.console.rendering import render
from tacit.gateway.console.visit import Form, see_other
from tacit.runtime.errors import UnauthenticatedError
from tacit.runtime.http_errors import failure_of

# A browser reads "//" and "/\" as the start of another site's address, and drops tabs.
_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")
router = APIRouter()


def sign_in_form(request: Request, next_page: str, error: str = "", status: int = HTTPStatus.OK) -> Response:
    return render(request, None, "sign_in", status, next_page=next_page, error=error)


@router.get("/sign-in")
def sign_in_page(request: Request) -> Response:
    return sign_in_form(request, "/")


@router.post("/sign-in")
def sign_in(request: Request, form: Form) -> Response:
    token, wanted = form.get("token", "").strip(), form.get("next", "")
    next_page = wanted if _OWN_PAGE.fullmatch(wanted) else "/"
    try:
        caller = Caller(request, token).client.get_caller()
    except (TacitError, UnauthenticatedError) as error:
        return sign_in_form(request, next_page, str(error), failure_of(error).status)
    response = see_other(next_page)
    # A server without tokens takes any text, which may be another server's secret.
    if caller.token_required:
        set_cookie(request, response, token)
    return response


@router.post("/sign-out")
def sign_out() -> Response:
    response = see_other("/sign-in")
    clear_cookie(response)
    return response
