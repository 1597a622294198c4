"""Flagger's webhooks. Flagger takes a status up to 202 as yes, and anything else as no."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field, ValidationError

from tacit.client.errors import TacitError, explained
from tacit.gateway.api.calls import JSON
from tacit.gateway.api.messages import read_pairs, to_json
from tacit.gateway.callers import Caller, token_of
from tacit.runtime.access import Role
from tacit.runtime.errors import FailedPreconditionError, InvalidArgumentError, ServiceError
from tacit.runtime.settings import describe_invalid
from tacit.v1 import orchestrator_pb2 as pb
from tacit.v1.orchestrator_pb2_grpc import OrchestratorServiceStub

logger = logging.getLogger(__name__)
ROLE = Role.SUBMITTER
# Flagger retries none of these. While it retried, a newer revision could take the place of the gated one.
NOT_DONE, NO = 425, 412
_ANALYSING = ("Progressing", "WaitingPromotion")
_RESTART_EVENT = "New revision detected"


class FlaggerPayload(BaseModel):
    """What Flagger sends to a webhook."""

    name: str = Field(min_length=1, description="The Canary's name.")
    namespace: str = Field("", description="The Canary's namespace.")
    phase: str = Field("Progressing", description="The phase of the analysis.")
    checksum: str = Field("", description="A hash of the pod template and the tracked configuration.")
    metadata: dict[str, str] = Field(
        description="`model`, `baseline`, and optionally `rules` as JSON and a submitter's `token`."
    )

    @property
    def deployment(self) -> str:
        """With the model, since two clusters may have Canaries of one name."""
        return json.dumps([self.namespace, self.name, self.metadata.get("model")])


def _gate(stub: OrchestratorServiceStub, payload: FlaggerPayload) -> pb.Gate:
    if payload.phase not in _ANALYSING:
        # The canary's pods are not up, and the checksum may be the last rollout's.
        _forget(stub, payload)
        raise FailedPreconditionError("phase: no analysis is going on; use /v1/hooks/flagger/reset here")
    if not payload.checksum:
        raise InvalidArgumentError("checksum: is missing, so rollouts look alike; use Flagger 1.34 or later")
    request = pb.CreateGateRequest(request_id=payload.checksum, deployment=payload.deployment)
    pairs = [(key, value) for key, value in payload.metadata.items() if key != "token"]
    fields = [request.DESCRIPTOR.fields_by_name[name] for name in ("model", "baseline", "rules")]
    read_pairs(pairs, fields, request, "metadata")
    return stub.CreateGate(request)


def _forget(stub: OrchestratorServiceStub, payload: FlaggerPayload) -> None:
    stub.ResetGate(pb.ResetGateRequest(deployment=payload.deployment))


def _yes_if(gate: pb.Gate, allowed: bool) -> Response:
    status = NOT_DONE if not gate.done else 200 if gate.verdict.allowed == allowed else NO
    return Response(to_json(gate), status, media_type=JSON)


def _reset(stub: OrchestratorServiceStub, payload: FlaggerPayload) -> Response:
    if not payload.metadata.get("model"):
        raise InvalidArgumentError("metadata: model is missing; give the one that the other webhooks name")
    if payload.metadata.get("eventMessage", _RESTART_EVENT).startswith(_RESTART_EVENT):
        _forget(stub, payload)
    return Response("{}", media_type=JSON)


class Hook(NamedTuple):
    path: str
    name: str
    summary: str
    respond: Callable[[OrchestratorServiceStub, FlaggerPayload], Response]
    gives_gate: bool = True


HOOKS = (
    Hook(
        "/v1/hooks/flagger",
        "FlaggerGate",
        "As CreateGate, for a webhook that lets a rollout go on. Only an allowed verdict is a 2xx.",
        lambda stub, payload: _yes_if(_gate(stub, payload), allowed=True),
    ),
    Hook(
        "/v1/hooks/flagger/rollback",
        "FlaggerRollback",
        "The same gate, for a rollback webhook. Only a verdict that is not allowed is a 2xx.",
        lambda stub, payload: _yes_if(_gate(stub, payload), allowed=False),
    ),
    Hook(
        "/v1/hooks/flagger/reset",
        "FlaggerReset",
        "As ResetGate, for confirm-rollout and event webhooks. Of the events, only a new revision resets.",
        _reset,
        gives_gate=False,
    ),
)


async def answer_hook(hook: Hook, request: Request) -> Response:
    return await run_in_threadpool(_answer, hook, request, await request.body())


def _answer(hook: Hook, request: Request, body: bytes) -> Response:
    caller = Caller(request, token_of(request) or _token_in(body))
    caller.require(ROLE)
    try:
        with explained(caller.address):
            return hook.respond(OrchestratorServiceStub(caller.channel), _payload(body))
    except (TacitError, ServiceError) as error:
        # For most kinds of webhook, Flagger shows nobody the response.
        logger.warning("%s: %s", hook.path, error)
        raise


def _token_in(body: bytes) -> str | None:
    """Flagger can send no header."""
    with suppress(ValueError, RecursionError, LookupError, TypeError, AttributeError):
        return str(json.loads(body)["metadata"]["token"].strip())
    return None


def _payload(body: bytes) -> FlaggerPayload:
    try:
        return FlaggerPayload.model_validate_json(body)
    except ValidationError as error:
        raise InvalidArgumentError(f"the body: {describe_invalid(error, FlaggerPayload)[:400]}") from None
