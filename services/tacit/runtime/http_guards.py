"""What keeps other web sites away from a web application, and bounds what it reads."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tacit.client.channels import is_loopback
from tacit.core.errors import quoted
from tacit.core.limits import MIB
from tacit.runtime.errors import InvalidArgumentError, PermissionDeniedError, ServiceError
from tacit.runtime.http_errors import failure_of

MAX_BODY_BYTES = MIB
_LIMIT = "tacit.max_body_bytes"
# A response that sets one of these keeps its own.
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    # Under no-referrer, a form's Origin would be "null".
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def allow_body(request: Request, max_bytes: float) -> None:
    """Replaces MAX_BODY_BYTES for this request. Call it once the caller is known."""
    request.scope[_LIMIT] = max_bytes


class Guarded:
    """Wraps an application. A GET must change nothing, since any site can cause one."""

    def __init__(self, app: ASGIApp, allowed_hosts: Collection[str] = (), public_url: str = "") -> None:
        """Loopback and the host of `public_url` are always allowed. A * in a host matches anything."""
        self._app = app
        self._public = urlsplit(public_url.lower())
        self._hosts = [host.lower().strip("[]") for host in (*allowed_hosts, self._public.hostname) if host]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        headers = Headers(scope=scope)
        try:
            self._check_host(headers.get("host", ""))
            if scope["method"] not in ("GET", "HEAD", "OPTIONS") and self._is_cross_site(headers):
                raise PermissionDeniedError("another site may not send this request; use this site's pages")
        except ServiceError as refusal:
            await failure_of(refusal).response()(scope, receive, send_with_headers)
        else:
            await self._app(scope, _limited(scope, receive), send_with_headers)

    def _check_host(self, header: str) -> None:
        """A page elsewhere can point its own name at this server, loopback included (DNS rebinding)."""
        name, _, port = header.lower().rpartition(":")
        host = (name if name and port.isdecimal() else header.lower()).strip("[]")
        if not (is_loopback(host) or any(fnmatchcase(host, allowed) for allowed in self._hosts)):
            raise InvalidArgumentError(
                f"this server does not answer to the host {quoted(host)}; add it to allowed_hosts"
            )

    def _is_cross_site(self, headers: Headers) -> bool:
        """Browsers send Sec-Fetch-Site over TLS and to loopback, and Origin always. Programs send neither."""
        if site := headers.get("sec-fetch-site"):
            return site not in ("same-origin", "none")
        origin = headers.get("origin")
        own = (headers.get("host", "").lower(), self._public.netloc or None)
        return origin is not None and origin.lower().partition("://")[2] not in own


def _limited(scope: Scope, receive: Receive) -> Receive:
    length, received = Headers(scope=scope).get("content-length", ""), 0

    def check(size: int) -> None:
        if size > (limit := scope.get(_LIMIT, MAX_BODY_BYTES)):
            raise HTTPException(413, f"the body is over the limit of {limit:,} bytes; send less")

    async def receive_within_limit() -> Message:
        nonlocal received
        check(int(length) if length.isdecimal() else 0)
        message = await receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    return receive_within_limit
