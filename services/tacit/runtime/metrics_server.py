"""Serves /metrics on threads of its own, so that a busy event loop cannot hold up a scrape."""

import logging
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from socketserver import ThreadingTCPServer
from typing import Any

from prometheus_client import CollectorRegistry, MetricsHandler

from tacit.runtime.access import Role, Tokens
from tacit.runtime.errors import UnauthenticatedError
from tacit.runtime.listening import listen, tls_context
from tacit.runtime.settings import ServerSettings

logger = logging.getLogger(__name__)

_STOP_POLL_SECONDS = 0.5


@contextmanager
def serving_metrics(settings: ServerSettings, tokens: Tokens, registry: CollectorRegistry) -> Iterator[int]:
    """Yield the port. prometheus_client's own server checks no token, and blocks on TLS handshakes."""
    needed = Role.VIEWER if settings.secure_metrics else Role.ANYONE

    class Handler(MetricsHandler.factory(registry)):  # type: ignore[misc]
        timeout = 30

        def do_GET(self) -> None:
            try:
                tokens.require(needed, self.headers.get("Authorization"))
                super().do_GET()
            except UnauthenticatedError:
                self.send_error(HTTPStatus.UNAUTHORIZED, explain="Send a viewer's bearer token.")
            except (ConnectionError, ssl.SSLError):
                raise
            except Exception:
                logger.exception("metrics could not be collected")
                self.send_error(HTTPStatus.SERVICE_UNAVAILABLE, explain="See the server's log.")

    with _Server(listen(settings, "metrics_port"), Handler) as server:
        if settings.secure_metrics and (tls := tls_context(settings)):
            # The handshake then happens at the first read, on the connection's own thread.
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=[_STOP_POLL_SECONDS], daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            # On Linux this wakes its thread, which would otherwise notice at its next poll.
            with suppress(OSError):
                server.socket.shutdown(socket.SHUT_RDWR)
            server.shutdown()


class _Server(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, listener: socket.socket, handler: Any) -> None:
        super().__init__(listener.getsockname(), handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener

    def handle_error(self, request: Any, client_address: Any) -> None:
        logger.debug("a scrape from %s broke off", client_address[0], exc_info=True)
