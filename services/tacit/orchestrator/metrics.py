"""The orchestrator's own metrics. They are read from the store, so every replica shows the same."""

import logging
from collections.abc import Iterable
from functools import cache
from itertools import pairwise

import sqlalchemy as sa
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from tacit.core.report import RunState
from tacit.orchestrator.cluster.peers import Peers
from tacit.orchestrator.store.models import ModelRegistry
from tacit.orchestrator.store.runs import RunStore
from tacit.orchestrator.store.suites import SuiteStore, ticks_after_now

logger = logging.getLogger(__name__)
_TICKS_FOR_PERIOD = 200


class OrchestratorMetrics(Collector):
    def __init__(self, runs: RunStore, models: ModelRegistry, suites: SuiteStore, peers: Peers) -> None:
        self._runs, self._models, self._suites, self._peers = runs, models, suites, peers

    def collect(self) -> Iterable[Metric]:
        try:
            return [self._of_runs(), self._of_models(), *self._of_suites()]
        except sa.exc.DBAPIError:
            logger.warning("the database is unavailable, so this scrape has no run, model or suite metrics")
            return []

    def _of_runs(self) -> Metric:
        runs = GaugeMetricFamily("tacit_runs", "Stored runs, by state.", labels=["state"])
        for state, count in self._runs.count_by_state().items():
            runs.add_metric([state.value], count)
        return runs

    def _of_models(self) -> Metric:
        up = GaugeMetricFamily(
            "tacit_model_up", "1 if any of the model's replicas is healthy.", labels=["model"]
        )
        for model in self._models.all():
            up.add_metric([model.alias], not self._peers.serving.isdisjoint(model.addresses))
        return up

    def _of_suites(self) -> list[Metric]:
        ticks = CounterMetricFamily(
            "tacit_suite_ticks", "A suite's ticks, by result.", labels=["suite", "result"]
        )
        failed = GaugeMetricFamily(
            "tacit_suite_last_run_failed", "1 if the latest run that ended failed.", labels=["suite", "model"]
        )
        period = GaugeMetricFamily(
            "tacit_suite_period_seconds", "The longest gap between ticks.", labels=["suite"]
        )
        created = GaugeMetricFamily(
            "tacit_suite_created_timestamp_seconds", "When the suite was created.", labels=["suite"]
        )
        for suite in self._suites.all():
            ticks.add_metric([suite.id, "started"], suite.message.ticks_started)
            ticks.add_metric([suite.id, "skipped"], suite.message.ticks_skipped)
            ticks.add_metric([suite.id, "failed"], suite.message.ticks_failed)
            period.add_metric([suite.id], _longest_gap(suite.message.cron))
            created.add_metric([suite.id], suite.message.create_time.seconds)
            for model in suite.message.models:
                last = self._runs.last_ended(suite.id, model)
                failed.add_metric([suite.id, model], last is not None and last.state is RunState.FAILED)
        return [ticks, failed, period, created]


@cache
def _longest_gap(cron: str) -> float:
    """Among the coming ticks, so that a weekday schedule is not stale every Sunday."""
    ticks = ticks_after_now(cron)
    return max(b - a for a, b in pairwise(ticks.get_next(float) for _ in range(_TICKS_FOR_PERIOD)))
