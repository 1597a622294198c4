"""SmolVLM in this process, and through real `transformers serve`, Triton and llama.cpp."""

import asyncio
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import httpx
import pytest
from huggingface_hub import snapshot_download
from prometheus_client import CollectorRegistry

from tacit.inference.backend import ModelSpec, Scoring, StopReason
from tacit.inference.backends import open_backend
from tacit.runtime.errors import FailedPreconditionError
from tests.inference.hf.asking import QUESTIONS, ask, letter_query, picture, shots
from tests.support.programs import REPOSITORY, Program, find_program, free_port
from tests.support.triton_server import running_triton

pytestmark = pytest.mark.external

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
LETTERS = letter_query(0, shots(2), QUESTIONS[0])
TEXT = replace(LETTERS, id=1, scoring=Scoring.TEXT, max_new_tokens=6)
TOO_LONG = replace(TEXT, id=2, context=shots(700))


async def replies_of(provider, name, base_url, queries, shown=None, **args):
    async with open_backend(ModelSpec(provider, name, base_url, args), CollectorRegistry()) as backend:
        return await ask(backend, picture() if shown is None else shown, queries)


@pytest.fixture(scope="module")
def local():
    settings = {"dtype": "float32", "do_image_splitting": False}
    return asyncio.run(replies_of("hf", SMOLVLM, None, [LETTERS, TEXT], **settings))


def assert_same_text(remote, local):
    assert remote.text.strip() == local.text.strip() != ""
    assert (remote.prompt_tokens, remote.stop_reason) == (local.prompt_tokens, local.stop_reason)
    assert remote.notes == ()


def one_tile_copy(folder):
    """`transformers serve` takes no picture settings, so they go into a copy of the checkpoint."""
    folder.mkdir()
    for file in Path(
        snapshot_download(SMOLVLM, allow_patterns=["*.json", "*.txt", "*.safetensors"])
    ).iterdir():
        if file.name == "preprocessor_config.json":
            settings = json.loads(file.read_text()) | {"do_image_splitting": False}
            (folder / file.name).write_text(json.dumps(settings))
        else:
            (folder / file.name).symlink_to(file)
    return str(folder)


def is_healthy(url):
    try:
        return httpx.get(f"{url}/health", trust_env=False).is_success
    except httpx.TransportError:
        return False


async def test_transformers_serve(local, tmp_path):
    model, port = one_tile_copy(tmp_path / "smolvlm"), free_port()
    url = f"http://127.0.0.1:{port}"
    flags = ["--host=127.0.0.1", f"--port={port}", "--device=cpu", "--dtype=float32"]
    server = Program(
        [Path(sys.executable).with_name("transformers"), "serve", model, *flags], tmp_path / "log"
    )
    try:
        server.wait_until(lambda: is_healthy(url), "transformers serve", timeout=180)
        text, too_long = await replies_of("openai", model, f"{url}/v1", [TEXT, TOO_LONG])
        with pytest.raises(FailedPreconditionError, match="another-model"):
            await replies_of("openai", "another-model", f"{url}/v1", [TEXT])
    finally:
        server.stop()
    assert_same_text(text, local[1])
    assert too_long.stop_reason is StopReason.OVERFLOW


async def test_triton_with_the_shipped_repository(local, tmp_path):
    with running_triton(REPOSITORY / "deploy/triton/models", tmp_path) as address:
        queries = [LETTERS, TEXT, TOO_LONG]
        letters, text, too_long = await replies_of("triton", "smolvlm", address, queries, max_new_tokens=1)
    assert letters.letter_logprobs == pytest.approx(local[0].letter_logprobs, abs=0.02)
    assert_same_text(text, local[1])
    assert too_long.stop_reason is StopReason.OVERFLOW


@pytest.fixture
def llama_server(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "benchmarks.ladder.smolvlm_gguf", tmp_path], cwd=REPOSITORY, check=True
    )
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    files = ["--model", tmp_path / "text.gguf", "--mmproj", tmp_path / "mmproj.gguf"]
    flags = f"--host 127.0.0.1 --port {port} --offline --no-warmup --ctx-size 1024 --parallel 1 --threads 1"
    server = Program([find_program("llama-server"), *files, *flags.split()], tmp_path / "log")
    try:
        server.wait_until(lambda: is_healthy(url), "llama-server", timeout=180)
        yield url
    finally:
        server.stop()
        for file in tmp_path.glob("*.gguf"):
            file.unlink()


async def test_llama_cpp_through_each_of_its_three_apis(llama_server):
    """A picture takes seconds, so only one call has one."""
    url, long_answer = f"{llama_server}/v1", replace(TEXT, prompt="Tell me a long story.", max_new_tokens=16)
    (letters,) = await replies_of("openai", "m", url, [LETTERS], check_truncation=False, max_new_tokens=2)
    assert (letters.letter_logprobs.keys(), letters.notes) == (set(LETTERS.letters), ())

    native = {
        "request": {
            "prompt": "<|im_start|>User: {{prompt}}<end_of_utterance>\nAssistant:",
            "temperature": "{{temperature}}",
            "n_predict": "{{max_tokens}}",
        },
        "reply": "content",
        "cut_off": "stop_type == 'limit'",
        "prompt_tokens": "tokens_evaluated",
    }
    ways = [("openai", url, {}), ("responses", url, {}), ("http", f"{llama_server}/completion", native)]
    said = set()
    for provider, base_url, args in ways:
        text, too_long = await replies_of(provider, "m", base_url, [long_answer, TOO_LONG], b"", **args)
        said.add((text.text.strip(), text.prompt_tokens))
        assert (text.stop_reason, text.notes) == (StopReason.LENGTH, ()), text
        assert too_long.stop_reason is StopReason.OVERFLOW
    assert len(said) == 1


ECHO_CONFIG = """
backend: "python"
max_batch_size: 4
instance_group [{ kind: KIND_CPU }]
input [
  { name: "PROMPT", data_type: TYPE_STRING, dims: [1] },
  { name: "PICTURE", data_type: TYPE_STRING, dims: [1] },
  { name: "LIMIT", data_type: TYPE_INT32, dims: [1] }
]
output [{ name: "REPLY", data_type: TYPE_STRING, dims: [1] }]
"""
ECHO_MODEL = """
import numpy as np
import triton_python_backend_utils as triton

class TritonPythonModel:
    def execute(self, requests):
        (request,) = requests
        prompt, picture, limit = (
            triton.get_input_tensor_by_name(request, name).as_numpy()[0, 0]
            for name in ("PROMPT", "PICTURE", "LIMIT")
        )
        reply = np.array([[picture[:5] + b" " + prompt[:limit]]], dtype=object)
        return [triton.InferenceResponse([triton.Tensor("REPLY", reply)])]
"""


async def test_triton_with_a_batching_model_that_is_not_decoupled_and_has_its_own_names(tmp_path):
    (tmp_path / "models/echo/1").mkdir(parents=True)
    (tmp_path / "models/echo/config.pbtxt").write_text(ECHO_CONFIG)
    (tmp_path / "models/echo/1/model.py").write_text(ECHO_MODEL)
    names = {"text_input": "PROMPT", "image": "PICTURE", "max_tokens": "LIMIT", "text_output": "REPLY"}
    with running_triton(tmp_path / "models", tmp_path) as address:
        (reply,) = await replies_of("triton", "echo", address, [TEXT], tensors=names, chat_template="none")
    assert (reply.text, reply.served_model) == ("iVBOR Questi", "echo@1")
