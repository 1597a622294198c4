"""A plain transformers loop at its best: `generate` for a single token, after the answer prefill."""

from typing import Any

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from benchmarks.ladder.protocol import Answer, batches, read_setup, send, user_turn


def main() -> None:
    setup = read_setup()
    torch.set_num_threads(setup.threads)
    processor = AutoProcessor.from_pretrained(setup.model, do_image_splitting=False)
    model: Any = AutoModelForImageTextToText.from_pretrained(setup.model, dtype=setup.dtype)
    for batch in batches():
        answers = []
        for question in batch.questions:
            for rung, preamble in enumerate(batch.preambles):
                turn = user_turn(preamble, {"type": "image"}, question.prompt)
                text = f"{processor.apply_chat_template([turn], add_generation_prompt=True)} {setup.prefill}"
                image = Image.open(question.picture).convert("RGB")
                inputs = processor(text=text, images=[image], return_tensors="pt").to(model.dtype)
                output = model.generate(
                    **inputs,
                    max_new_tokens=1,
                    do_sample=False,
                    output_logits=True,
                    return_dict_in_generate=True,
                )
                vocabulary = output.logits[0][0].float().softmax(0)
                probabilities = {
                    letter: sum(
                        vocabulary[processor.tokenizer.encode(spelling, add_special_tokens=False)].item()
                        for spelling in (letter, f" {letter}")
                    )
                    for letter in question.letters
                }
                letter = max(probabilities, key=probabilities.__getitem__)
                answers.append(Answer(question.id, rung, letter, inputs["input_ids"].shape[1], probabilities))
        send(answers)


if __name__ == "__main__":
    main()
