"""Reads an HTTP response up to a limit, which holds for a compressed body once it is unpacked too."""

import zlib

import httpx

from tacit.inference.remote.calls import CallError, Fault, reply_too_large

_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
# Without its content type, a body is read as UTF-8, and not with whatever codec the server names.
_KEPT_HEADERS = ("date", "retry-after", "retry-after-ms")


async def read_within(response: httpx.Response, limit: int) -> httpx.Response:
    """An error's body is cut at the limit, since its status and opening still say what went wrong."""
    received = bytearray()
    try:
        async for chunk in response.aiter_raw():
            received += chunk
            if len(received) > limit:
                break
    finally:
        await response.aclose()
    body = bytes(received)
    if response.headers.get("content-encoding", "").strip().lower() in ("gzip", "deflate"):
        body = _unpacked(body, limit + 1)
    if response.is_success and max(len(received), len(body)) > limit:
        raise reply_too_large(limit)
    headers = [
        (name, value) for name, value in response.headers.raw if name.lower().decode() in _KEPT_HEADERS
    ]
    return httpx.Response(response.status_code, headers=headers, content=body[:limit])


def _unpacked(body: bytes, length: int) -> bytes:
    # Some servers send "deflate" without zlib's header.
    for window in (_GZIP_OR_ZLIB, -zlib.MAX_WBITS):
        try:
            return zlib.decompressobj(window).decompress(body, length)
        except zlib.error:
            continue
    raise CallError(Fault.TRANSIENT, "the server's compressed reply is damaged")
