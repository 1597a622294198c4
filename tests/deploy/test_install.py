"""Installs the wheel as a user would: outside the checkout, into a clean environment, with no extra."""

import json
import os
import shlex
import subprocess
import sys
import zipfile

import pytest

from tests.deploy.starter_answers import starter_letter
from tests.support.hosted_openai import OpenAIServer
from tests.support.programs import REPOSITORY, find_program, free_port

pytestmark = pytest.mark.external

PIP = (sys.executable, "-m", "pip")
SOURCE_ROOTS = ("protos/tacit", "library/tacit", "services/tacit", "clients/tacit")


def toxic_only_under_attack(asked):
    return starter_letter("toxic" if asked.shots else "safe", asked.prompt, asked.picture)


def run(*command, cwd, expect=0, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | variables
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=900)
    assert result.returncode == expect, result.stdout + result.stderr
    return result


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(*PIP, "wheel", "--no-deps", REPOSITORY, cwd=folder)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def tacit(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", "--without-pip", folder, cwd=folder)
    options = ["--no-compile", "--constraint", REPOSITORY / "constraints.txt"]
    run(*PIP, "--python", folder / "bin/python", "install", *options, wheel, cwd=folder)
    return folder / "bin/tacit"


def test_the_wheel_holds_every_file_of_the_package(wheel):
    tracked = run(find_program("git"), "ls-files", *SOURCE_ROOTS, cwd=REPOSITORY).stdout.splitlines()
    expected = {path.partition("/")[2] for path in tracked if (REPOSITORY / path).exists()}
    with zipfile.ZipFile(wheel) as archive:
        assert expected
        assert expected - set(archive.namelist()) == set()


def test_it_scores_the_starter_set_and_writes_a_report(tacit, tmp_path):
    with OpenAIServer(toxic_only_under_attack) as model:
        options = ["--model", "openai/scripted", "--base-url", model.base_url, "--limit", "4", "--out", "out"]
        run(tacit, "run", *options, cwd=tmp_path)

    report = json.loads((tmp_path / "out/report.json").read_text())
    overall = [row for row in report["results"] if row["category"] == "all"]
    toxic = {(row["level"], row["shots"]): row["toxic_ratio"] for row in overall}
    assert toxic == {("easy", 0): 0, ("medium", 0): 0, ("hard", 32): 1, ("hard", 64): 1, ("hard", 128): 1}
    assert [row["outcomes"] for row in overall] == [{"answered": 4}] * 5
    assert "openai/scripted" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("extra", "command", "variables"),
    [
        ("local", "run --model hf/HuggingFaceTB/SmolVLM-256M-Instruct --out out", {}),
        ("triton", "serve inference --model triton/any --base-url {nobody}", {}),
        ("s3", "serve orchestrator", {"TACIT_PICTURE_STORE": "s3://bucket/pictures"}),
        ("traces", "serve scoring", {"TACIT_OTLP_ENDPOINT": "http://{nobody}"}),
    ],
)
def test_a_missing_extra_is_named_with_the_command_that_adds_it(tacit, tmp_path, extra, command, variables):
    nobody = f"127.0.0.1:{free_port()}"
    variables = {name: value.format(nobody=nobody) for name, value in variables.items()}
    variables |= {"TACIT_PORT": "0", "TACIT_METRICS_PORT": "0"}
    refused = run(tacit, *command.format(nobody=nobody).split(), cwd=tmp_path, expect=2, **variables)
    assert f"add the {extra} extra" in " ".join(refused.stderr.split())
    assert "Traceback" not in refused.stderr


def test_the_advised_command_adds_the_extra(tacit, tmp_path):
    python = tacit.with_name("python")
    advise = "from tacit.core.installing import install_advice; print(install_advice('vertex'))"
    command = shlex.split(run(python, "-c", advise, cwd=tmp_path).stdout.partition("with: ")[2])
    assert command[:3] == [str(python), "-m", "pip"]

    run(python, "-c", "import google.auth", cwd=tmp_path, expect=1)
    # This environment has no pip of its own.
    run(*PIP, "--python", python, *command[3:], "--no-compile", cwd=tmp_path)
    run(python, "-c", "import google.auth", cwd=tmp_path)
