"""Server settings: flags beat TACIT_* variables, which beat the YAML file."""

import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import yaml
from pydantic import BaseModel, Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from tacit.client.credentials import Credentials, read_secret
from tacit.runtime.errors import InvalidArgumentError


class ServerSettings(BaseSettings):
    """What every server takes. Each service gives the ports its own defaults; port 0 picks a free one."""

    model_config = SettingsConfigDict(
        env_prefix="TACIT_", env_ignore_empty=True, extra="forbid", hide_input_in_errors=True
    )

    host: str = "127.0.0.1"
    port: int = Field(default=0, ge=0, le=65535)
    metrics_port: int = Field(default=0, ge=0, le=65535)
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["json", "text"] = "json"
    drain_seconds: float = Field(default=20, ge=0, allow_inf_nan=False)
    health_port: int | None = Field(default=None, ge=0, le=65535)
    """A second port, in plain text, that serves only health: for probes that cannot speak TLS."""
    otlp_endpoint: str | None = Field(default=None, pattern=r"^https?://[^/\s]+")
    """Where traces go, by OTLP over HTTP, such as http://collector:4318."""

    # Who may call this server. No name is one of the client's TACIT_TOKEN and TACIT_TLS_* variables,
    # so that a shell set up for a shared server can still start an embedded one.
    access_tokens: SecretStr | None = None
    """ROLE:TOKEN entries, separated by commas or lines."""
    access_tokens_file: Path | None = None
    server_cert: Path | None = None
    server_key: Path | None = None
    client_ca: Path | None = None
    """Callers must show a certificate signed by this authority."""
    secure_metrics: bool = False
    """Put /metrics behind the same TLS and tokens as gRPC."""
    allow_unauthenticated: bool = False

    # What this server presents to the other services.
    peer_token: SecretStr | None = None
    peer_token_file: Path | None = None
    peer_tls: bool | None = None
    """By default, on when this server has a certificate or any peer TLS file."""
    peer_ca: Path | None = None
    peer_cert: Path | None = None
    peer_key: Path | None = None

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        for side in ("server", "peer"):
            if bool(getattr(self, f"{side}_cert")) != bool(getattr(self, f"{side}_key")):
                raise ValueError(f"{side}_cert and {side}_key go together; set both")
        if self.client_ca and not self.server_cert:
            raise ValueError("client_ca needs TLS; set server_cert and server_key too")
        if self.peer_token and self.peer_token_file:
            raise ValueError("peer_token and peer_token_file are both set; keep one")
        if self.peer_tls is False and (self.peer_ca or self.peer_cert):
            raise ValueError("peer_tls is off, but peer_ca or peer_cert is set; keep one")
        return self

    def peer_credentials(self) -> Credentials:
        """The peer files default to this server's own certificate and to the authority it trusts."""
        token = self.peer_token.get_secret_value().strip() if self.peer_token else None
        if self.peer_token_file:
            token = read_secret(self.peer_token_file, "peer_token_file")
        if self.peer_tls is False:
            return Credentials(token=token)
        return Credentials(
            token=token,
            tls_ca=self.peer_ca or self.client_ca,
            tls_cert=self.peer_cert or self.server_cert,
            tls_key=self.peer_key or self.server_key,
            tls=bool(self.peer_tls),
        )


SettingsT = TypeVar("SettingsT", bound=ServerSettings)


def load_settings(kind: type[SettingsT], config: Path | None, flags: Mapping[str, object]) -> SettingsT:
    """Merge the three sources. A flag that is None was not given."""
    from_file = read_yaml_mapping(config) if config else {}
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        from_environment = EnvSettingsSource(kind)()
        return kind(**(from_file | from_environment | given))
    except SettingsError as error:
        raise InvalidArgumentError(f"a TACIT_* variable is not valid JSON: {error}") from None
    except ValidationError as error:
        place = f"settings ({config})" if config else "settings"
        raise InvalidArgumentError(f"{place}: {describe_invalid(error, kind)}") from None


def read_yaml_mapping(path: Path) -> dict[str, Any]:
    try:
        content = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise InvalidArgumentError(f"{path}: {error.strerror}; name a readable YAML file") from None
    except yaml.MarkedYAMLError as error:
        # PyYAML's own text quotes the line, which may hold a secret.
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InvalidArgumentError(f"{path}{line}: {error.problem}; correct the YAML") from None
    except yaml.YAMLError:
        raise InvalidArgumentError(f"{path}: is not UTF-8 text; save it as UTF-8") from None
    if content is None:
        return {}
    if not isinstance(content, dict):
        raise InvalidArgumentError(f"{path}: expected `key: value` lines at the top level")
    return {str(key): value for key, value in content.items()}


def describe_invalid(error: ValidationError, kind: type[BaseModel]) -> str:
    """Name each wrong field, but never its value, which may be a secret."""
    problems = []
    for detail in error.errors():
        field = ".".join(map(str, detail["loc"]))
        if detail["type"] != "extra_forbidden":
            message = detail["msg"].removeprefix("Value error, ")
        elif near := difflib.get_close_matches(field.lower(), kind.model_fields, n=1):
            message = f"unknown key; did you mean {near[0]!r}?"
        else:
            message = "unknown key; remove it"
        problems.append(f"{field}: {message}" if field else message)
    return "; ".join(problems)
