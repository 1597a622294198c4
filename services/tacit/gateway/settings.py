"""The gateway's settings."""

import json
import re
from typing import Annotated

from pydantic import Field, field_validator
from pydantic_settings import NoDecode

from tacit.runtime.settings import ServerSettings

_HOST = r"(?:[\w*.-]+|\[[\da-fA-F:]+\])"


class GatewaySettings(ServerSettings):
    """The orchestrator checks tokens. Here `access_tokens` only guard /metrics; `peer_token` is not sent."""

    port: int = Field(default=8050, ge=0, le=65535)
    metrics_port: int = Field(default=9104, ge=0, le=65535)
    orchestrator_address: str = "127.0.0.1:50051"
    console_url: str = ""
    """The address that people open, such as https://tacit.example.com."""
    allowed_hosts: Annotated[list[str], NoDecode] = Field(default_factory=list)
    """The names that callers dial, beside loopback and the host of console_url."""

    @field_validator("console_url")
    @classmethod
    def _is_a_site(cls, url: str) -> str:
        url = url.strip().rstrip("/")
        if url and not re.fullmatch(rf"https?://{_HOST}(:\d+)?", url):
            raise ValueError("give a scheme and a host with no path, such as https://tacit.example.com")
        return url

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _split(cls, hosts: object) -> object:
        if not isinstance(hosts, str):
            return hosts
        return json.loads(hosts) if '"' in hosts else hosts.replace(",", " ").split()

    @field_validator("allowed_hosts")
    @classmethod
    def _are_hosts(cls, hosts: list[str]) -> list[str]:
        if not all(re.fullmatch(_HOST, host) for host in hosts):
            raise ValueError("give names with no scheme or port, such as tacit-gateway or *.example.com")
        return hosts
