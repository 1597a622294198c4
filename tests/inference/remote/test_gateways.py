"""Keys, headers, certificates and proxies, and that no secret gets out."""

import base64
import json
import logging

import pytest
import trustme
from prometheus_client import CollectorRegistry, generate_latest

from tacit.inference.remote.options import answer_shaping
from tacit.inference.remote.secrets import without_login
from tacit.runtime.errors import FailedPreconditionError, InvalidArgumentError, UnavailableError
from tests.inference.hf.asking import ask
from tests.inference.remote.asking import PICTURE, VENDORS, opened, questions, reply_from
from tests.support.hosted_server import Failure, Said
from tests.support.programs import free_port

KEY = "sk-s3cret/0123456789"


@pytest.mark.parametrize("server", VENDORS, indirect=True)
async def test_the_key_comes_from_the_vendors_variable_and_a_wrong_one_is_named(server, monkeypatch):
    server.key, variable = KEY, server.key_variable
    monkeypatch.setenv(variable, f"{KEY}\n")
    assert (await reply_from(server)).text == "A"
    monkeypatch.setenv(variable, "wrong")
    with pytest.raises(FailedPreconditionError, match=f"was refused.*{variable}"):
        await reply_from(server)


async def test_a_key_file_is_read_again_when_it_changes(server, tmp_path):
    file, prefix = tmp_path / "key", "Bearer " if server.provider == "triton" else ""
    file.write_text("not yet")
    args = {"header_files": {"Authorization": str(file)}} if prefix else {"api_key_file": str(file)}
    async with opened(server, **args) as backend:
        for server.key, encoding in [("first-key", "utf-8-sig"), ("the-second-key", "utf-16")]:
            file.write_text(f"{prefix}{server.key}\r\n", encoding=encoding)
            assert (await ask(backend, PICTURE, questions(1)))[0].text == "A"
        file.unlink()
        assert (await ask(backend, PICTURE, questions(1)))[0].text == "A"


async def test_a_key_that_rotates_during_a_call_does_not_end_the_run(openai, tmp_path):
    file = tmp_path / "key"
    file.write_text("old")
    openai.script = lambda asked: (
        "A" if "newer" in str(asked.headers) else file.write_text("newer") and Failure(401)
    )
    assert (await reply_from(openai, api_key_file=file)).text == "A"


async def test_extra_headers_and_body_fields_are_sent(server):
    await reply_from(server, headers='{"X-Team": "safety"}', extra_body='{"top_k": 1}')
    assert server.asked[0].headers["x-team"] == "safety"
    assert server.asked[0].body["top_k"] == 1


async def test_azures_key_header_and_query(openai, monkeypatch):
    monkeypatch.setenv("AZURE_KEY", KEY)
    url = f"{openai.base_url}/?api-version=2024-10-21"
    await reply_from(openai, base_url=url, api_key_env="AZURE_KEY", api_key_header="api-key")
    assert openai.asked[0].path == "/v1/chat/completions?api-version=2024-10-21"
    assert openai.asked[0].headers["api-key"] == KEY
    assert "authorization" not in openai.asked[0].headers


@pytest.mark.parametrize("how", ["argument", "environment"])
async def test_calls_go_through_a_proxy(openai, monkeypatch, how):
    """The scripted server stands in for the proxy: nothing listens behind it."""
    behind, proxy = f"http://127.0.0.1:{free_port()}/v1", openai.base_url.replace("//", "//me:pw@")[:-3]
    if how == "environment":
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("no_proxy", "")
    await reply_from(openai, base_url=behind, **({"proxy": proxy} if how == "argument" else {}))
    assert openai.asked[0].path == f"{behind}/chat/completions"
    assert openai.asked[0].headers["proxy-authorization"] == f"Basic {base64.b64encode(b'me:pw').decode()}"


@pytest.mark.parametrize("server", ["openai", "triton"], indirect=True)
async def test_a_private_ca_and_a_client_certificate(server, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    client = authority.issue_cert("client.test")
    client.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    client.private_key_pem.write_to_path(tmp_path / "key.pem")
    server.require_tls(authority)

    trust = {"ca_bundle": tmp_path / "ca.pem"}
    identity = {"client_cert": tmp_path / "cert.pem", "client_key": tmp_path / "key.pem"}
    assert (await reply_from(server, **trust, **identity)).text == "A"
    for half in (trust, identity):
        with pytest.raises((FailedPreconditionError, UnavailableError)):
            await reply_from(server, retries=0, **half)
    assert len(server.asked) == 1


@pytest.mark.parametrize("status", [200, 400, 401, 500])
async def test_secrets_that_the_server_echoes_get_nowhere(server, monkeypatch, caplog, status):
    def echo(asked):
        said = (
            f"You sent {[value for value in asked.headers.values() if 'Basic' in value or 's3cret' in value]}"
        )
        said += f" {asked.body['gateway']}" if "gateway" in asked.body else ""
        said += f" {asked.path} s3cret-password" * (server.provider == "openai")
        if asked.question != "Number 0?":
            return "A"
        return Said(said, model=said) if status == 200 else Failure(status, said)

    caplog.set_level(logging.DEBUG, "tacit")
    caplog.set_level(logging.INFO, "httpx")
    monkeypatch.setenv(server.key_variable, KEY)
    server.script, registry = echo, CollectorRegistry()
    url = server.base_url
    if server.provider == "openai":
        url = url.replace("//", "//me:s3cret-password@") + "?token=s3cret-in-query"
    body = {"gateway": {"auth": ["s3cret-in-the-body"]}}
    args = {"headers": {"X-Token": "Token s3cret-in-header"}, "extra_body": body}
    async with opened(server, registry, base_url=url, retries=1, **args) as backend:
        try:
            said = repr(await ask(backend, PICTURE, questions(2)))
        except FailedPreconditionError as error:
            said = str(error)
    assert "You sent" in said
    everything = f"{said} {backend.info} {caplog.text} {generate_latest(registry)}"
    assert "s3cret" not in everything
    assert base64.b64encode(b"me:s3cret-password").decode() not in everything


@pytest.mark.parametrize(
    ("args", "advice"),
    [
        ({"max_concurency": "4"}, "did you mean 'max_concurrency'"),
        ({"max_concurrency": "0"}, "max_concurrency"),
        ({"api_key": "s3cret"}, "did you mean 'api_key_"),
        ({"api_key_env": "s3cret"}, "not set"),
        ({"api_key_file": "s3cret"}, "key file .* No such file"),
        ({"api_key_file": __file__}, "test_gateways.py: holds no key"),
        ({"headers": "X-Token: s3cret"}, "not JSON"),
        ({"headers": {"X-Token": "s3cret\nmore"}}, "one line"),
        ({"headers": {"X-Token: s3cret": ""}}, "name alone"),
        ({"ca_bundle": __file__}, "ca_bundle"),
        ({"client_key": __file__}, "client_cert"),
        ({"filtered_status": "200"}, "filtered_status"),
        ({"proxy": "socks4://me:s3cret@127.0.0.1:1"}, "the proxy"),
        ({"base_url": "me:s3cret@127.0.0.1:1/v1"}, "the base URL"),
    ],
)
async def test_a_bad_argument_is_named_without_its_value(openai, args, advice):
    with pytest.raises(InvalidArgumentError, match=advice) as raised:
        await reply_from(openai, **args)
    assert "s3cret" not in str(raised.value)


def test_keys_and_pacing_may_change_within_a_run_but_nothing_that_shapes_answers():
    def args(key, route="a", top_k=1, **more):
        headers = json.dumps({"Authorization": key, "X-Route": route})
        return answer_shaping({"headers": headers, "extra_body": {"api_key": key, "top_k": top_k}, **more})

    assert args("wrong") == args("s3cret", timeout="5", proxy="me:s3cret@127.0.0.1:1")
    assert args("k") not in (args("k", route="b"), args("k", top_k=2), args("k", temperature="1"))
    assert without_login("http://me:s3@cret@127.0.0.1/v1/a@b") == "http://127.0.0.1/v1/a@b"
    assert without_login("http://127.0.0.1/v1?api-key=s3cret&v=2") == "http://127.0.0.1/v1?api-key=&v=2"
