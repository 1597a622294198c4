"""Ports and TLS, as the gRPC, metrics and HTTP servers all need them."""

import os
import socket
import ssl

from tacit.runtime.errors import InvalidArgumentError
from tacit.runtime.settings import ServerSettings


def address_of(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def listen(settings: ServerSettings, port_name: str) -> socket.socket:
    """A socket that listens on the port of this setting."""
    host, port = settings.host, getattr(settings, port_name) or 0
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, 0), family=family).close()
    except (OSError, TypeError):
        raise InvalidArgumentError(
            f"host {host!r} is not this machine's address; use 127.0.0.1 or 0.0.0.0, with no port"
        ) from None
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        if port_name in settings.movable_ports:
            return socket.create_server((host, 0), family=family)
        raise InvalidArgumentError(
            f"cannot listen on {address_of(host, port)} ({os.strerror(error.errno or 0)}); "
            f"stop what uses it, or choose another {port_name}"
        ) from None


def tls_context(settings: ServerSettings) -> ssl.SSLContext | None:
    if not (settings.server_cert and settings.server_key):
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(settings.server_cert.expanduser(), settings.server_key.expanduser())
    if settings.client_ca:
        context.load_verify_locations(settings.client_ca.expanduser())
        context.verify_mode = ssl.CERT_REQUIRED
    return context
