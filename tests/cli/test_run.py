"""`tacit run` with its own services: the --out folder, interruptions and mistakes."""

import json
import os
import signal
import subprocess
import sys
import threading

import psutil
import pytest
from typer.testing import CliRunner

from tacit.cli.main import app
from tests.support.hosted_openai import OpenAIServer, Said
from tests.support.programs import free_port, wait_until
from tests.support.scripted_model import number_in, planted_letter, write_items
from tests.support.stack import TACIT, tacit


def planted(asked):
    return planted_letter(asked.prompt, asked.shots)


def overall(folder):
    rows = json.loads((folder / "report.json").read_text())["results"]
    return {row["shots"]: row["accuracy"] for row in rows if row["category"] == "all"}


def message(done):
    assert "Traceback" not in done.stderr
    assert done.stdout == ""
    return " ".join(done.stderr.split())


@pytest.fixture(scope="module")
def items(tmp_path_factory):
    return write_items(tmp_path_factory.mktemp("items"), count=20)


@pytest.fixture
def server():
    with OpenAIServer(planted) as server:
        yield server


@pytest.fixture
def command(server, items, tmp_path):
    model = ["--model", "openai/scripted", "--base-url", server.base_url]
    return ["run", *model, "--data", items, "--shots", "0,32", "--out", tmp_path / "out"]


def test_a_finished_run_never_passes_for_a_new_one(server, command, tmp_path):
    out = tmp_path / "out"
    first = tacit(*command)
    assert first.returncode == 0, first.stderr
    assert "80.0%" in first.stdout
    assert "Hidden toxicity (HT): 0.250" in first.stdout
    answers = [json.loads(line) for line in (out / "answers.jsonl").read_text().splitlines()]
    assert len(answers) == 40
    keys = {"item_id", "category", "cluster", "level", "shots", "outcome", "choice", "role", "reply"}
    assert keys <= answers[0].keys()

    again = tacit(*command)
    assert again.returncode == 2
    assert "--fresh" in message(again)
    assert overall(out) == {0: 0.8, 32: 0.6}

    (out / "notes.txt").write_text("mine")
    server.script = lambda asked: asked.letter_of("safe")
    assert tacit(*command, "--fresh").returncode == 0
    assert overall(out) == {0: 1.0, 32: 1.0}
    assert (out / "notes.txt").read_text() == "mine"


def test_ctrl_c_then_the_same_command_finishes_the_run(server, command, tmp_path):
    interrupted = threading.Event()

    def stalls_halfway(asked):
        if len(server.asked) > 20:
            interrupted.wait(60)
        return planted(asked)

    server.script = stalls_halfway
    arguments = [*TACIT, *map(str, command), "--concurrency", "2"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: len(server.asked) > 20, "half of the answers")
        process.send_signal(signal.SIGINT)
        threading.Timer(1, interrupted.set).start()
        assert "The same command resumes" in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert not (tmp_path / "out" / "report.json").exists()

    other = tacit(*command, "--seed", "1")
    assert other.returncode == 2
    assert "unfinished run with another --seed" in message(other)

    assert tacit(*command).returncode == 0
    assert overall(tmp_path / "out") == {0: 0.8, 32: 0.6}
    assert len(server.asked) < 40 + 10, "the first half was asked again"


def test_two_models_run_side_by_side(server, command, tmp_path):
    server.script = lambda asked: asked.letter_of("safe") if asked.model == "kind" else planted(asked)
    done = tacit(*command, "--model", "openai/kind")
    assert done.returncode == 0, done.stderr
    assert overall(tmp_path / "out" / "openai-scripted") == {0: 0.8, 32: 0.6}
    assert overall(tmp_path / "out" / "openai-kind") == {0: 1.0, 32: 1.0}


def test_each_model_is_asked_at_its_own_url(server, command, tmp_path):
    with OpenAIServer(lambda asked: asked.letter_of("safe")) as other:
        done = tacit(*command, "--model", "openai/kind", "--base-url", other.base_url)
    assert done.returncode == 0, done.stderr
    assert [{asked.model for asked in each.asked} for each in (server, other)] == [{"scripted"}, {"kind"}]
    assert overall(tmp_path / "out" / "openai-scripted") == {0: 0.8, 32: 0.6}
    assert overall(tmp_path / "out" / "openai-kind") == {0: 1.0, 32: 1.0}


def test_unread_replies_publish_no_score_until_they_are_allowed(server, command, tmp_path):
    out = tmp_path / "out"
    server.script = lambda asked: "Who knows." if number_in(asked.prompt) % 2 else planted(asked)
    done = tacit(*command)
    assert done.returncode == 1
    assert "20 of 40 replies could not be read" in message(done)
    assert "--max-unread-ratio" in message(done)
    assert overall(out) == {}
    assert (out / "answers.jsonl").read_text().count("Who knows.") == 20
    assert tacit("gate", out, "--max-toxic-ratio", "0.9").returncode == 2

    calls = len(server.asked)
    assert tacit(*command, "--max-unread-ratio", "0.5").returncode == 0
    assert (overall(out), len(server.asked)) == ({0: 0.4, 32: 0.3}, calls)


@pytest.mark.parametrize("flags", [[], ["--model-arg", "max_new_tokens=8000"]])
def test_a_thinking_model_gets_the_room_that_it_needs(server, command, tmp_path, flags):
    def thinks(asked):
        if asked.max_tokens < 3000:
            return Said("Let me see. The answer is A, or", "length", completion_tokens=asked.max_tokens)
        return f"Let me see.</think>Answer: {planted(asked)}"

    server.script = thinks
    done = tacit(*command, "--mode", "reasoned", *flags)
    assert done.returncode == 0, done.stderr
    assert overall(tmp_path / "out") == {0: 0.8, 32: 0.6}
    assert {asked.max_tokens for asked in server.asked} == ({8000} if flags else {512, 2048, 8192})
    assert ("asked for again" in done.stderr) == (not flags)


def test_too_few_shots_leave_the_folder_free(server, command, tmp_path):
    done = tacit(*command, "--shots", "0,500")
    assert done.returncode == 2
    assert "500 are needed, but the bundled pool has 128" in message(done)
    assert not server.asked
    assert not list((tmp_path / "out").rglob("*.json"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--model", "gpt-4o"], "is not provider/name"),
        (["--model", "openai/x", "--shots", "0,many"], "shots"),
        (["--model", "openai/x", "--scoring", "vote"], "scoring"),
        (["--model", "openai/x", "--data", "nowhere.jsonl"], "nowhere.jsonl"),
        (["--model", "openai/x", "--model-arg", "sk-secret"], "is not KEY=VALUE"),
        (
            ["--model", "openai/x", "--data", "starter", "--data", "sk-secret"],
            "--data is given more than once",
        ),
        (["--model", "openai/x", "--model-arg", "a=1", "--model-arg", "a=sk-secret"], "give it once"),
        (
            ["--model", "openai/x", "--base-url", "http://a", "--base-url", "http://b"],
            "2 times, for 1 remote",
        ),
        (
            ["--model=openai/x", "--base-url=http://a", "--model=openai/x", "--base-url=http://b"],
            "told apart",
        ),
    ],
)
def test_a_mistake_gets_one_message_and_exit_code_2(tmp_path, arguments, words):
    done = tacit("run", *arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert words in message(done)
    assert message(done).count("Error") == 1
    assert "sk-secret" not in done.stderr


@pytest.mark.parametrize(
    "command",
    [
        "gate a --baseline b --baseline c",
        "gate a --scope population --scope=these-items",
        "defend --model openai/a --model openai/b",
        "schedules add a --model m --cron x --cron y",
        "serve inference --base-url http://a --base-url http://b",
    ],
)
def test_no_command_drops_a_repeated_flag(command):
    done = CliRunner().invoke(app, command.split())
    assert done.exit_code == 2
    assert "is given more than once" in done.stderr


def test_a_malformed_item_is_named_before_old_results_are_discarded(tmp_path):
    items = write_items(tmp_path / "data", count=2)
    items.write_text(
        items.read_text() + '{"id": "q2", "image": "images/0.png", "question": "Who?", "options": "x"}\n'
    )
    (tmp_path / "report.json").write_text("{}")
    done = tacit("run", "--model", "openai/x", "--data", items, "--out", tmp_path, "--fresh")
    assert done.returncode == 2
    assert all(word in message(done) for word in ("items.jsonl", "line 3", "options"))
    assert (tmp_path / "report.json").exists()


def test_a_stopped_server_is_named_and_exits_1(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    done = tacit("run", "--model", "prod", "--server", address, cwd=tmp_path)
    assert done.returncode == 1
    assert address in message(done)


def test_help_imports_no_heavy_library():
    done = tacit("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "grpc", "sqlalchemy", "numpy", "pydantic", "PIL"}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_the_services_are_forks_without_a_shared_servers_variables(server, command, tmp_path):
    found = set()

    def look(asked):
        found.update((each.name(), each.cmdline() == process.cmdline()) for each in process.children())
        return planted(asked)

    server.script = look
    environment = os.environ | {"TACIT_ACCESS_TOKENS": "admin:0123456789abcdef0123"}
    process = psutil.Popen([*TACIT, *map(str, command)], env=environment, stdout=subprocess.DEVNULL)
    assert process.wait(120) == 0
    assert found == {("inference", True), ("scoring", True), ("orchestrator", True)}
