"""Gemini on Google Cloud's Vertex AI."""

import asyncio
import os
import re
import threading
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from typing import Any

import google.auth
import httpx
from google.auth.exceptions import GoogleAuthError
from google.auth.transport.requests import Request
from prometheus_client import CollectorRegistry
from pydantic import Field

from tacit.inference.backend import Backend, ModelInfo, ModelSpec, Scoring
from tacit.inference.backends.gemini.caches import ShotCaches
from tacit.inference.backends.gemini.generation import MAX_TOKENS, Generation
from tacit.inference.remote.backend import RemoteBackend
from tacit.inference.remote.calls import CallError, Fault
from tacit.inference.remote.http import HttpEndpoint, Vendor
from tacit.inference.remote.options import HttpOptions
from tacit.runtime.errors import InvalidArgumentError
from tacit.runtime.redaction import Redactor

_VENDOR = Vendor("", ("GOOGLE_OAUTH_ACCESS_TOKEN",), "authorization", "v1beta1")
_SCOPE = "https://www.googleapis.com/auth/cloud-platform"


class _Options(HttpOptions):
    max_picture_bytes: int = Field(default=7_000_000, ge=10_000)
    max_pictures: int = Field(default=3000, ge=1)
    cache_shots: bool = True
    project: str | None = None
    location: str | None = None


class _DefaultCredentials:
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._renewing = threading.Lock()
        try:
            found: tuple[Any, str | None] = google.auth.default([_SCOPE])
        except GoogleAuthError as error:
            raise InvalidArgumentError(
                "no usable Google credentials; run `gcloud auth application-default login`, or set "
                f"GOOGLE_APPLICATION_CREDENTIALS to a key file: {error.args[0]}"
            ) from None
        self._credentials, self.project = found

    def sign(self, request: httpx.Request) -> Mapping[str, str]:
        headers: dict[str, str] = {}
        with self._renewing:
            try:
                # Not before_request, which also calls Google's IAM service in the background.
                if not self._credentials.valid:
                    self._credentials.refresh(Request())
            except GoogleAuthError as error:
                raise CallError(Fault.TRANSIENT, f"cannot renew the Google credentials: {error}") from None
            self._credentials.apply(headers)
            self._redactor.add(headers["authorization"])
        return headers


def _address_of(location: str) -> str:
    if not re.fullmatch(r"[a-z0-9-]+", location):
        raise InvalidArgumentError("location is not one of Google Cloud's; write it like europe-west4")
    if location in ("us", "eu"):
        return f"https://aiplatform.{location}.rep.googleapis.com"
    return f"https://{'' if location == 'global' else f'{location}-'}aiplatform.googleapis.com"


@asynccontextmanager
async def open_backend(spec: ModelSpec, registry: CollectorRegistry) -> AsyncIterator[Backend]:
    options = _Options.of(spec)
    project = options.project or os.environ.get("GOOGLE_CLOUD_PROJECT")
    location = options.location or os.environ.get("GOOGLE_CLOUD_LOCATION") or "global"
    async with aclosing(HttpEndpoint(_VENDOR, spec.base_url or _address_of(location), options)) as endpoint:
        if not endpoint.has_key:
            credentials = await asyncio.to_thread(_DefaultCredentials, endpoint.redactor)
            endpoint.sign_with(
                credentials.sign, "check that the Google credentials have roles/aiplatform.user"
            )
            project = project or credentials.project
        if not project:
            raise InvalidArgumentError(
                "no project is set; set GOOGLE_CLOUD_PROJECT, or the model argument project"
            )
        parent = f"projects/{project}/locations/{location}/"
        resource = parent + (spec.name if "/" in spec.name else f"publishers/google/models/{spec.name}")
        async with aclosing(ShotCaches(resource, endpoint, parent)) as caches:
            info = ModelInfo(
                spec.model,
                (Scoring.TEXT,),
                details=endpoint.provenance(),
                takes_json_schema=True,
                takes_context_pictures=True,
                takes_follow_ups=True,
            )
            provider = Generation(resource, endpoint, options, caches if options.cache_shots else None)
            yield RemoteBackend(info, provider, options, endpoint.redactor, registry, MAX_TOKENS)
