"""Turns the runs that have ended into deliveries.

The update that ends a run also marks it, and the mark is cleared only once DBOS holds its notices. So a
crash loses none, and since a notice's id names its workflow, two replicas make one.
"""

import sqlalchemy as sa

from tacit.core.report import RunState
from tacit.orchestrator.cluster.peers import Peers
from tacit.orchestrator.execution.summaries import summaries
from tacit.orchestrator.notices.deliveries import Deliveries
from tacit.orchestrator.notices.events import Events, Notice
from tacit.orchestrator.settings import OrchestratorSettings
from tacit.orchestrator.store.runs import RunStore, StoredRun
from tacit.orchestrator.store.suites import SuiteStore
from tacit.orchestrator.store.tables import runs
from tacit.runtime.errors import InvalidArgumentError

_RUNS_AT_ONCE = 500
_RUNS_BACK = 50
"""How far back the last verdict is sought: a run that became the baseline `first` has none."""


class Notices:
    def __init__(
        self,
        engine: sa.Engine,
        run_store: RunStore,
        suites: SuiteStore,
        peers: Peers,
        deliveries: Deliveries,
        settings: OrchestratorSettings,
    ) -> None:
        if settings.webhooks and not settings.console_url:
            raise InvalidArgumentError(
                "console_url: notices link to the console, so give its address, such as https://tacit.example.com"
            )
        self._engine, self._runs, self._suites, self._peers = engine, run_store, suites, peers
        self._deliveries, self._console_url = deliveries, settings.console_url

    def announce(self) -> None:
        marked = (
            sa.select(runs.c.id).filter_by(unannounced=True).order_by(runs.c.end_time).limit(_RUNS_AT_ONCE)
        )
        with self._engine.connect() as connection:
            ids = connection.scalars(marked).all()
        # Failures first: they need no word from scoring, which may be what is down.
        for run in sorted(
            self._runs.several(ids), key=lambda run: (run.state is not RunState.FAILED, run.number)
        ):
            self._announce(run)
        if self._console_url:
            self._deliveries.restart_cancelled()

    def _announce(self, run: StoredRun) -> None:
        suite = self._suites.find(run.message.suite)
        if suite and suite.message.webhooks and self._console_url:
            for notice in self._news_of(run, Events(run.message, run.attempt.number, self._console_url)):
                for name in suite.message.webhooks:
                    self._deliveries.send(name, notice)
        # If it has ended anew meanwhile, the mark stays.
        unchanged = runs.update().filter_by(
            id=run.attempt.run_id, attempt=run.attempt.number, state=run.state
        )
        with self._engine.begin() as connection:
            connection.execute(unchanged.values(unannounced=None))

    def _news_of(self, run: StoredRun, events: Events) -> list[Notice]:
        if run.state is RunState.FAILED:
            return [events.of_failure()]
        if run.state is not RunState.SUCCEEDED:
            return []
        recent = self._runs.newest(run.message.model, run.message.suite, None, _RUNS_BACK, RunState.SUCCEEDED)
        # By their end, since a resumed run may end after one that began later.
        before = sorted((each for each in recent if _end_of(each) < _end_of(run)), key=_end_of, reverse=True)
        summary, *earlier = summaries(self._peers, [run, *before])
        return list(events.of_success(summary, earlier))


def _end_of(run: StoredRun) -> int:
    return run.message.end_time.ToMicroseconds()
