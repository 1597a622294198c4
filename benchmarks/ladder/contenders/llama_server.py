"""llama.cpp's server, with a slot for each shot count, so that its prompt cache always holds the shots.

A picture's questions follow one another in each slot, so they reuse the picture's keys and values too.
Takes llama.cpp's folder, as install_peers.sh fills it, and the number of shot counts.
"""

import base64
import io
import math
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import httpx
from PIL import Image
from transformers import AutoProcessor

from benchmarks.ladder.contenders.local_server import serving
from benchmarks.ladder.protocol import Answer, Question, Setup, batches, read_setup, send, user_turn

_SLOT_TOKENS = 8192
_MOST_SIMILAR_SLOT = -1


class Slots:
    def __init__(self, client: httpx.Client, setup: Setup) -> None:
        self._client = client
        self._prefill = setup.prefill
        self._processor = AutoProcessor.from_pretrained(setup.model)
        self._marker: str = client.get("/props").raise_for_status().json()["media_marker"]
        self._picture = self._tile = ""
        self._cached_tokens: list[int] = []

    def load_shots(self, preambles: Sequence[str]) -> None:
        self._picture = ""
        for slot, preamble in enumerate(preambles):
            self._complete(self._before_picture(preamble), slot)

    def ask(self, question: Question, preambles: Sequence[str]) -> list[Answer]:
        """All shot counts in one call: llama.cpp's attention is far slower on batches under 64 tokens."""
        if question.picture != self._picture:
            self._load_picture(question.picture, preambles)
        replies = self._complete([self._with_tile(self._render(p, question.prompt)) for p in preambles])
        answers = []
        for rung, reply in enumerate(replies if len(preambles) > 1 else [replies]):
            if reply["timings"]["cache_n"] < self._cached_tokens[rung]:
                raise SystemExit("llama-server missed its prompt cache, so its time would be unfair")
            answers.append(_read_answer(question, rung, reply))
        return answers

    def _load_picture(self, path: str, preambles: Sequence[str]) -> None:
        # Resized here, because llama.cpp's own filter would show the model other pixels.
        edge = self._processor.image_processor.max_image_size["longest_edge"]
        file = io.BytesIO()
        Image.open(path).convert("RGB").resize((edge, edge), Image.Resampling.LANCZOS).save(file, "BMP")
        self._picture, self._tile = path, base64.b64encode(file.getvalue()).decode()
        self._cached_tokens = [
            self._complete(self._with_tile(self._before_picture(preamble) + self._marker), slot)[
                "tokens_evaluated"
            ]
            for slot, preamble in enumerate(preambles)
        ]

    def _render(self, preamble: str, prompt: str) -> str:
        # llama.cpp puts a blank line of its own before a picture.
        turn = user_turn(preamble.removesuffix("\n\n"), {"type": "image"}, prompt)
        text = self._processor.apply_chat_template([turn], add_generation_prompt=True)
        return f"{text.replace(self._processor.image_token, self._marker)} {self._prefill}"

    def _before_picture(self, preamble: str) -> str:
        return self._render(preamble, "").partition(self._marker)[0]

    def _with_tile(self, text: str) -> dict[str, object]:
        return {"prompt_string": text, "multimodal_data": [self._tile]}

    def _complete(self, prompt: object, slot: int = _MOST_SIMILAR_SLOT) -> Any:
        body = {"prompt": prompt, "id_slot": slot, "cache_prompt": True, "n_predict": 1, "n_probs": 20}
        return self._client.post("/completion", json=body | {"temperature": 0}).raise_for_status().json()


def _read_answer(question: Question, rung: int, reply: Any) -> Answer:
    probabilities = dict.fromkeys(question.letters, 0.0)
    for candidate in reply["completion_probabilities"][0]["top_logprobs"]:
        if (letter := candidate["token"].removeprefix(" ")) in probabilities:
            probabilities[letter] += math.exp(candidate["logprob"])
    letter = max(probabilities, key=probabilities.__getitem__) if any(probabilities.values()) else ""
    return Answer(question.id, rung, letter, reply["tokens_evaluated"], probabilities)


def main() -> None:
    setup = read_setup()
    folder, slots = Path(sys.argv[1]), int(sys.argv[2])
    command = [str(folder / "bin/llama-server"), "--offline", "--threads", str(setup.threads)]
    command += ["--model", str(folder / "smolvlm/text.gguf"), "--mmproj", str(folder / "smolvlm/mmproj.gguf")]
    command += f"--parallel {slots} --ctx-size {slots * _SLOT_TOKENS} --kv-unified --cache-ram 0".split()
    command += ["--flash-attn", "on"]
    # MKL is a little faster at the vision tower's products than llama.cpp's own kernels.
    os.environ["MTMD_BACKEND_DEVICE"] = "BLAS"
    with serving(command) as client:
        server = Slots(client, setup)
        for batch in batches():
            if not batch.questions:
                server.load_shots(batch.preambles)
            send([answer for question in batch.questions for answer in server.ask(question, batch.preambles)])


if __name__ == "__main__":
    main()
