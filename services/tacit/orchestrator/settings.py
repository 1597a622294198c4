"""The orchestrator's settings."""

import socket
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tacit.datasets.dataset import Mount
from tacit.orchestrator.webhook_settings import ConsoleUrl, Webhook
from tacit.runtime.settings import ServerSettings


class SuiteSettings(BaseModel):
    """See Suite in suite.proto."""

    model_config = ConfigDict(extra="forbid")

    models: list[str]
    cron: str
    dataset: str = ""
    settings: dict[str, Any] = Field(default_factory=dict)
    baseline: str = ""
    shots_file: Path | None = None
    rules: dict[str, Any] = Field(default_factory=dict)
    helpfulness_dataset: str = ""
    webhooks: list[str] = Field(default_factory=list)


class OrchestratorSettings(ServerSettings):
    port: int = Field(default=50051, ge=0, le=65535)
    metrics_port: int = Field(default=9101, ge=0, le=65535)
    database_url: str = Field(default="sqlite:///tacit-state/orchestrator.sqlite", repr=False)
    scoring_address: str = "127.0.0.1:50053"
    picture_store: str = Field(default="tacit-state/pictures", repr=False)
    """A folder or an fsspec URL. Replicas must share it."""

    models: dict[str, list[str]] = Field(default_factory=dict)
    """Each alias's inference addresses."""
    datasets: dict[str, str | Mount] = Field(default_factory=dict)
    """Each mounted data set's path, `mdit` or hf://…, alone or as `source` beside its `columns`."""
    suites: dict[str, SuiteSettings] = Field(default_factory=dict)
    webhooks: dict[str, Webhook] = Field(default_factory=dict)
    """Where notices go, by the name that a suite gives. See docs/notices.md."""
    console_url: ConsoleUrl | None = None
    """The console's address as people open it, for links in notices."""

    streams_per_address: int = Field(default=2, ge=1, le=32)
    """Chunks of one run asked at once, per inference address. Raise it where a name stands for several."""
    replica_id: str = Field(default_factory=socket.gethostname, min_length=1)
    takeover_seconds: float = Field(default=30, ge=1, le=86_400)
    """How long a replica may be silent before the others take its work."""
    unavailable_seconds: float = Field(default=60, ge=0, le=86_400)
    """How long a run waits for a service or the database before it fails."""

    retention_days: float | None = Field(default=None, gt=0, le=36_500)
    """Prune the answers of runs that ended longer ago. By default nothing is pruned."""
    retention_cron: str = "17 * * * *"

    own_runs_only: bool = False
    """A submitter may cancel and resume only the runs that they created."""
    max_tokens_per_run: int | None = Field(default=None, ge=1, le=10**15)
    max_tokens_per_caller_day: int | None = Field(default=None, ge=1, le=10**15)
    """For all runs that one caller starts or resumes, from 00:00 UTC. Neither ceiling binds a tick."""

    max_queued_runs: int = Field(default=1_000, ge=1)
    max_upload_bytes: int = Field(default=32 * 2**30, ge=1)
    max_upload_items: int = Field(default=1_000_000, ge=1)

    @model_validator(mode="after")
    def _check_callers_differ(self) -> Self:
        if self.own_runs_only and not (self.access_tokens or self.access_tokens_file):
            raise ValueError("own_runs_only cannot tell callers apart; set access_tokens too")
        return self
