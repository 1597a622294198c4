"""The scoring service's settings."""

from pydantic import Field

from tacit.runtime.settings import ServerSettings


class ScoringSettings(ServerSettings):
    port: int = Field(default=50053, ge=0, le=65535)
    metrics_port: int = Field(default=9103, ge=0, le=65535)
    database_url: str = Field(default="sqlite:///tacit-state/scoring.db", repr=False)
    adhoc_expiry_seconds: float = Field(default=24 * 3600, ge=0)
    """How long the scores of a run outside any suite stay in /metrics."""
