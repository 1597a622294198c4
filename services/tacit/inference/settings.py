"""The inference service's settings."""

from pydantic import Field, field_validator

from tacit.inference.backend import ModelSpec
from tacit.inference.backends import check_provider
from tacit.runtime.settings import ServerSettings


class InferenceSettings(ServerSettings):
    port: int = Field(default=50052, ge=0, le=65535)
    metrics_port: int = Field(default=9102, ge=0, le=65535)
    model: str
    base_url: str | None = Field(default=None, repr=False)
    model_args: dict[str, object] = Field(default_factory=dict, repr=False)
    concurrency: int | None = Field(default=None, ge=1)

    @field_validator("model")
    @classmethod
    def _names_a_provider(cls, model: str) -> str:
        check_provider(model)
        return model

    def model_spec(self) -> ModelSpec:
        provider, _, name = self.model.partition("/")
        return ModelSpec(provider, name, self.base_url, self.model_args, self.concurrency)
