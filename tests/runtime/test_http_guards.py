"""The guards around a web application. No request here leaves the process."""

import httpx
import pytest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from tacit.runtime.http_guards import MAX_BODY_BYTES, Guarded, allow_body


async def count(request):
    if "large" in request.query_params:
        allow_body(request, 2 * MAX_BODY_BYTES)
    return PlainTextResponse(str(len(await request.body())), headers={"Cache-Control": "private"})


@pytest.fixture
async def http():
    app = Starlette(routes=[Route("/", count, methods=["GET", "POST"])])
    transport = httpx.ASGITransport(Guarded(app, ["gateway", "*.team.example"], "https://Tacit.example"))
    async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1:8050") as client:
        yield client


@pytest.mark.parametrize(
    "host",
    ["localhost", "127.0.0.1:8050", "[::1]:8050", "[::1]", "Gateway:80", "a.team.example", "tacit.example"],
)
async def test_its_own_hosts_are_answered(http, host):
    assert (await http.get("/", headers={"Host": host})).status_code == 200


@pytest.mark.parametrize(
    "host",
    [
        "",
        "other.example",
        "127.0.0.1.other.example",
        "localhost:80@other.example",
        "a.team.example.other.example",
    ],
)
async def test_other_hosts_are_refused(http, host):
    response = await http.get("/", headers={"Host": host})
    assert response.status_code == 400
    assert "allowed_hosts" in response.json()["error"]["message"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "http://127.0.0.1:8050"}, 200),
        ({"Origin": "https://tacit.example"}, 200),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://127.0.0.1:8051"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
async def test_another_site_may_link_but_not_post(http, headers, status):
    assert (await http.post("/", headers=headers)).status_code == status
    assert (await http.get("/", headers=headers)).status_code == 200


async def test_every_response_has_the_policy_and_keeps_its_own_headers(http):
    page, refusal = await http.get("/"), await http.get("/", headers={"Host": "other.example"})
    for response in (page, refusal):
        assert response.headers["Content-Security-Policy"].startswith(
            "default-src 'none'; script-src 'self';"
        )
    assert (page.headers["Cache-Control"], refusal.headers["Cache-Control"]) == ("private", "no-store")


async def test_a_body_is_limited_with_or_without_its_length(http):
    async def chunks():
        yield bytes(MAX_BODY_BYTES)
        yield b"!"

    assert (await http.post("/", content=bytes(MAX_BODY_BYTES))).status_code == 200
    assert (await http.post("/", headers={"Content-Length": str(MAX_BODY_BYTES + 1)})).status_code == 413
    assert (await http.post("/", content=chunks())).status_code == 413
    assert (await http.post("/?large", content=chunks())).text == str(MAX_BODY_BYTES + 1)
