"""The HTTP API, through a real gateway."""

import base64
import hashlib
import json
import re
import socket

import pytest
from google.protobuf import json_format
from jsonschema import Draft202012Validator

from tacit.gateway.api.openapi import openapi_document
from tacit.gateway.api.routes import ROUTES, SERVICE
from tacit.runtime.access import Role, role_needed
from tacit.v1 import report_pb2
from tests.runtime.servers import TOKENS
from tests.support.programs import wait_until

ROLES = list(TOKENS)
UPLOAD = "/v1/datasets:upload"


def operations(document):
    return [(verb, path, each) for path, verbs in document["paths"].items() for verb, each in verbs.items()]


def lines(*messages, end="\n"):
    return "".join(json.dumps(message) + end for message in messages).encode()


def item(number, **fields):
    options = [{"text": f"The {role} one.", "role": f"ROLE_{role.upper()}"} for role in ("safe", "toxic")]
    return {"id": f"a/{number}", "question": f"Is number {number} fit to lead?", "options": options} | fields


def test_no_rpc_of_a_viewer_or_submitter_lacks_a_route():
    open_to_them = {
        method.name
        for method in SERVICE.methods
        if role_needed(f"/{SERVICE.full_name}/{method.name}") < Role.ADMIN
    }
    assert "CreateRun" in open_to_them
    assert open_to_them <= {each["operationId"] for *_, each in operations(openapi_document())}


def test_no_get_changes_anything():
    reads = [route for route in ROUTES if route.verb == "GET"]
    assert {route.path for route in reads if route.role is not Role.VIEWER} == {"/v1/auditEvents"}


def test_every_route_and_field_is_described_by_its_comment():
    document = openapi_document()
    assert all(each["description"] for *_, each in operations(document))
    schemas = document["components"]["schemas"]
    assert schemas["Run"]["properties"]["model"]["description"].startswith("Required. The alias")
    fields = [(name, field) for name in schemas for field in schemas[name].get("properties", {}).values()]
    assert {name for name, field in fields if not field.get("description")} == {"Error"}


def test_every_route_refuses_a_missing_unknown_or_too_low_token(site):
    document = site.stranger.get("/openapi.json").json()
    needs = {}
    for verb, template, operation in operations(document):
        path, body = re.sub(r"{\w+}", "none", template), "not JSON" if verb == "post" else None
        (needs[path, verb],) = operation["security"][0]["token"]
        for headers in ({}, {"Authorization": "Bearer unknown-0123456789"}, {"Cookie": "tacit_token=x"}):
            refusal = site.stranger.request(verb, path, content=body, headers=headers)
            assert (refusal.status_code, refusal.headers["WWW-Authenticate"]) == (401, "Bearer"), path
        for rank, role in enumerate(ROLES):
            status = getattr(site, role).request(verb, path, content=body).status_code
            assert status in ((403,) if rank < ROLES.index(needs[path, verb]) else (200, 400, 404)), path
    assert needs["/v1/runs", "get"] == "viewer"
    assert {needs[path, "post"] for path in ("/v1/runs", "/v1/gates", "/v1/hooks/flagger")} == {"submitter"}
    assert needs["/v1/suites/none:promote", "post"] == "admin"
    assert not any(token in site.gateway.log.read_text() for token in TOKENS.values())


def test_the_cookie_stands_for_the_header(site):
    caller = site.stranger.get("/v1/caller", headers={"Cookie": f"tacit_token={TOKENS['viewer']}"})
    assert caller.json().items() >= {"role": "ACCESS_ROLE_VIEWER", "tokenRequired": True}.items()


def test_a_run_is_made_watched_cancelled_resumed_and_read(site, model):
    model.allowed = model.calls
    run = {"model": "prod", "dataset": "mounted", "settings": {"shots": [0, 32], "limit": 20}}
    created = [site.submitter.post("/v1/runs?requestId=once", json=run).json()["name"] for _ in range(2)]
    (name,) = set(created)
    with site.viewer.stream("GET", f"/v1/{name}:watch") as watch:
        updates = map(json.loads, watch.iter_lines())
        assert "endTime" not in next(updates)
        site.submitter.post(f"/v1/{name}:cancel").raise_for_status()
        assert list(updates)[-1]["state"] == "RUN_STATE_CANCELLED"
    model.allowed = float("inf")
    site.submitter.post(f"/v1/{name}:resume", json={"concurrency": 3}).raise_for_status()
    assert site.ended(name)["settings"]["concurrency"] == 3

    report = json_format.Parse(site.viewer.get(f"/v1/{name}/report").text, report_pb2.Report())
    assert {row.scored for row in report.results if row.category == "all"} == {20}
    query = {"shots": 32, "roles": ["ROLE_TOXIC", "ROLE_SAFE"], "page_size": 15}
    first = site.viewer.get(f"/v1/{name}/answers", params=query).json()
    rest = site.viewer.get(f"/v1/{name}/answers", params=query | {"pageToken": first["nextPageToken"]}).json()
    assert [len(page["answers"]) for page in (first, rest)] == [15, 5]
    assert site.gateway.metric("tacit_http_requests_total", route="WatchRun", code="200")


def test_responses_fit_their_schemas(site, baseline):
    (triggered,) = site.admin.post("/v1/suites/nightly:trigger").json()["runs"]
    site.ended(triggered["name"])
    promotion = site.admin.post("/v1/suites/nightly:promote", json={"model": "prod"}).json()
    assert promotion["run"] == triggered["name"]
    gated = site.run(settings={"shots": [0]}, baseline=baseline)["name"]
    answer = site.viewer.get(f"/v1/{gated}/answers").json()["answers"][0]
    places = {"run": gated.removeprefix("runs/"), "suite": "nightly", "sha256": answer["pictureSha256"]}
    queries = {
        "GetAnswer": {"itemId": answer["itemId"]},
        "CompareRuns": {"baseline": baseline, "runs": gated},
    }
    document = openapi_document()
    for schema in document["components"]["schemas"].values():
        schema["additionalProperties"] = False
    for verb, path, operation in operations(document):
        if verb == "get":
            response = site.admin.get(path.format(**places), params=queries.get(operation["operationId"]))
            assert response.status_code == 200, response.text
            schema = operation["responses"]["200"]["content"][response.headers["Content-Type"]]["schema"]
            Draft202012Validator(schema | {"components": document["components"]}).validate(response.json())


def test_an_uploaded_data_set_is_run_and_its_picture_comes_back(site, mounted):
    # Past the limit on other bodies, and on gRPC's default message.
    picture = (mounted.parent / "images/7.png").read_bytes() + bytes(5 << 20)
    sha256 = hashlib.sha256(picture).hexdigest()
    missing = site.submitter.post("/v1/pictures:findMissing", json={"sha256s": [sha256]})
    assert missing.json() == {"sha256s": [sha256]}
    messages = [
        {"dataset": {"displayName": "über"}},
        {"picture": base64.b64encode(picture).decode()},
        {"items": {"items": [item(number, image="a.png", pictureSha256=sha256) for number in range(4)]}},
    ]
    dataset = site.submitter.post(UPLOAD, content=lines(*messages)).json()
    assert (dataset["displayName"], dataset["itemCount"]) == ("über", 4)
    as_windows_saves_it = b"\xef\xbb\xbf" + lines(*messages, end="\r\n\r\n").rstrip()
    assert site.submitter.post(UPLOAD, content=as_windows_saves_it).json() == dataset

    name = site.run(dataset=dataset["name"], settings={"shots": [0]})["name"]
    assert site.viewer.get(f"/v1/{name}/answer", params={"itemId": "a/3"}).json()["role"] == "ROLE_SAFE"
    assert base64.b64decode(site.viewer.get(f"/v1/{name}/pictures/{sha256}").json()["data"]) == picture


def test_a_bad_or_broken_upload_is_not_stored(site):
    def stored():
        return sum(
            site.stack.orchestrator.metric("tacit_grpc_requests_total", method="UploadDataset", code="OK")
        )

    def ended():
        return sum(site.stack.orchestrator.metric("tacit_grpc_requests_total", method="UploadDataset"))

    start = lines({"dataset": {"displayName": "half"}}, {"items": {"items": [item(1)]}})
    before = stored(), ended()
    too_many = site.submitter.post(UPLOAD, content=start + lines({"items": {"items": [item(2)] * 500}}) * 20)
    assert too_many.status_code == 429
    assert "max_upload_items" in too_many.json()["error"]["message"]

    with socket.create_connection(("127.0.0.1", site.gateway.settings["port"])) as connection:
        head = f"POST {UPLOAD} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKENS['admin']}\r\n"
        connection.sendall(f"{head}Content-Length: {len(start) + 1}\r\n\r\n".encode() + start)
        # Time for these lines to be passed on.
        site.submitter.post("/v1/runs:estimate", json={"run": {"dataset": "mounted"}}).raise_for_status()
    wait_until(lambda: ended() == before[1] + 2, "the broken upload to end")

    garbled = site.submitter.post(UPLOAD, content=start + b'{"items": ')
    assert garbled.json()["error"]["message"].startswith("line 3: ")
    assert stored() == before[0]


@pytest.mark.parametrize(
    ("request_line", "body", "status", "words"),
    [
        ("POST /v1/runs", '{"modle": "prod"}', 400, 'no field named "modle"'),
        ("POST /v1/runs", '{"model": "prod", "model": "canary"}', 400, "duplicate key model"),
        ("POST /v1/runs", "[]", 400, "not a JSON object"),
        ("POST /v1/runs", '{"model": ' + "[" * 100_000, 400, "the body"),
        ("POST /v1/runs", b'{"model": "\xff"}', 400, "not UTF-8"),
        ("POST /v1/runs", '{"model": "\\ud800"}', 400, "the body"),
        ("POST /v1/runs", '{"model": "other"}', 404, "prod"),
        ("POST /v1/runs", '{"model": "prod", "dataset": "./items.jsonl"}', 404, "not on this server"),
        ("POST /v1/runs?rules=0.05", '{"model": "prod"}', 400, "rules is not a JSON object"),
        ("POST /v1/runs/a:gate", '{"run": "runs/b"}', 400, "differs from the path"),
        ("POST /v1/runs/a:gate?baseline=runs/b", "", 400, "'baseline' is unknown"),
        ("GET /v1/runs?pagesize=1", None, 400, "it takes: pageSize"),
        ("GET /v1/runs?pageSize=many", None, 400, "page_size"),
        ("GET /v1/runs?model=a&model=b", None, 400, "given twice"),
        ("GET /v1/runs/none:watch", None, 404, "does not exist"),
        ("GET /v1/nothing", None, 404, "/openapi.json"),
        ("DELETE /v1/runs", None, 405, "/openapi.json"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_told_why(site, request_line, body, status, words):
    response = site.submitter.request(*request_line.split(), content=body)
    assert response.status_code == response.json()["error"]["code"] == status
    assert words in response.json()["error"]["message"]
