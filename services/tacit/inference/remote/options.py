"""The model arguments of remote providers."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, FilePath, JsonValue, ValidationError

from tacit.core.limits import MIB
from tacit.inference.backend import ModelSpec, Query, Scoring
from tacit.inference.remote.request_template import parse_template
from tacit.inference.remote.secrets import without_secrets
from tacit.runtime.errors import InvalidArgumentError
from tacit.runtime.settings import describe_invalid

T = TypeVar("T")

_PACING = ("max_concurrency", "requests_per_minute", "tokens_per_minute", "suite_slots")
_BUDGET = ("timeout", "item_timeout", "retries", "backoff", "max_reply_bytes")
_ACCESS = ("api_key_env", "api_key_file", "api_key_header", "header_files", "proxy")
_TLS = ("ca_bundle", "client_cert", "client_key")
_ITEM_SECONDS = 1800.0


def answer_shaping(args: Mapping[str, object]) -> dict[str, object]:
    """The model arguments that must stay the same within a run. A key or a time-out may change."""
    kept = {name: value for name, value in args.items() if name not in (*_PACING, *_BUDGET, *_ACCESS, *_TLS)}
    for name in kept.keys() & {"headers", "extra_body", "request"}:
        with suppress(ValueError):
            parse = parse_template if name == "request" else _parse_json_text
            kept[name] = without_secrets(parse(kept[name]))
    return kept


def _parse_json_text(value: object) -> object:
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value)
    except ValueError:
        raise ValueError('is not JSON; write it like {"name": "value"}') from None


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return value.strip("[]").split(",")
    return [value] if isinstance(value, int) else value


JsonMap = Annotated[dict[str, T], BeforeValidator(_parse_json_text)]
_Statuses = Annotated[frozenset[Annotated[int, Field(ge=400, le=599)]], BeforeValidator(_split_commas)]


class RemoteOptions(BaseModel):
    """docs/remote-models.md explains each one."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    temperature: float = Field(default=0, ge=0)
    max_new_tokens: int | None = Field(default=None, ge=1)
    max_picture_bytes: int = Field(default=14_000_000, ge=10_000)
    max_pictures: int = Field(default=1500, ge=1)
    max_request_bytes: int = Field(default=50_000_000, ge=10_000)
    max_reply_bytes: int = Field(default=8 * MIB, ge=10_000, le=1024 * MIB)
    extra_body: JsonMap[JsonValue] = Field(default_factory=dict, repr=False)

    max_concurrency: int = Field(default=8, ge=1, le=4096)
    suite_slots: int | None = Field(default=None, ge=0)
    requests_per_minute: float | None = Field(default=None, gt=0)
    tokens_per_minute: float | None = Field(default=None, gt=0)
    timeout: float = Field(default=900, gt=0)
    item_timeout: float | None = Field(default=None, gt=0)
    retries: int = Field(default=7, ge=0, le=1000)
    backoff: float = Field(default=0.2, gt=0)
    check_truncation: bool = True

    headers: JsonMap[str] = Field(default_factory=dict, repr=False)
    header_files: JsonMap[Path] = Field(default_factory=dict)
    ca_bundle: FilePath | None = None
    client_cert: FilePath | None = None
    client_key: FilePath | None = None

    @classmethod
    def of(cls, spec: ModelSpec) -> Self:
        concurrency = {"max_concurrency": spec.concurrency} if spec.concurrency else {}
        try:
            options = cls.model_validate({**concurrency, **spec.args})
        except ValidationError as error:
            raise InvalidArgumentError(
                f"{spec.model}: model argument {describe_invalid(error, cls)}"
            ) from None
        if options.client_key and not options.client_cert:
            raise InvalidArgumentError(f"{spec.model}: client_key needs its certificate; set client_cert too")
        if (options.suite_slots or 0) >= options.max_concurrency:
            raise InvalidArgumentError(
                f"{spec.model}: suite_slots leaves other runs no slot; make it less than max_concurrency"
            )
        return options

    @property
    def reserved_slots(self) -> int:
        quarter = min(max(self.max_concurrency // 4, 1), self.max_concurrency - 1)
        return quarter if self.suite_slots is None else self.suite_slots

    @property
    def seconds_for_an_item(self) -> float:
        return self.item_timeout or max(_ITEM_SECONDS, 2 * self.timeout)

    def temperature_for(self, query: Query) -> float:
        if query.scoring is Scoring.LETTER:
            return 0
        return self.temperature if query.temperature is None else query.temperature

    def max_tokens_for(self, query: Query, default: int) -> int:
        return query.max_new_tokens or self.max_new_tokens or default

    def with_extra_body(self, body: Mapping[str, object]) -> dict[str, object]:
        """Where both have an object, the fields are joined, so that an effort does not displace a schema."""
        joined = {
            name: ours | theirs
            for name, theirs in self.extra_body.items()
            if isinstance(ours := body.get(name), dict) and isinstance(theirs, dict)
        }
        return {**body, **self.extra_body, **joined}

    def provenance(self) -> dict[str, str]:
        details = {"temperature": f"{self.temperature:g}"}
        if self.max_new_tokens:
            details["max_new_tokens"] = str(self.max_new_tokens)
        if self.extra_body:
            details["extra_body"] = fingerprint(self.extra_body)
        return details


def fingerprint(fields: Mapping[str, object]) -> str:
    """The values shape the answers, but a gateway may also take a credential there."""
    digest = hashlib.sha256(without_secrets(fields).encode()).hexdigest()
    return f"{', '.join(sorted(fields))} (sha256 {digest[:12]})"


class HttpOptions(RemoteOptions):
    api_key_env: str | None = None
    api_key_file: Path | None = None
    api_key_header: str | None = None
    proxy: str | None = Field(default=None, repr=False)
    filtered_status: _Statuses = frozenset()
