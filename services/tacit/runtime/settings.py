"""Server settings: flags beat TACIT_* variables, which beat the YAML file."""

import difflib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from tacit.client.credentials import Credentials, is_token, read_secret
from tacit.runtime.errors import InvalidArgumentError
from tacit.runtime.yaml_files import read_yaml_mapping

_ANY_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class ServerSettings(BaseSettings):
    """What every server takes. Each service gives the ports its own defaults; port 0 picks a free one."""

    model_config = SettingsConfigDict(
        env_prefix="TACIT_", env_ignore_empty=True, extra="forbid", hide_input_in_errors=True
    )

    host: Annotated[str, AfterValidator(lambda host: host.strip("[] ")), Field(min_length=1)] = "127.0.0.1"
    port: int = Field(default=0, ge=0, le=65535)
    metrics_port: int = Field(default=0, ge=0, le=65535)
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _ANY_CASE] = "info"
    log_format: Annotated[Literal["json", "text"], _ANY_CASE] = "json"
    drain_seconds: float = Field(default=20, ge=0, allow_inf_nan=False)
    health_port: int | None = Field(default=None, ge=0, le=65535)
    """A second port, in plain text, that serves only health: for probes that cannot speak TLS."""
    movable_ports: list[str] = Field(default_factory=list)
    """Settings, such as metrics_port, whose port gives way to a free one if it is taken. Not gRPC's."""
    otlp_endpoint: str | None = Field(default=None, repr=False)
    """Where traces go, by OTLP over HTTP, such as http://collector:4318."""

    # Who may call this server. No name is one of the client's TACIT_TOKEN and TACIT_TLS_* variables,
    # so that a shell set up for a shared server can still start an embedded one.
    access_tokens: SecretStr | None = None
    """ROLE:NAME:TOKEN or ROLE:TOKEN entries, separated by commas or lines."""
    access_tokens_file: Path | None = None
    server_cert: Path | None = None
    server_key: Path | None = None
    client_ca: Path | None = None
    """Callers must show a certificate signed by this authority."""
    secure_metrics: bool = False
    """Put /metrics behind the same TLS and tokens as gRPC."""
    allow_unauthenticated: bool = False
    unix_socket: Path | None = None
    """gRPC is also served here, without TLS. Tokens still apply. Keep it in a private folder."""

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
        if self.secure_metrics and not (self.server_cert or self.access_tokens or self.access_tokens_file):
            raise ValueError("secure_metrics has nothing to check; set access_tokens or server_cert too")
        if self.peer_token and self.peer_token_file:
            raise ValueError("peer_token and peer_token_file are both set; keep one")
        if self.peer_tls is False and (self.peer_ca or self.peer_cert):
            raise ValueError("peer_tls is off, but peer_ca or peer_cert is set; keep one")
        if self.otlp_endpoint is not None and not self.otlp_endpoint.startswith(("http://", "https://")):
            raise ValueError("otlp_endpoint: give the collector's URL, such as http://collector:4318")
        return self

    def peer_credentials(self) -> Credentials:
        """The peer files default to this server's own certificate and to the authority it trusts."""
        token = self.peer_token.get_secret_value().strip() if self.peer_token else None
        try:
            if self.peer_token_file:
                token = read_secret(self.peer_token_file, "peer_token_file")
        except ValueError as error:
            raise InvalidArgumentError(str(error)) from None
        if token is not None and not is_token(token):
            raise InvalidArgumentError("peer_token must be the token alone, with no role or spaces")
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
    except SettingsError as error:
        raise InvalidArgumentError(f"a TACIT_* variable is not valid JSON: {error}") from None
    # Checked here, because BaseSettings would take a key such as _env_file as an order to itself.
    if unknown := [key for key in from_file if key not in kind.model_fields]:
        problems = (f"{key}: {_unknown_key([key], kind)}" for key in unknown)
        raise InvalidArgumentError(f"{config}: {'; '.join(problems)}")
    try:
        return kind.model_validate(from_file | from_environment | given)
    except ValidationError as error:
        wrong = {detail["loc"][0] for detail in error.errors() if detail["loc"]} - set(given)
        sources = [f"TACIT_{name.upper()}" for name in from_environment if name in wrong]
        if wrong & (from_file.keys() - from_environment.keys()):
            sources.append(str(config))
        raise InvalidArgumentError(
            f"{', '.join(sources) or 'settings'}: {describe_invalid(error, kind)}"
        ) from None


def describe_invalid(error: ValidationError, kind: type[BaseModel]) -> str:
    """Name each wrong field, but never its value, which may be a secret."""
    problems = []
    for detail in error.errors():
        field = ".".join(map(str, detail["loc"]))
        if detail["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            message = _unknown_key(detail["loc"], kind)
        else:
            message = detail["msg"].removeprefix("Value error, ")
        problems.append(f"{field}: {message}" if field else message)
    return "; ".join(problems)


def _unknown_key(location: Sequence[str | int], kind: type[BaseModel]) -> str:
    fields = _fields_of(kind)
    for part in location[:-1]:
        # Other parts are list positions and dictionary keys.
        if isinstance(part, str) and part in fields:
            fields = _fields_of(fields[part])
    near = difflib.get_close_matches(str(location[-1]).lower(), fields, n=1)
    return f"unknown key; did you mean {near[0]!r}?" if near else "unknown key; remove it"


def _fields_of(annotation: Any) -> dict[str, Any]:
    """The keys of the models inside a type such as list[Model] | None, with their types."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return {field.alias or name: field.annotation for name, field in annotation.model_fields.items()}
    return {name: inner for part in get_args(annotation) for name, inner in _fields_of(part).items()}
