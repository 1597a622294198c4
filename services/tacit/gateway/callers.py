"""Calls to the orchestrator on behalf of whoever sent a request."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import grpc
from fastapi import Depends, Request, Response

from tacit.client import Client, Credentials
from tacit.client.channels import CallInterceptor, is_loopback
from tacit.client.credentials import is_token
from tacit.gateway.settings import GatewaySettings
from tacit.runtime.access import Role
from tacit.runtime.errors import PermissionDeniedError, UnauthenticatedError
from tacit.runtime.interceptors import UNVOUCHED_HEADER
from tacit.v1.orchestrator_pb2 import AccessRole

COOKIE = "tacit_token"
_CALL_SECONDS = 600
_LONGEST_TOKEN = 2_000
Metadata = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Upstream:
    """The channels that all requests share. They carry no token."""

    settings: GatewaySettings
    channel: grpc.Channel
    watch_channel: grpc.aio.Channel
    """A watch lasts as long as its run, so it must not hold a thread."""


class Caller:
    """Whoever presents this token, or none."""

    def __init__(self, request: Request, token: str | None) -> None:
        if token is not None and not (is_token(token) and len(token) <= _LONGEST_TOKEN):
            raise UnauthenticatedError("that is not a token; check what was pasted")
        self.upstream: Upstream = request.app.state.upstream
        settings = self.upstream.settings
        self.metadata: Metadata = (("authorization", f"Bearer {token}"),) if token else ()
        if not (is_loopback(settings.host) or settings.client_ca or settings.allow_unauthenticated):
            self.metadata += ((UNVOUCHED_HEADER, "true"),)
        self.address = settings.orchestrator_address
        self.channel = grpc.intercept_channel(self.upstream.channel, _OnBehalf(self.metadata))

    @property
    def client(self) -> Client:
        """Its calls block, and fail at once if the orchestrator is away. Never close it."""
        return Client(self.address, Credentials(), reconnect_seconds=0, channel=self.channel)

    def require(self, needed: Role) -> None:
        """Asks the orchestrator, which alone knows the tokens."""
        role = Role[AccessRole.Name(self.client.get_caller().role).removeprefix("ACCESS_ROLE_")]
        if role < needed:
            raise PermissionDeniedError(
                f"this route needs the role {needed.name.lower()}, and the token has {role.name.lower()}"
            )


class _OnBehalf(CallInterceptor):
    def __init__(self, metadata: Metadata) -> None:
        self._metadata = metadata

    def intercept(self, continuation: Callable[[Any, Any], Any], details: Any, request: Any) -> Any:
        return continuation(details._replace(metadata=self._metadata), request)

    def intercept_unary_unary(self, continuation: Any, details: Any, request: Any) -> Any:
        return self.intercept(
            continuation, details._replace(timeout=details.timeout or _CALL_SECONDS), request
        )


def token_of(request: Request) -> str | None:
    """From the Authorization header, or else the cookie. Another scheme is meant for a proxy."""
    scheme, _, token = request.headers.get("authorization", "").strip().partition(" ")
    return (token.strip() if scheme.lower() == "bearer" else request.cookies.get(COOKIE)) or None


async def _client(request: Request) -> Client:
    return Caller(request, token_of(request)).client


CallersClient = Annotated[Client, Depends(_client)]


def set_cookie(request: Request, response: Response, token: str) -> None:
    """Lax, so that a link in a notice arrives signed in. The guards refuse other sites' POSTs."""
    urls = (str(request.base_url), request.app.state.upstream.settings.console_url)
    is_secure = any(url.startswith("https:") for url in urls)
    response.set_cookie(COOKIE, token, httponly=True, secure=is_secure, samesite="lax")


def clear_cookie(response: Response) -> None:
    response.delete_cookie(COOKIE, httponly=True)
