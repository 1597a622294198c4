"""JSON over HTTP to one server, through whatever a company's gateway needs."""

import asyncio
import base64
import os
import re
import ssl
import urllib.request
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

import httpx
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel
from pydantic_core import to_json

from tacit.inference.remote.bodies import read_within
from tacit.inference.remote.calls import CallError, Fault
from tacit.inference.remote.diagnosis import diagnose, relayed_error
from tacit.inference.remote.options import HttpOptions
from tacit.inference.remote.secrets import HeaderFile, Headers, secrets_in
from tacit.runtime.errors import InvalidArgumentError
from tacit.runtime.redaction import Redactor

ShapeT = TypeVar("ShapeT", bound=BaseModel)
Signer = Callable[[httpx.Request], Mapping[str, str]]
"""Gives the headers that authorise a request. It may block, and may raise CallError."""

_ENDS_IN_VERSION = re.compile(r"/v\d\w*$")
_HEADERS = {"content-type": "application/json", "accept-encoding": "identity", "user-agent": "tacit"}
_TIMEOUTS = {"timeout": httpx.Timeout(None, connect=5).as_dict()}


class CamelCase(BaseModel):
    """Part of a response whose fields are spelt likeThis."""

    model_config = ConfigDict(alias_generator=to_camel)


@dataclass(frozen=True)
class Vendor:
    base_url: str
    key_variables: tuple[str, ...]
    key_header: str
    version: str = ""
    """Added to a base URL that does not end in a version, as the vendor's own library does."""
    headers: Mapping[str, str] = field(default_factory=dict)


class HttpEndpoint:
    def __init__(self, vendor: Vendor, base_url: str | None, options: HttpOptions) -> None:
        self.redactor = Redactor(secrets_in(options.extra_body))
        self._options = options
        url = _parse_url(base_url or vendor.base_url, "the base URL", self.redactor)
        self._origin = f"{url.scheme}://{url.netloc.decode()}"
        path = url.path.rstrip("/")
        if vendor.version and not _ENDS_IN_VERSION.search(path):
            path += f"/{vendor.version}"
        self._base = url.copy_with(userinfo=b"", path=f"{path}/")
        self._urls = {"": url.copy_with(userinfo=b"")}
        self._public_headers = _HEADERS | dict(vendor.headers)
        variables = (options.api_key_env,) if options.api_key_env else vendor.key_variables
        self._key_advice = f"check {options.api_key_file or next(iter(variables), 'api_key_env or headers')}"
        key = next(filter(None, (os.environ.get(name, "").strip() for name in variables)), "")
        if options.api_key_env and not (key or options.api_key_file):
            raise InvalidArgumentError(
                "api_key_env names a variable that is not set; give its name, not the key"
            )
        if not (key or base_url or options.api_key_file or options.headers or options.header_files):
            raise InvalidArgumentError(
                f"{url.host} needs a key; set {variables[0]}, or give --base-url for a server of your own"
            )
        self._headers = _secret_headers(vendor, url, key, options, self.redactor)
        self.has_key = (options.api_key_header or vendor.key_header).lower() in self._headers.current()
        self._signer: Signer | None = None
        self._proxy = _proxy_for(url, options, self.redactor)
        self._tls = _tls_context(url, options)
        # One connection each: httpx's own pool spends time on every connection for every request.
        self._idle: list[httpx.AsyncHTTPTransport] = []

    def sign_with(self, signer: Signer, advice: str) -> None:
        self._signer, self._key_advice = signer, advice

    def provenance(self) -> dict[str, str]:
        return {"endpoint": self._origin, **self._options.provenance()}

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop().aclose()

    async def post(self, path: str, body: Mapping[str, object], shape: type[ShapeT]) -> ShapeT:
        return self.read(await self.send("POST", path, to_json(body)), shape)

    def read(self, response: httpx.Response, shape: type[ShapeT]) -> ShapeT:
        try:
            content = response.json()
            # A gateway may put an empty reply beside the failure that it reports.
            if not (isinstance(content, dict) and content.get("error")):
                return shape.model_validate(content)
            problem = "an error"
        except ValidationError:
            problem = "an unexpected reply"
        except (ValueError, RecursionError):
            problem = "a reply that is not JSON"
        raise relayed_error(response.text, f"{self._origin} sent {problem}")

    async def send(self, method: str, path: str, content: bytes = b"") -> httpx.Response:
        """An empty path stands for the base URL, exactly as it was given."""
        headers = self._headers.current()
        response = await self._exchange(method, path, content, headers)
        if response.status_code == 401 and (rotated := self._headers.current()) != headers:
            response = await self._exchange(method, path, content, rotated)
        if not response.is_success:
            filtered = self._options.filtered_status
            error = diagnose(
                response.status_code, response.headers, response.text, filtered, self._key_advice
            )
            error.body = response.text
            raise error
        return response

    async def _exchange(
        self, method: str, path: str, content: bytes, secret: dict[str, str]
    ) -> httpx.Response:
        headers = self._public_headers | secret
        request = httpx.Request(
            method, self._url(path), headers=headers, content=content, extensions=_TIMEOUTS
        )
        if self._signer:
            request.headers.update(await asyncio.to_thread(self._signer, request))
        # Not httpx's client, which logs URLs and keeps cookies.
        transport = (
            self._idle.pop() if self._idle else httpx.AsyncHTTPTransport(verify=self._tls, proxy=self._proxy)
        )
        try:
            response = await transport.handle_async_request(request)
            return await read_within(response, self._options.max_reply_bytes)
        except (httpx.RequestError, ssl.SSLError) as error:
            raise self._unreachable(error) from None
        finally:
            self._idle.append(transport)

    def _url(self, path: str) -> httpx.URL:
        if path not in self._urls:
            self._urls[path] = self._base.copy_with(path=self._base.path + path)
        return self._urls[path]

    def _unreachable(self, error: Exception) -> CallError:
        cause = f"{type(error).__name__}: {error}".removesuffix(": ")
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            return CallError(Fault.FATAL, f"{self._origin} is not trusted; set ca_bundle to its CA: {cause}")
        route = " through the proxy" if self._proxy else ""
        return CallError(Fault.TRANSIENT, f"cannot reach {self._origin}{route}: {cause}")


def _parse_url(text: str, what: str, redactor: Redactor) -> httpx.URL:
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise InvalidArgumentError(f"{what} is not an HTTP address; write it like http://localhost:8000/v1")
    for secret in (url.username, url.password, _basic_credentials(url)):
        redactor.add(secret)
    for name, value in url.params.multi_items():
        if name != "api-version":
            redactor.add(value)
    return url


def _basic_credentials(url: httpx.URL) -> str:
    return base64.b64encode(f"{url.username}:{url.password}".encode()).decode() if url.userinfo else ""


def _secret_headers(
    vendor: Vendor, url: httpx.URL, key: str, options: HttpOptions, redactor: Redactor
) -> Headers:
    default_header = "api-key" if url.host.endswith(".openai.azure.com") else vendor.key_header
    key_header = (options.api_key_header or default_header).lower()
    prefix = "Bearer " if key_header == "authorization" else ""
    fixed = {key_header: prefix + key} if key else {}
    if url.userinfo:
        fixed["authorization"] = f"Basic {_basic_credentials(url)}"
    files = {name: HeaderFile(path) for name, path in options.header_files.items()}
    if options.api_key_file:
        files[key_header] = HeaderFile(options.api_key_file, prefix)
    return Headers(fixed | options.headers, files, redactor)


def _proxy_for(url: httpx.URL, options: HttpOptions, redactor: Redactor) -> httpx.URL | None:
    proxy = options.proxy
    if proxy is None and not urllib.request.proxy_bypass(url.netloc.decode()):
        from_environment = urllib.request.getproxies()
        proxy = from_environment.get(url.scheme) or from_environment.get("all")
    if not proxy:
        return None
    return _parse_url(proxy if "://" in proxy else f"http://{proxy}", "the proxy", redactor)


def _tls_context(url: httpx.URL, options: HttpOptions) -> ssl.SSLContext:
    if url.scheme == "http" and not (options.ca_bundle or options.client_cert):
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Never used, and loading the public CAs is slow.
    argument = "ca_bundle"
    try:
        bundle = options.ca_bundle
        context = ssl.create_default_context(cafile=bundle) if bundle else httpx.create_ssl_context()
        if options.client_cert:
            argument = "client_cert and client_key"
            # An empty password makes an encrypted key fail, where OpenSSL would wait at a prompt.
            context.load_cert_chain(options.client_cert, options.client_key, password="")
    except OSError as error:
        raise InvalidArgumentError(f"{argument}: {error}; give unencrypted PEM files") from None
    return context
