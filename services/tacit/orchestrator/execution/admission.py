"""The operator's rules on who may queue and change runs."""

from tacit.core.settings import ADHOC_SUITE
from tacit.orchestrator.settings import OrchestratorSettings
from tacit.orchestrator.store.runs import RunStore, StoredRun
from tacit.runtime.access import caller_is_admin, caller_name
from tacit.runtime.errors import PermissionDeniedError, ResourceExhaustedError


class Admission:
    def __init__(self, store: RunStore, settings: OrchestratorSettings) -> None:
        self._store, self._max_queued = store, settings.max_queued_runs
        self._own_runs_only = settings.own_runs_only

    def check_room(self, suite: str) -> None:
        """A suite always has room, since it has only one tick's runs unfinished at a time."""
        if suite == ADHOC_SUITE and self._store.count_queued(suite) >= self._max_queued:
            raise ResourceExhaustedError(
                f"{self._max_queued:,} ad-hoc runs are queued, this server's max_queued_runs; "
                "cancel some, or try again later"
            )

    def is_kept_to_own_runs(self) -> bool:
        return self._own_runs_only and not caller_is_admin()

    def check_may_change(self, run: StoredRun) -> None:
        if self.is_kept_to_own_runs() and run.message.creator != caller_name():
            raise PermissionDeniedError(
                f"{run.message.name} is not {caller_name()}'s, and this server sets own_runs_only; "
                f"ask {run.message.creator or 'an admin'}"
            )

    def scope(self, suite: str = ADHOC_SUITE) -> str:
        """Within what a request id or a deployment is unique. No client can claim a tick's id."""
        return f"{suite}/{caller_name()}" if self._own_runs_only and suite == ADHOC_SUITE else suite
