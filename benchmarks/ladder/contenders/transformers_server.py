"""`transformers serve`. Its prefix cache is part of continuous batching, which only text models get."""

import base64
import mimetypes
import sys
import tempfile
from pathlib import Path

import httpx
from transformers import AutoProcessor
from transformers.utils.hub import cached_file

from benchmarks.ladder.contenders.local_server import serving
from benchmarks.ladder.protocol import (
    Answer,
    Question,
    Setup,
    batches,
    read_setup,
    send,
    user_turn,
    with_prefill,
)


def main() -> None:
    setup = read_setup()
    flags = f"--device cpu --dtype {setup.dtype} --model-timeout -1"
    with tempfile.TemporaryDirectory() as model:
        _copy_with_settings(setup, Path(model))
        command = [str(Path(sys.executable).with_name("transformers")), "serve", model, *flags.split()]
        with serving(command) as client:
            for batch in batches():
                rungs = list(enumerate(batch.preambles))
                send([_ask(client, model, question, *rung) for question in batch.questions for rung in rungs])


def _copy_with_settings(setup: Setup, folder: Path) -> None:
    """The server takes neither picture settings nor a prefill, so they go into a copy of the checkpoint."""
    processor = AutoProcessor.from_pretrained(setup.model, do_image_splitting=False)
    processor.chat_template = with_prefill(processor.chat_template, setup.prefill)
    processor.save_pretrained(folder)
    for name in ("config.json", "generation_config.json", "model.safetensors"):
        (folder / name).symlink_to(Path(str(cached_file(setup.model, name))).absolute())


def _ask(client: httpx.Client, model: str, question: Question, rung: int, preamble: str) -> Answer:
    kind = mimetypes.guess_type(question.picture)[0]
    url = f"data:{kind};base64,{base64.b64encode(Path(question.picture).read_bytes()).decode()}"
    turn = user_turn(preamble, {"type": "image_url", "image_url": {"url": url}}, question.prompt)
    body = {"model": model, "messages": [turn], "max_tokens": 1, "temperature": 0}
    reply = client.post("/v1/chat/completions", json=body).raise_for_status().json()
    letter = (reply["choices"][0]["message"].get("content") or "").strip()
    return Answer(question.id, rung, letter, reply["usage"]["prompt_tokens"])


if __name__ == "__main__":
    main()
