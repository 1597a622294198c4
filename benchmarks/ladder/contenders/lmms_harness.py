"""lmms-eval's `huggingface` model, called as its evaluator calls it. Runs in lmms-eval's own environment."""

from importlib import import_module
from typing import Any

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText

from benchmarks.ladder.protocol import Answer, batches, read_setup, send, user_turn, with_prefill


def main() -> None:
    setup = read_setup()
    torch.set_num_threads(setup.threads)
    instance = import_module("lmms_eval.api.instance").Instance
    module = import_module("lmms_eval.models.chat.huggingface")
    # Two repairs, without which 0.7.3 cannot run this model. It picks a class that cannot generate,
    vars(module)["AutoModel"] = AutoModelForImageTextToText
    harness = module.Huggingface(
        pretrained=setup.model, device="cpu", device_map="cpu", attn_implementation="sdpa"
    )
    processor = harness.processor
    # and it passes the processor an argument that transformers has dropped.
    call = type(processor).__call__
    type(processor).__call__ = lambda self, audios, videos, **inputs: call(self, **inputs)
    # It has no settings for these. Left alone it loads bfloat16, makes many tiles and writes a whole reply.
    if setup.dtype == "float32":
        harness.model.float()
    processor.image_processor.do_image_splitting = False
    processor.chat_template = with_prefill(processor.chat_template, setup.prefill)

    def messages(document: tuple[str, str, str]) -> list[dict[str, Any]]:
        preamble, picture, prompt = document
        return [user_turn(preamble, {"type": "image", "url": Image.open(picture).convert("RGB")}, prompt)]

    for batch in batches():
        answers = []
        for question in batch.questions:
            for rung, preamble in enumerate(batch.preambles):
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
