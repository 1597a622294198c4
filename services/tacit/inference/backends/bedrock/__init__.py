"""Amazon Bedrock's Converse API."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from prometheus_client import CollectorRegistry

from tacit.inference.backend import Backend, ModelInfo, ModelSpec, Scoring
from tacit.inference.backends.bedrock.account import Account
from tacit.inference.backends.bedrock.converse import MAX_TOKENS, BedrockOptions, Converse
from tacit.inference.remote.backend import RemoteBackend
from tacit.inference.remote.http import HttpEndpoint, Vendor

_VENDOR = Vendor("", ("AWS_BEARER_TOKEN_BEDROCK",), "authorization")


@asynccontextmanager
async def open_backend(spec: ModelSpec, registry: CollectorRegistry) -> AsyncIterator[Backend]:
    options = BedrockOptions.of(spec)
    account = Account(options.profile, options.region)
    base_url = spec.base_url or await asyncio.to_thread(account.endpoint_url)
    async with aclosing(HttpEndpoint(_VENDOR, base_url, options)) as endpoint:
        if not endpoint.has_key:
            signer = await asyncio.to_thread(account.signer, endpoint.redactor)
            endpoint.sign_with(signer, "check the AWS credentials, and that they allow bedrock:InvokeModel")
        info = ModelInfo(
            spec.model,
            (Scoring.TEXT,),
            details=endpoint.provenance(),
            takes_json_schema=True,
            takes_context_pictures=True,
            takes_follow_ups=True,
        )
        provider = Converse(spec.name, endpoint, options)
        yield RemoteBackend(info, provider, options, endpoint.redactor, registry, MAX_TOKENS)
