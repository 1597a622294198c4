"""The one place where errors become HTTP statuses, in the form of Google's AIP-193."""

import json
from dataclasses import dataclass

from fastapi.exceptions import RequestValidationError
from grpc import StatusCode as Code
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from tacit.client.errors import TacitError
from tacit.core.errors import DataError
from tacit.runtime.errors import InvalidArgumentError, ServiceError, explain

EXPECTED = (TacitError, ServiceError, DataError, HTTPException, RequestValidationError, ClientDisconnect)
"""What a request may end in without there being a bug."""
_STATUSES = {
    Code.INVALID_ARGUMENT: 400,
    Code.FAILED_PRECONDITION: 400,
    Code.OUT_OF_RANGE: 400,
    Code.UNAUTHENTICATED: 401,
    Code.PERMISSION_DENIED: 403,
    Code.NOT_FOUND: 404,
    Code.ALREADY_EXISTS: 409,
    Code.ABORTED: 409,
    Code.RESOURCE_EXHAUSTED: 429,
    Code.UNIMPLEMENTED: 501,
    Code.UNAVAILABLE: 503,
    # A caller that cancelled reads no response, so this is a server that stopped.
    Code.CANCELLED: 503,
    Code.DEADLINE_EXCEEDED: 504,
}
_CODES = {404: Code.NOT_FOUND, 405: Code.UNIMPLEMENTED, 413: Code.RESOURCE_EXHAUSTED}


@dataclass(frozen=True)
class Failure:
    status: int
    code: Code
    message: str
    """Fit to show to the caller."""

    def json(self) -> str:
        return json.dumps({"error": {"code": self.status, "status": self.code.name, "message": self.message}})

    def response(self) -> Response:
        challenge = {"WWW-Authenticate": "Bearer"} if self.code is Code.UNAUTHENTICATED else {}
        return Response(self.json(), self.status, challenge, "application/json")


def failure_of(error: Exception) -> Failure:
    if isinstance(error, RequestValidationError):
        wrong = error.errors()[0]
        error = InvalidArgumentError(f"{wrong['loc'][:2][-1]}: {wrong['msg']}")
    elif isinstance(error, ClientDisconnect):
        error = InvalidArgumentError("the request broke off; send it again")
    elif isinstance(error, HTTPException):
        return Failure(error.status_code, _CODES.get(error.status_code, Code.INVALID_ARGUMENT), error.detail)
    if known := error if isinstance(error, TacitError) else explain(error):
        return Failure(_STATUSES.get(known.code, 500), known.code, str(known))
    message = f"the request failed with {type(error).__name__}; see the server's log"
    return Failure(500, Code.INTERNAL, message)
