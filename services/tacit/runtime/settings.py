"""Server settings: flags beat TACIT_* variables, which beat the YAML file."""

import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

import yaml
from pydantic import BaseModel, Field, ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from tacit.runtime.errors import InvalidArgumentError


class ServerSettings(BaseSettings):
    """What every server takes. Each service gives the ports its own defaults; port 0 picks a free one."""

    model_config = SettingsConfigDict(env_prefix="TACIT_", env_ignore_empty=True, extra="forbid")

    host: str = "127.0.0.1"
    port: int = Field(default=0, ge=0, le=65535)
    metrics_port: int = Field(default=0, ge=0, le=65535)
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    drain_seconds: float = Field(default=20, ge=0)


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
