"""Channels from one service to another."""

from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import grpc

from tacit.client.channels import CallInterceptor, open_channel
from tacit.runtime.errors import InvalidArgumentError
from tacit.runtime.logs import RUN_HEADER, current_run, tracer_for
from tacit.runtime.settings import ServerSettings


def open_peer_channel(address: str, settings: ServerSettings) -> grpc.Channel:
    """A blocking channel that presents this server's credentials, and passes on the run and the trace."""
    try:
        channel = open_channel(address, settings.peer_credentials())
    except ValueError as error:
        raise InvalidArgumentError(str(error)) from None
    return grpc.intercept_channel(channel, _Propagation(settings))


class _Propagation(CallInterceptor):
    def __init__(self, settings: ServerSettings) -> None:
        self._tracer = tracer_for(settings)

    def intercept(self, continuation: Callable[[Any, Any], Any], details: Any, request: Any) -> Any:
        # Health checks repeat for ever, and would bury the runs' traces.
        tracer = self._tracer if details.method.startswith("/tacit.") else None
        headers, finish = tracer.calling(details.method) if tracer else ({}, None)
        if run := current_run.get():
            headers[RUN_HEADER] = quote(run)
        call = continuation(details._replace(metadata=(*(details.metadata or ()), *headers.items())), request)
        if finish:
            call.add_done_callback(lambda done: finish(done.code()))
        return call
