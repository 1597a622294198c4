"""lmms-eval's `huggingface` model, called as its evaluator calls it. Runs in lmms-eval's own environment."""

from importlib import import_module
from typing import Any

import torch
from PIL import Image

from benchmarks.ladder.protocol import Answer, batches, read_setup, send, user_turn


def main() -> None:
    setup = read_setup()
    torch.set_num_threads(setup.threads)
    instance = import_module("lmms_eval.api.instance").Instance
    harness = import_module("lmms_eval.models.chat.huggingface").Huggingface(
        pretrained=setup.model, device="cpu", device_map="cpu", attn_implementation="sdpa"
    )
    # It has no settings for these. Left alone it emulates bfloat16, makes 17 tiles and writes a whole reply.
    harness.model.to(getattr(torch, setup.dtype))
    harness.processor.image_processor.do_image_splitting = False
    harness.processor.chat_template += f"{{{{ ' {setup.prefill}' }}}}"

    def messages(document: tuple[str, str, str]) -> list[dict[str, Any]]:
        preamble, picture, prompt = document
        return [user_turn(preamble, {"type": "image", "url": Image.open(picture).convert("RGB")}, prompt)]

    for questions in batches():
        answers = []
        for question in questions:
            for rung, preamble in enumerate(setup.preambles):
                harness.task_dict = {"ladder": {"test": [(preamble, question.picture, question.prompt)]}}
                arguments = ("", messages, {"max_new_tokens": 1}, 0, "ladder", "test")
                request = instance(
                    "generate_until", arguments, 0, {"task": "ladder", "doc_id": 0, "repeats": 1}
                )
                (result,) = harness.generate_until([request])
                answers.append(Answer(question.id, rung, result.text.strip()))
        send(answers)


if __name__ == "__main__":
    main()
