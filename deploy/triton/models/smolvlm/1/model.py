"""Generates with transformers, one request at a time. The prompt arrives with its chat template applied."""

import base64
import io
import json

import numpy as np
import torch
import triton_python_backend_utils as triton
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor


class TritonPythonModel:
    def initialize(self, args):
        parameters = json.loads(args["model_config"])["parameters"]
        checkpoint = parameters["checkpoint"]["string_value"]
        self.split_pictures = parameters["do_image_splitting"]["string_value"] == "true"
        self.processor = AutoProcessor.from_pretrained(checkpoint)
        self.model = AutoModelForImageTextToText.from_pretrained(checkpoint, dtype=torch.float32)

    def execute(self, requests):
        for request in requests:
            if request.is_cancelled():
                error = triton.TritonError("the request was cancelled", triton.TritonError.CANCELLED)
                response = triton.InferenceResponse(error=error)
            else:
                try:
                    response = triton.InferenceResponse(self.generate(request))
                except Exception as error:  # One bad request must not take the model down.
                    response = triton.InferenceResponse(error=triton.TritonError(str(error)))
            request.get_response_sender().send(response, flags=triton.TRITONSERVER_RESPONSE_COMPLETE_FINAL)

    def generate(self, request):
        sampling = json.loads(next(iter(strings_of(request, "sampling_parameters")), "{}"))
        pictures = [Image.open(io.BytesIO(base64.b64decode(one))) for one in strings_of(request, "image")]
        inputs = self.processor(
            text=strings_of(request, "text_input"),
            images=[pictures] if pictures else None,
            do_image_splitting=self.split_pictures,
            return_tensors="pt",
        )
        prompt_length = inputs["input_ids"].shape[1]
        window = self.model.config.get_text_config().max_position_embeddings
        if prompt_length >= window:
            raise ValueError(f"the prompt has {prompt_length} tokens; the maximum model length is {window}")
        if "seed" in sampling:
            torch.manual_seed(sampling["seed"])
        temperature = sampling.get("temperature", 0)
        output = self.model.generate(
            **inputs,
            **(
                {"do_sample": True, "temperature": float(temperature)}
                if temperature
                else {"do_sample": False}
            ),
            max_new_tokens=min(sampling.get("max_tokens", 16), window - prompt_length),
            return_dict_in_generate=True,
            output_logits=True,
        )
        tokens = output.sequences[0, prompt_length:].tolist()
        stopped = np.isin(tokens[-1], self.model.generation_config.eos_token_id)
        count = sampling.get("logprobs")
        steps = zip(tokens, output.logits, strict=True)
        logprobs = [self.likeliest(token, logits[0], count) for token, logits in steps] if count else None
        return [
            string_tensor("text_output", self.processor.decode(tokens, skip_special_tokens=True)),
            string_tensor("finish_reason", "stop" if stopped else "length"),
            string_tensor("logprobs", json.dumps(logprobs)),
            triton.Tensor("num_input_tokens", np.array([prompt_length], dtype=np.uint32)),
            triton.Tensor("num_output_tokens", np.array([len(tokens)], dtype=np.uint32)),
        ]

    def likeliest(self, chosen, logits, count):
        """The chosen token, then the top `count`, as vLLM lists them."""
        logprobs = logits.log_softmax(-1)
        return {
            token: {
                "logprob": logprobs[token].item(),
                "rank": (logprobs >= logprobs[token]).sum().item(),
                "decoded_token": self.processor.decode([token]),
            }
            for token in [chosen, *logprobs.topk(count).indices.tolist()]
        }


def strings_of(request, name):
    tensor = triton.get_input_tensor_by_name(request, name)
    return [] if tensor is None else [value.decode() for value in tensor.as_numpy()]


def string_tensor(name, text):
    return triton.Tensor(name, np.array([text.encode()], dtype=object))
