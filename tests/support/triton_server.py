"""Triton servers: the real one, and a scripted one with the tensors and habits of its vLLM backend."""

import base64
import json
import os
import re
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import grpc
import numpy as np
import pytest
from tritonclient.grpc import InferenceServerClient, model_config_pb2, service_pb2, service_pb2_grpc
from tritonclient.utils import InferenceServerException, deserialize_bytes_tensor, triton_to_np_dtype
from tritonclient.utils import serialize_byte_tensor as serialize

from tests.support.hosted_server import Asked, Failure, Raw, Said, ScriptedServer, read_conversation
from tests.support.programs import REPOSITORY, TOOLS, Program, free_port

CHECKPOINT = str(Path(__file__).with_name("triton_checkpoint"))
_EXTRAS = ("finish_reason", "logprobs", "num_input_tokens", "num_output_tokens")
_FINISH_REASONS = {"completed": "stop", "refusal": "stop", "length": "length", "filtered": "content_filter"}
_STATUSES = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}


@contextmanager
def running_triton(repository: Path, scratch: Path):
    """Yields the gRPC address of a real server. Its models import torch from the tests' environment."""
    python = TOOLS / "triton/bin/python"
    if not python.exists():
        pytest.fail("Triton is not installed; run `make tools`", pytrace=False)
    port = free_port()
    flags = ["--grpc-address=127.0.0.1", f"--grpc-port={port}", "--allow-http=false", "--allow-metrics=false"]
    server = Program(
        [python, REPOSITORY / "deploy/triton/serve.py", repository, *flags, "--exit-timeout-secs=1"],
        scratch / "triton.log",
        env=os.environ | {"PYTHONPATH": sysconfig.get_path("purelib"), "TMPDIR": str(scratch)},
    )
    try:
        server.wait_until(lambda: _is_ready(f"127.0.0.1:{port}"), "Triton", timeout=180)
        yield f"127.0.0.1:{port}"
    finally:
        server.stop()


def _is_ready(address):
    try:
        with InferenceServerClient(address, channel_args=[("grpc.use_local_subchannel_pool", 1)]) as client:
            return client.is_server_ready(client_timeout=5)
    except InferenceServerException:
        return False


class TritonServer(ScriptedServer, service_pb2_grpc.GRPCInferenceServiceServicer):
    """Serves one model, "scripted", with CHECKPOINT's chat template. A Raw's body lists responses."""

    provider = "triton"
    too_long = Failure(
        400, "The decoder prompt (length 5000) is longer than the maximum model length of 4096."
    )

    def __enter__(self):
        flags = ["stream", "exclude_input_in_output", *(f"return_{name}" for name in _EXTRAS)]
        self.inputs = dict.fromkeys(("text_input", "image", "sampling_parameters"), "BYTES")
        self.inputs |= dict.fromkeys(flags, "BOOL")
        self.outputs = {name: "UINT32" if "num" in name else "BYTES" for name in ("text_output", *_EXTRAS)}
        self.required = {"text_input"}
        self._listen(lambda address: self._grpc.add_insecure_port(address))
        return self

    def require_tls(self, authority):
        """Serve only clients with a certificate from this trustme CA."""
        self.__exit__()
        ours = authority.issue_cert("127.0.0.1")
        pair = (ours.private_key_pem.bytes(), ours.cert_chain_pems[0].bytes())
        credentials = grpc.ssl_server_credentials(
            [pair], authority.cert_pem.bytes(), require_client_auth=True
        )
        self._listen(lambda address: self._grpc.add_secure_port(address, credentials))

    def _listen(self, add_port):
        self._grpc = grpc.server(ThreadPoolExecutor(32), options=[("grpc.max_receive_message_length", -1)])
        service_pb2_grpc.add_GRPCInferenceServiceServicer_to_server(self, self._grpc)
        self.base_url = f"127.0.0.1:{add_port('127.0.0.1:0')}"
        self._grpc.start()

    def __exit__(self, *exception):
        self._grpc.stop(None).wait()

    def ModelMetadata(self, request, context):
        if request.name != "scripted":
            context.abort(
                grpc.StatusCode.NOT_FOUND, f"Request for unknown model: '{request.name}' is not found"
            )
        inputs, outputs = (
            [{"name": name, "datatype": datatype, "shape": [-1]} for name, datatype in side.items()]
            for side in (self.inputs, self.outputs)
        )
        return service_pb2.ModelMetadataResponse(
            name="scripted", platform="vllm", inputs=inputs, outputs=outputs
        )

    def ModelConfig(self, request, context):
        inputs = [{"name": name, "optional": name not in self.required} for name in self.inputs]
        return service_pb2.ModelConfigResponse(config=model_config_pb2.ModelConfig(input=inputs))

    def ModelStreamInfer(self, requests, context):
        headers = dict(context.invocation_metadata())
        if self.key and headers.get("authorization") != f"Bearer {self.key}":
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "the token is not valid")
        for request in requests:
            tensors = dict(map(_decode, request.inputs, request.raw_input_contents))
            asked = _asked(request.model_name, tensors, headers)
            said = self.respond(asked)
            if isinstance(said, Said):
                yield from self._responses(asked, said, tensors)
            elif isinstance(said, Raw):
                yield from said.body
            elif said.status in _STATUSES:
                context.abort(grpc.StatusCode[_STATUSES[said.status]], said.message)
            else:
                yield service_pb2.ModelStreamInferResponse(error_message=said.message)

    def _responses(self, asked, said, tensors):
        """The text comes in two pieces, as a decoupled model may send it."""
        echo = "" if tensors.get("exclude_input_in_output") else tensors["text_input"]
        steps = [
            {
                str(number): {"logprob": top[one], "rank": number + 1, "decoded_token": one}
                for number, one in enumerate(sorted(top, key=lambda one, token=token: one != token))
            }
            for token, top in said.logprobs
        ]
        extras = {
            "finish_reason": _FINISH_REASONS[said.stop],
            "logprobs": json.dumps(steps if asked.wants_logprobs and steps else None),
            "num_input_tokens": said.tokens_for(asked),
            "num_output_tokens": said.completion_tokens,
        }
        wanted = {name: value for name, value in extras.items() if tensors.get(f"return_{name}")}
        text = said.text.encode()
        for outputs in ({"text_output": echo.encode() + text[:1]}, {"text_output": text[1:], **wanted}):
            response = service_pb2.ModelInferResponse(model_name=said.model or asked.model, model_version="1")
            for name, value in outputs.items():
                datatype = self.outputs[name]
                array = np.array([value], dtype=triton_to_np_dtype(datatype))
                response.outputs.add(name=name, datatype=datatype, shape=[1])
                raw = serialize(array).item() if datatype == "BYTES" else array.tobytes()
                response.raw_output_contents.append(raw)
            yield service_pb2.ModelStreamInferResponse(infer_response=response)


def _decode(tensor, raw):
    if tensor.datatype == "BYTES":
        # Several pictures are kept apart by spaces.
        return tensor.name, b" ".join(deserialize_bytes_tensor(raw)).decode()
    return tensor.name, np.frombuffer(raw, triton_to_np_dtype(tensor.datatype))[0].item()


def _asked(model, tensors, headers):
    pictures = map(base64.b64decode, tensors.get("image", "").split())
    messages = [
        (role, [next(pictures) if part == "<image>" else part for part in re.split("(<image>)", text)])
        for role, text in re.findall(r"<\|(\w+)\|>\n(.*?)(?:</s>|\Z)", tensors["text_input"], re.DOTALL)
    ]
    sampling = json.loads(tensors.get("sampling_parameters", "{}"))
    constraint = sampling.get("structured_outputs") or sampling.get("guided_decoding", "{}")
    return Asked(
        **read_conversation(messages),
        model=model,
        temperature=sampling.get("temperature"),
        max_tokens=sampling.get("max_tokens"),
        wants_logprobs="logprobs" in sampling,
        json_schema=json.loads(constraint).get("json"),
        headers=headers,
        body=sampling | tensors,
    )
