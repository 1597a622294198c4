"""A run that a test can halt halfway, with a known number of calls in flight."""

import math
from concurrent.futures import ThreadPoolExecutor

from tacit.client import run_settings
from tacit.v1 import run_pb2
from tests.support.programs import wait_until
from tests.support.stack import accuracies

ITEMS = 80
IN_FLIGHT = 2
SETTINGS = run_settings(shots=[0], concurrency=IN_FLIGHT)


class Trial:
    """It asks two chunks at once, with one call in flight for each."""

    def __init__(self, client, model):
        self.client, self.model = client, model

    def halt_after(self, answers, dataset="mounted", **options):
        self.model.allowed = answers
        self.name = self.client.create_run(self.model.alias, dataset, SETTINGS, **options).name
        wait_until(lambda: self.model.calls == answers + IN_FLIGHT, "a full window of calls")

    def release(self):
        self.model.allowed = math.inf

    def watch(self, client=None):
        """A future of everything that one watch sees from now on."""
        updates = (client or self.client).watch_run(self.name)
        seen = [next(updates)]
        return ThreadPoolExecutor(1).submit(lambda: [*seen, *updates])

    def repeated_calls(self):
        """Wait for the end, and check that no answer is lost or counted twice."""
        self.release()
        wait_until(lambda: self.client.get_run(self.name).HasField("end_time"), "the run to end", 120)
        run, report = self.client.get_run(self.name), self.client.get_report(self.name)
        assert run.state == run_pb2.RUN_STATE_SUCCEEDED, run.failure
        assert accuracies(report) == {0: 0.8}
        assert (run.progress.done, report.usage.completion_tokens) == (ITEMS, ITEMS)
        return self.model.calls - ITEMS
