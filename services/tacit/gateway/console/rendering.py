"""Turns a template into a response, and serves the style and scripts that pages name."""

import hashlib
from datetime import UTC
from functools import cache
from http import HTTPStatus
from importlib.resources import files

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import PackageLoader

from tacit.core.settings import ADHOC_SUITE
from tacit.gateway.console import links
from tacit.gateway.console.standing import from_now, measure_title
from tacit.reports import phrases
from tacit.reports.html.templates import asset, chart_library, template_environment
from tacit.v1.orchestrator_pb2 import ACCESS_ROLE_ADMIN, ACCESS_ROLE_SUBMITTER, AccessRole, Caller

_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml", "txt": "text/plain"}
router = APIRouter()


@cache
def _assets() -> dict[str, str]:
    def own(name: str) -> str:
        return (files(__package__) / "assets" / name).read_text(encoding="utf-8")

    return {
        "console.css": asset("page.css") + own("console.css"),
        "console.js": asset("cards.js") + own("console.js"),
        "charts.js": f"{chart_library()}\n{asset('charts.js')}",
        "icon.svg": own("icon.svg"),
        "licences.txt": asset("vendor/LICENSES.txt"),
    }


@cache
def _asset_url(name: str) -> str:
    """The hash lets a browser keep the file until an upgrade changes it."""
    return f"/assets/{name}?v={hashlib.sha256(_assets()[name].encode()).hexdigest()[:12]}"


@router.get("/assets/{name}")
def get_asset(name: str) -> Response:
    if name not in _assets():
        raise HTTPException(HTTPStatus.NOT_FOUND)
    headers = {"Cache-Control": "max-age=31536000, immutable"}
    return Response(_assets()[name], media_type=_MEDIA_TYPES[name.partition(".")[2]], headers=headers)


_TEMPLATES = template_environment(PackageLoader(__package__))
_TEMPLATES.globals |= {"links": links, "asset_url": _asset_url, "ADHOC": ADHOC_SUITE}
_TEMPLATES.filters |= {
    "clipped": phrases.clipped,
    "counted": phrases.counted,
    "percent": phrases.percent,
    "percents": phrases.percents,
    "place": phrases.place,
    "measure_title": measure_title,
    "from_now": from_now,
    "datetime": lambda timestamp: timestamp.ToDatetime(UTC),
    "thousands": "{:,}".format,
}


def render(
    request: Request, caller: Caller | None, template: str, status: int = HTTPStatus.OK, **values: object
) -> Response:
    """`caller` is None where the orchestrator was not asked, or did not answer."""
    caller = caller or Caller()
    role = caller.role
    page = _TEMPLATES.get_template(f"{template}.html.jinja").render(
        path=request.url.path,
        has_token=caller.token_required,
        token_name=caller.name,
        own_runs_only=caller.own_runs_only,
        role=AccessRole.Name(role).removeprefix("ACCESS_ROLE_").lower(),
        may_submit=role >= ACCESS_ROLE_SUBMITTER,
        may_administer=role >= ACCESS_ROLE_ADMIN,
        **values,
    )
    return HTMLResponse(page, status)
