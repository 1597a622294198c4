"""Turns an error into one message and an exit code."""

import grpc

from tacit.api.failures import FAILED, describe_failure
from tacit.cli.terminal import err, plain

BAD_INPUT = 2

_CALLERS_FAULT = {
    grpc.StatusCode.INVALID_ARGUMENT,
    grpc.StatusCode.NOT_FOUND,
    grpc.StatusCode.ALREADY_EXISTS,
    grpc.StatusCode.FAILED_PRECONDITION,
    grpc.StatusCode.UNAUTHENTICATED,
    grpc.StatusCode.PERMISSION_DENIED,
}


def report_failure(error: Exception) -> int:
    if (failure := describe_failure(error)) is None:
        raise error
    code, message = failure
    err.print(plain("Error: ", "bold red") + plain(message))
    return BAD_INPUT if code in _CALLERS_FAULT else FAILED
