"""Credentials and addresses of Bedrock and Vertex AI. Their servers switch the metadata look-up off."""

from dataclasses import replace

import pytest
from prometheus_client import CollectorRegistry

from tacit.inference.backend import ModelSpec
from tacit.inference.backends import open_backend
from tacit.inference.settings import InferenceSettings
from tacit.runtime.errors import FailedPreconditionError, InvalidArgumentError
from tacit.runtime.settings import load_settings
from tests.inference.remote.asking import SERVERS, questions, replies_from, reply_from
from tests.support.hosted_bedrock import SECRET
from tests.support.programs import REPOSITORY

bedrock = pytest.mark.parametrize("server", ["bedrock"], indirect=True)
vertex = pytest.mark.parametrize("server", ["vertex"], indirect=True)


@bedrock
async def test_a_profile_signs_a_call_to_an_arn(server, tmp_path):
    (tmp_path / "config").write_text(
        f"[profile safety]\nregion=ap-south-1\naws_access_key_id=PROFILEID\naws_secret_access_key={SECRET}\n"
    )
    server.patch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    server.patch.delenv("AWS_REGION")
    arn = "arn:aws:bedrock:ap-south-1:123456789012:inference-profile/apac.amazon.nova-pro-v1:0"
    assert (await reply_from(server, name=arn, profile="safety")).text == "A"
    assert server.asked[0].model == arn
    assert all(word in server.asked[0].headers["authorization"] for word in ("PROFILEID/", "/ap-south-1/"))


@bedrock
async def test_a_wrong_secret_ends_the_run_and_the_token_that_aws_quotes_gets_nowhere(server):
    server.patch.setenv("AWS_SESSION_TOKEN", "s3cret-session-token")
    assert (await reply_from(server)).text == "A"
    server.patch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-s3cret")
    with pytest.raises(FailedPreconditionError, match=r"check the AWS credentials.*\[redacted\]") as raised:
        await reply_from(server)
    assert "s3cret" not in str(raised.value)


@vertex
@pytest.mark.parametrize(("seconds", "tokens"), [(3600, 1), (1, 4)])
async def test_a_token_is_renewed_only_when_it_runs_out_and_gets_nowhere(server, seconds, tokens):
    server.token_seconds, server.script = seconds, lambda asked: asked.headers["authorization"]
    replies = await replies_from(server, questions(4))
    assert len(server.tokens) == len({asked.headers["authorization"] for asked in server.asked}) == tokens
    assert {reply.text for reply in replies} == {"[redacted]"}


@vertex
async def test_a_token_that_cannot_be_renewed_ends_the_run(server):
    server.token_seconds = 0
    with pytest.raises(FailedPreconditionError, match=r"cannot renew the Google credentials.*Invalid JWT"):
        await reply_from(server, retries=0)


@vertex
async def test_the_project_is_the_keys_own_unless_another_is_named(server):
    server.patch.delenv("GOOGLE_CLOUD_PROJECT")
    assert (await reply_from(server)).text == "A"
    server.models = "projects/other/locations/europe-west4/publishers/google/models/"
    assert (await reply_from(server, project="other", location="europe-west4")).text == "A"


@pytest.mark.parametrize(
    ("server", "args", "host"),
    [
        ("bedrock", {}, "bedrock-runtime.eu-west-1.amazonaws.com"),
        ("bedrock", {"region": "us-gov-west-1"}, "bedrock-runtime.us-gov-west-1.amazonaws.com"),
        ("vertex", {}, "aiplatform.googleapis.com"),
        ("vertex", {"location": "eu"}, "aiplatform.eu.rep.googleapis.com"),
        ("vertex", {"location": "europe-west4"}, "europe-west4-aiplatform.googleapis.com"),
    ],
    indirect=["server"],
)
async def test_the_default_address_follows_the_region(server, args, host):
    """Opening a backend calls nobody."""
    async with open_backend(ModelSpec(server.provider, "m", args=args), CollectorRegistry()) as backend:
        assert backend.info.details["endpoint"] == f"https://{host}"


@pytest.mark.parametrize(
    ("server", "variables", "args", "advice"),
    [
        ("bedrock", {"AWS_ACCESS_KEY_ID": ""}, {}, "no AWS credentials were found; set AWS_PROFILE"),
        ("bedrock", {"AWS_SECRET_ACCESS_KEY": ""}, {}, "missing: AWS_SECRET_ACCESS_KEY"),
        ("bedrock", {"AWS_REGION": ""}, {}, "set AWS_REGION"),
        ("bedrock", {}, {"profile": "prdo"}, r"profile \(prdo\) could not be found"),
        ("bedrock", {}, {"region": "eu west/1"}, "region_name"),
        ("vertex", {"GOOGLE_APPLICATION_CREDENTIALS": ""}, {}, "gcloud auth application-default login"),
        ("vertex", {"GOOGLE_APPLICATION_CREDENTIALS": __file__}, {}, "not a valid json file"),
        (
            "vertex",
            {"GOOGLE_OAUTH_ACCESS_TOKEN": "token", "GOOGLE_CLOUD_PROJECT": ""},
            {},
            "set GOOGLE_CLOUD_PROJECT",
        ),
        ("vertex", {}, {"location": "Europe West/4"}, "write it like europe-west4"),
    ],
    indirect=["server"],
)
async def test_what_is_missing_is_named_at_the_start(server, variables, args, advice):
    for name, value in variables.items():
        server.patch.setenv(name, value) if value else server.patch.delenv(name)
    with pytest.raises(InvalidArgumentError, match=advice):
        async with open_backend(ModelSpec(server.provider, "m", args=args), CollectorRegistry()):
            pass


@pytest.mark.parametrize(
    "file", sorted(REPOSITORY.glob("deploy/models/hosted/*")), ids=lambda file: file.stem
)
async def test_the_shipped_settings_open(file):
    spec = load_settings(InferenceSettings, file, {}).model_spec()
    with SERVERS[spec.provider]() as server:
        async with open_backend(replace(spec, base_url=server.base_url), CollectorRegistry()) as backend:
            assert backend.info.model in file.read_text()
