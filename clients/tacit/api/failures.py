"""Turns an error into a status code and one message."""

import grpc

from tacit.client.errors import TacitError
from tacit.runtime.errors import explain

FAILED = 1


def describe_failure(error: Exception) -> tuple[grpc.StatusCode, str] | None:
    """None for a bug."""
    if isinstance(error, TacitError):
        return error.code, str(error)
    if isinstance(error, OSError) and error.filename:
        if explain(error):
            return grpc.StatusCode.RESOURCE_EXHAUSTED, f"{error.filename}: the disk is full; free some space"
        return grpc.StatusCode.INVALID_ARGUMENT, f"{error.filename}: {error.strerror}; name another path"
    explained = explain(error)
    return (explained.code, str(explained)) if explained else None
