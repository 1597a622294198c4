"""The region, address and credentials, found by botocore as for any other AWS program."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import httpx
from botocore import UNSIGNED
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.session import Session

from tacit.inference.remote.calls import CallError, Fault
from tacit.inference.remote.http import Signer
from tacit.runtime.errors import InvalidArgumentError
from tacit.runtime.redaction import Redactor

# botocore raises RuntimeError for credentials that are still expired once it has renewed them.
_AWS_ERRORS = (BotoCoreError, ClientError, RuntimeError)


class Account:
    def __init__(self, profile: str | None, region: str | None) -> None:
        self._session = Session(profile=profile)
        # Unlike the AWS command line, botocore reads only AWS_DEFAULT_REGION.
        self._given_region = region or os.environ.get("AWS_REGION")

    def endpoint_url(self) -> str:
        with _as_bad_argument():
            unsigned = Config(signature_version=UNSIGNED)  # Then no credentials are looked for.
            client = self._session.create_client("bedrock-runtime", self._region(), config=unsigned)
        return str(client.meta.endpoint_url)

    def signer(self, redactor: Redactor) -> Signer:
        with _as_bad_argument():
            region, credentials = self._region(), self._session.get_credentials()
        if credentials is None:
            raise InvalidArgumentError(
                "no AWS credentials were found; set AWS_PROFILE, or AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY, or AWS_BEARER_TOKEN_BEDROCK"
            )

        def sign(request: httpx.Request) -> Mapping[str, str]:
            try:
                current = credentials.get_frozen_credentials()
            except _AWS_ERRORS as error:
                raise CallError(Fault.TRANSIENT, f"cannot renew the AWS credentials: {error}") from None
            # AWS quotes the request's headers when it disagrees with a signature.
            for secret in filter(None, current):
                redactor.add(secret)
            signed = AWSRequest(request.method, str(request.url), data=request.content)
            SigV4Auth(current, "bedrock", region).add_auth(signed)
            return dict(signed.headers)

        return sign

    def _region(self) -> str:
        if region := self._given_region or self._session.get_config_variable("region"):
            return str(region)
        raise InvalidArgumentError("no AWS region is set; set AWS_REGION, or the model argument region")


@contextmanager
def _as_bad_argument() -> Iterator[None]:
    try:
        yield
    except (*_AWS_ERRORS, ValueError) as error:
        raise InvalidArgumentError(f"the AWS settings: {error}") from None
