"""The model arguments of `triton/` models."""

from pydantic import Field

from tacit.inference.remote.options import JsonMap, RemoteOptions


class TritonOptions(RemoteOptions):
    chat_template: str | None = None
    version: str = ""
    tensors: JsonMap[str] = Field(default_factory=dict)
