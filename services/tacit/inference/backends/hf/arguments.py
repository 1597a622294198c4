"""The model arguments of the hf backend."""

import json
from collections.abc import Collection
from difflib import get_close_matches
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tacit.inference.backend import ModelSpec
from tacit.runtime.errors import InvalidArgumentError


class Arguments(BaseModel):
    """Any other argument is a setting of the checkpoint's image processor, checked once that is known."""

    model_config = ConfigDict(extra="allow", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    device_map: Literal["auto", "balanced", "balanced_low_0", "sequential"] | None = None
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    revision: str | None = None
    trust_remote_code: bool = False
    temperature: float = Field(default=0, ge=0)
    max_new_tokens: int = Field(default=64, ge=1)
    max_context: int | None = Field(default=None, ge=1)
    threads: int | None = Field(default=None, ge=1, le=1024)
    path: Literal["auto", "fast", "plain"] = "auto"
    cache_gb: float | None = Field(default=None, ge=0)
    batch_tokens: int | None = Field(default=None, ge=1)
    image_backend: Literal["pil", "torchvision"] = "pil"

    def picture_settings(self, known: Collection[str]) -> dict[str, object]:
        settings = self.model_extra or {}
        for name in settings:
            if name not in known:
                names = [*Arguments.model_fields, *sorted(known)]
                near = get_close_matches(name, names, n=1)
                fix = f"did you mean {near[0]}?" if near else f"use one of {', '.join(names)}"
                raise InvalidArgumentError(f"this model has no argument {name!r}; {fix}")
        return {name: _typed(value) for name, value in settings.items()}


def read_arguments(spec: ModelSpec) -> Arguments:
    if spec.base_url:
        raise InvalidArgumentError(
            "hf/ models run in this process and take no base URL; drop it, or use openai/ to reach a server"
        )
    try:
        return Arguments.model_validate(dict(spec.args))
    except ValidationError as error:
        problem = error.errors()[0]
        name = problem["loc"][0]
        fix = "use auto, cpu, cuda or cuda:N" if name == "device" else problem["msg"]
        raise InvalidArgumentError(f"model argument {name}={problem['input']!r}: {fix}") from None


def _typed(value: object) -> object:
    """A flag's text as the value that it spells."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value.lower() if value.isalpha() else value)
    except ValueError:
        return value
