"""Opens channels, with the gRPC options that both ends of every connection must agree on."""

import ipaddress
from collections.abc import Callable
from typing import Any

import grpc

from tacit.client.credentials import Credentials

MAX_MESSAGE_BYTES = 64 * 2**20
_PING_EVERY_MS = 30_000

_SHARED_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
    # Pings keep a stream alive through a reply that takes minutes, and notice a peer that vanished.
    ("grpc.keepalive_time_ms", _PING_EVERY_MS),
    ("grpc.keepalive_timeout_ms", 60_000),
    ("grpc.http2.max_pings_without_data", 0),
)
CHANNEL_OPTIONS = (
    *_SHARED_OPTIONS,
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 2_000),
    # One DNS name may stand for several replicas; gRPC's default would use only the first.
    ("grpc.lb_policy_name", "round_robin"),
    # Otherwise a new channel inherits the back-off of an old one to the same address.
    ("grpc.use_local_subchannel_pool", 1),
)
SERVER_OPTIONS = (
    *_SHARED_OPTIONS,
    ("grpc.http2.min_ping_interval_without_data_ms", _PING_EVERY_MS // 3),
    # A client looks a name up again, and finds new replicas, only when it reconnects. Open calls go on.
    ("grpc.max_connection_age_ms", 300_000),
    # Otherwise a second server on a taken port silently shares its connections.
    ("grpc.so_reuseport", 0),
)


def open_channel(address: str, credentials: Credentials | None = None) -> grpc.Channel:
    credentials = credentials or Credentials()
    if tls := credentials.for_channel():
        channel = grpc.secure_channel(address, tls, _options_for(address))
    else:
        channel = grpc.insecure_channel(address, _options_for(address))
    return grpc.intercept_channel(channel, _Bearer(credentials.token)) if credentials.token else channel


def open_async_channel(address: str, credentials: Credentials | None = None) -> grpc.aio.Channel:
    """Upload through a blocking channel: grpc.aio may report a refusal in mid-upload as INTERNAL."""
    credentials = credentials or Credentials()
    interceptors = _async_bearers(credentials.token) if credentials.token else None
    if tls := credentials.for_channel():
        return grpc.aio.secure_channel(address, tls, _options_for(address), interceptors=interceptors)
    return grpc.aio.insecure_channel(address, _options_for(address), interceptors=interceptors)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _options_for(address: str) -> tuple[tuple[str, int | str], ...]:
    listed = address.removeprefix("ipv4:").removeprefix("ipv6:").rpartition("/")[2].split(",")
    is_local = all(is_loopback(one.rpartition(":")[0]) for one in listed)
    # gRPC would send even a loopback connection to the proxy named by http_proxy.
    return (*CHANNEL_OPTIONS, ("grpc.enable_http_proxy", 0)) if is_local else CHANNEL_OPTIONS


class CallInterceptor(
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamUnaryClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    """Treats the four kinds of blocking call alike."""

    def intercept(self, continuation: Callable[[Any, Any], Any], details: Any, request: Any) -> Any:
        raise NotImplementedError

    def intercept_unary_unary(self, *args: Any, **kwargs: Any) -> Any:
        return self.intercept(*args, **kwargs)

    intercept_unary_stream = intercept_stream_unary = intercept_stream_stream = intercept_unary_unary


class _Bearer(CallInterceptor):
    """gRPC's own call credentials need TLS, which a service mesh or loopback may make needless."""

    def __init__(self, token: str) -> None:
        self._header = ("authorization", f"Bearer {token}")

    def intercept(self, continuation: Callable[[Any, Any], Any], details: Any, request: Any) -> Any:
        return continuation(details._replace(metadata=(*(details.metadata or ()), self._header)), request)


def _async_bearers(token: str) -> list[Any]:
    async def intercept(_self: object, continuation: Any, details: Any, request: Any) -> Any:
        metadata = grpc.aio.Metadata(*(details.metadata or ()), ("authorization", f"Bearer {token}"))
        return await continuation(details._replace(metadata=metadata), request)

    # grpc.aio files each interceptor under one kind of call, so every kind needs its own.
    kinds = {
        "intercept_unary_unary": grpc.aio.UnaryUnaryClientInterceptor,
        "intercept_unary_stream": grpc.aio.UnaryStreamClientInterceptor,
        "intercept_stream_unary": grpc.aio.StreamUnaryClientInterceptor,
        "intercept_stream_stream": grpc.aio.StreamStreamClientInterceptor,
    }
    return [type("Bearer", (base,), {method: intercept})() for method, base in kinds.items()]
