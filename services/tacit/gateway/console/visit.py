"""What every page's handler takes: the caller's client and role, and a form's fields."""

from http import HTTPStatus
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Depends, Request, Response
from fastapi.responses import RedirectResponse

from tacit.gateway.callers import CallersClient
from tacit.gateway.console.links import run_name
from tacit.gateway.console.rendering import render
from tacit.gateway.console.standing import ShownRun


class Visit:
    """Making one checks the token, before anything else is read."""

    def __init__(self, request: Request, client: CallersClient) -> None:
        self.client = client
        self._request, self._caller = request, client.get_caller()

    def run(self, run_id: str) -> ShownRun:
        return ShownRun(self.client.get_run_summary(run_name(run_id)))

    def page(self, template: str, status: int = HTTPStatus.OK, **values: object) -> Response:
        return render(self._request, self._caller, template, status, **values)


async def _form(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await request.body()).decode(errors="replace")))


Visiting = Annotated[Visit, Depends(Visit)]
Form = Annotated[dict[str, str], Depends(_form)]


def see_other(url: str) -> Response:
    return RedirectResponse(url, HTTPStatus.SEE_OTHER)
