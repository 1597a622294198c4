"""Serves /metrics on threads of its own, so that a busy event loop cannot hold up a scrape."""

import logging
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from socketserver import ThreadingTCPServer
from typing import Any

from prometheus_client import CollectorRegistry, MetricsHandler

from tacit.runtime.access import Role, Tokens
from tacit.runtime.errors import UnauthenticatedError
from tacit.runtime.settings import ServerSettings

logger = logging.getLogger(__name__)

_STOP_POLL_SECONDS = 0.05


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

    with _Server(settings, Handler) as server:
        if settings.secure_metrics and settings.server_cert:
            # The handshake then happens at the first read, on the connection's own thread.
            server.socket = _tls(settings).wrap_socket(
                server.socket, server_side=True, do_handshake_on_connect=False
            )
        threading.Thread(target=server.serve_forever, args=[_STOP_POLL_SECONDS], daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, settings: ServerSettings, handler: Any) -> None:
        self.address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        super().__init__((settings.host, settings.metrics_port), handler)

    def handle_error(self, request: Any, client_address: Any) -> None:
        logger.debug("a scrape from %s broke off", client_address[0], exc_info=True)


def _tls(settings: ServerSettings) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(str(settings.server_cert), settings.server_key)
    if settings.client_ca:
        context.load_verify_locations(settings.client_ca)
        context.verify_mode = ssl.CERT_REQUIRED
    return context
