"""Serves a web application with uvicorn."""

import asyncio
import math
import socket
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from starlette.types import ASGIApp

from tacit.runtime.listening import address_of

# Longer than load balancers keep an idle connection, or they would send on one that is being closed.
_KEEP_ALIVE_SECONDS = 75


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are left to whoever owns the process."""
        yield


@asynccontextmanager
async def serving_app(
    app: ASGIApp, listener: socket.socket, tls: ssl.SSLContext | None = None, drain_seconds: float = 5
) -> AsyncIterator[str]:
    """Yield the URL. Serve while the block runs, then let requests in progress finish."""
    config = uvicorn.Config(
        app,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=math.ceil(drain_seconds),
    )
    config.load()
    config.ssl = tls
    # asyncio does this only for sockets of its own making. Without it, each response waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    url = f"{'https' if tls else 'http'}://{address_of(*listener.getsockname()[:2])}"
    server = _Server(config)
    running = asyncio.create_task(server.serve([listener]))
    try:
        yield url
    finally:
        server.should_exit = True
        await running
