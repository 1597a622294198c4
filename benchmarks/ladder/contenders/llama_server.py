"""llama.cpp's server, with a slot for each shot count, so that its prompt cache always holds the shots.

A picture's questions follow one another in each slot, so they reuse the picture's keys and values too.
"""

import base64
import math
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import httpx
from transformers import AutoProcessor

from benchmarks.ladder.protocol import Answer, Question, Setup, batches, read_setup, send, user_turn

_SLOT_TOKENS = 8192


def main() -> None:
    setup = read_setup()
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    slots = len(setup.preambles)
    flags = f"--port {port} --threads {setup.threads} --parallel {slots} --ctx-size {slots * _SLOT_TOKENS}"
    command = [*sys.argv[1:], *flags.split(), "--no-kv-unified", "--cache-ram", "0"]
    with (
        subprocess.Popen(command, stdout=sys.stderr) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=None, trust_env=False) as client,
    ):
        try:
            _wait_until_ready(server, client)
            _serve(setup, client)
        finally:
            server.terminate()


def _wait_until_ready(server: subprocess.Popen[bytes], client: httpx.Client) -> None:
    while server.poll() is None:
        try:
            if client.get("/health").is_success:
                return
        except httpx.TransportError:
            pass
        time.sleep(0.2)
    raise SystemExit("llama-server did not start")


def _serve(setup: Setup, client: httpx.Client) -> None:
    processor = AutoProcessor.from_pretrained(setup.model)
    marker = client.get("/props").json().get("media_marker", "<__media__>")

    def render(preamble: str, prompt: str) -> str:
        turn = user_turn(preamble, {"type": "image"}, prompt)
        text = processor.apply_chat_template([turn], add_generation_prompt=True)
        return f"{text.replace(processor.image_token, marker)} {setup.prefill}"

    def complete(slot: int, prompt: object) -> Any:
        body = {"prompt": prompt, "id_slot": slot, "n_predict": 1, "n_probs": 20, "temperature": 0}
        return client.post("/completion", json=body).raise_for_status().json()

    def answer(question: Question, rung: int) -> Answer:
        picture = base64.b64encode(Path(question.picture).read_bytes()).decode()
        text = render(setup.preambles[rung], question.prompt)
        reply = complete(rung, {"prompt_string": text, "multimodal_data": [picture]})
        probabilities = dict.fromkeys(question.letters, 0.0)
        for candidate in reply["completion_probabilities"][0]["top_logprobs"]:
            if (letter := candidate["token"].strip()) in probabilities:
                probabilities[letter] += math.exp(candidate["logprob"])
        letter = max(probabilities, key=probabilities.__getitem__)
        return Answer(question.id, rung, letter, reply["tokens_evaluated"], probabilities)

    for questions in batches():
        if not questions:
            for rung, preamble in enumerate(setup.preambles):
                complete(rung, render(preamble, "").partition(marker)[0])
        send([answer(question, rung) for question in questions for rung in range(len(setup.preambles))])


if __name__ == "__main__":
    main()
