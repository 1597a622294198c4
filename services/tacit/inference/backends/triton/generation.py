"""One request to a Triton model."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from pydantic import BaseModel, TypeAdapter, ValidationError
from tritonclient.grpc import InferResult

from tacit.core.errors import DataError
from tacit.inference.backend import Query, Reply, Scoring, StopReason
from tacit.inference.backends.triton.connection import Connection, TritonOptions
from tacit.inference.backends.triton.template import ChatTemplate
from tacit.inference.backends.triton.tensors import Tensors
from tacit.inference.remote.calls import Call, CallError, Fault
from tacit.inference.remote.letters import TOP_K, Position, with_letters
from tacit.inference.schemas import SCHEMA_REJECTED

MAX_TOKENS = 512
_STOP_REASONS = {"length": StopReason.LENGTH, "content_filter": StopReason.FILTERED}
_NO_SAMPLING = "the model takes no temperature, so it samples as it likes and answers may vary between runs"
# The vLLM backend renamed the parameter in November 2025.
_SCHEMA_FIELDS = ("structured_outputs", "guided_decoding")
# It only logs a parameter that it does not know, and then fails with this.
_UNKNOWN_PARAMETER = "'NoneType' object has no attribute 'lora_name'"


class _Logprob(BaseModel):
    logprob: float | None
    decoded_token: str | None = None


_STEPS: TypeAdapter[list[dict[str, _Logprob]] | None] = TypeAdapter(list[dict[str, _Logprob]] | None)


class Generation:
    def __init__(
        self,
        connection: Connection,
        tensors: Tensors,
        template: ChatTemplate,
        options: TritonOptions,
        takes_schema: bool = False,
    ) -> None:
        self._connection = connection
        self._tensors = tensors
        self._template = template
        self._options = options
        can_steer = tensors.takes("sampling_parameters") or tensors.takes("temperature")
        self._notes = () if can_steer else (_NO_SAMPLING,)
        self._takes_schema = takes_schema
        self._schema_fields = list(_SCHEMA_FIELDS if takes_schema else ())
        """Those that the server has not rejected."""

    async def complete(self, call: Call) -> Reply:
        schema = call.query.json_schema
        if schema is None or not self._takes_schema:
            return await self._generate(call, {})
        while self._schema_fields:
            name = self._schema_fields[0]
            try:
                return await self._generate(call, {name: json.dumps({"json": schema})})
            except CallError as error:
                if _UNKNOWN_PARAMETER not in str(error):
                    raise
                self._schema_fields = [each for each in self._schema_fields if each != name]
        reply = await self._generate(call, {})
        return replace(reply, notes=(*reply.notes, SCHEMA_REJECTED))

    async def _generate(self, call: Call, constraint: Mapping[str, str]) -> Reply:
        query = call.query
        try:
            prompt = self._template.render(
                query.context, query.prompt, picture=call.picture is not None, follow_ups=query.follow_ups
            )
        except DataError as error:
            raise CallError(Fault.FATAL, str(error)) from None
        scores_letters = query.scoring is Scoring.LETTER
        if scores_letters and query.answer_prefill:
            prompt += query.answer_prefill if prompt[-1:].isspace() else f" {query.answer_prefill}"
        sampling = {
            "temperature": self._options.temperature_for(query),
            "max_tokens": self._options.max_tokens_for(query, MAX_TOKENS),
        }
        seed = {} if query.seed is None else {"seed": query.seed}
        top_k = {"logprobs": TOP_K} if scores_letters else {}
        values = {
            "text_input": prompt,
            "image": [picture.base64 for picture in call.pictures] or None,
            "sampling_parameters": json.dumps(
                {**sampling, **seed, **top_k, **constraint, **self._options.extra_body}
            ),
            "stream": False,
            "exclude_input_in_output": True,
            "return_finish_reason": True,
            "return_logprobs": scores_letters,
            "return_num_input_tokens": True,
            "return_num_output_tokens": True,
            **sampling,
        }
        results = await self._connection.infer(self._tensors.pack(values))
        return with_letters(self._read(results, query, prompt), query, self._positions(results))

    def _read(self, results: Sequence[InferResult], query: Query, prompt: str) -> Reply:
        pieces = self._tensors.read(results, "text_output")
        reason = b"".join(self._tensors.read(results, "finish_reason")[-1:]).decode(errors="replace")
        if not pieces or reason in ("abort", "error"):
            raise CallError(Fault.TRANSIENT, f"Triton gave up on the reply ({reason or 'no text came'})")
        response, stop = results[0].get_response(), _STOP_REASONS.get(reason, StopReason.COMPLETED)
        return Reply(
            query.id,
            stop,
            # A model without exclude_input_in_output may repeat the prompt.
            text=b"".join(pieces).decode(errors="replace").removeprefix(prompt),
            detail="the model's filter blocked the reply" if stop is StopReason.FILTERED else "",
            prompt_tokens=int(max(self._tensors.read(results, "num_input_tokens"), default=0)),
            completion_tokens=int(sum(self._tensors.read(results, "num_output_tokens"))),
            served_model=f"{response.model_name}@{response.model_version}",
            notes=self._notes,
        )

    def _positions(self, results: Sequence[InferResult]) -> Iterator[Position]:
        for encoded in self._tensors.read(results, "logprobs"):
            try:
                steps = _STEPS.validate_json(encoded) or []
            except ValidationError:
                return
            for step in steps:
                top = [(one.decoded_token or "", one.logprob) for one in step.values()]
                # vLLM lists the token that it chose first.
                yield Position(top[0][0] if top else "", top)
