"""Signs in to Openverse, with OAuth 2's client credentials."""

import os
from collections.abc import Generator
from http import HTTPStatus

import httpx

from tacit.client.channels import is_loopback
from tacit.runtime.errors import InvalidArgumentError

VARIABLES = ("OPENVERSE_CLIENT_ID", "OPENVERSE_CLIENT_SECRET")
ADVICE = (
    f"register an application with Openverse, verify its email address, and set {' and '.join(VARIABLES)}"
)


class OpenverseToken(httpx.Auth):
    """A token lasts some hours, so a 401 gets one new token."""

    def __init__(self, http: httpx.Client, api: httpx.URL, client_id: str, secret: str) -> None:
        self._http = http
        self._address = api.join("../auth_tokens/token/")
        self._form = {"grant_type": "client_credentials", "client_id": client_id, "client_secret": secret}
        self._header = ""

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        request.headers["authorization"] = self._header or self._signed_in()
        if (yield request).status_code == HTTPStatus.UNAUTHORIZED:
            request.headers["authorization"] = self._signed_in()
            yield request

    def _signed_in(self) -> str:
        # A redirect would take the secret along.
        response = self._http.post(self._address, data=self._form, follow_redirects=False)
        if response.status_code in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNAUTHORIZED):
            raise InvalidArgumentError(f"Openverse does not accept {' and '.join(VARIABLES)}; check both")
        self._header = f"Bearer {response.raise_for_status().json()['access_token']}"
        return self._header


def token_from_environment(http: httpx.Client, api: httpx.URL) -> OpenverseToken | None:
    client_id, secret = (os.environ.get(name, "").strip() for name in VARIABLES)
    if not (client_id or secret):
        return None
    if not (client_id and secret):
        raise InvalidArgumentError(f"set both {' and '.join(VARIABLES)}, or neither")
    if api.scheme != "https" and not is_loopback(api.host):
        raise InvalidArgumentError(f"pictures.api_url: {VARIABLES[1]} would travel unencrypted; use https")
    return OpenverseToken(http, api, client_id, secret)
