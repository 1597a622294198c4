"""Seeded random faults of every kind, while ad-hoc runs flood the server and a suite keeps its schedule."""

import math
import random
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import grpc

from tacit.client import TacitError, run_settings
from tacit.v1 import run_pb2, suite_pb2
from tests.faults.audit import audit
from tests.faults.cluster import CROWDED, MODEL, TAKEOVER_SECONDS, Cluster
from tests.faults.faulty_model import FLOOD, SPOILERS, FaultyModel
from tests.support.scripted_model import write_items

WEIGHTS = {
    "kill": 7,
    "freeze": 12,
    "partition": 12,
    "hung call": 22,
    "oversized reply": 12,
    "malformed reply": 35,
}
DAMAGE = (
    "failed runs",
    "stuck runs",
    "lost",
    "doubled",
    "wrong",
    "wrong reports",
    "ticks missed for ad-hoc work",
)
_ITEMS = {"many": 64, "few": 8}
_SUITE = "suites/watch"
_MAX_QUEUED = 4
_STUCK_SECONDS = 180
_TICK_SECONDS = 30
_REPLY_SECONDS = 0.4


class Fault(NamedTuple):
    kind: str
    target: str
    seconds: float = 0
    lossy: bool = False


@dataclass
class Outcome:
    faults: Counter[str] = field(default_factory=Counter)
    targets: Counter[tuple[str, str]] = field(default_factory=Counter)
    counts: Counter[str] = field(default_factory=Counter)
    failures: list[str] = field(default_factory=list)

    @property
    def damage(self):
        return {name: self.counts[name] for name in DAMAGE if self.counts[name]}


def cluster_for(folder, model):
    datasets = {name: str(write_items(folder / name, count)) for name, count in _ITEMS.items()}
    return Cluster(folder, model, datasets=datasets, max_queued_runs=_MAX_QUEUED)


def draw_faults(cluster, count, seed):
    """The seed fixes the faults and their order. What each one interrupts still varies."""
    dice, processes = random.Random(seed), ["postgres", *cluster.servers]
    targets = {"kill": processes, "freeze": processes, "partition": cluster.links} | SPOILERS
    for kind in dice.choices(list(WEIGHTS), list(WEIGHTS.values()), k=count):
        # One in eight outlasts a takeover, a call's time-out and the database's probe.
        seconds = dice.uniform(0.2, 2) + (TAKEOVER_SECONDS + 1) * (dice.random() < 1 / 8)
        yield Fault(kind, dice.choice(list(targets[kind])), seconds, lossy=dice.random() < 0.5)


class MixedFaults:
    """One thread injects the faults. Another keeps the server busy, and audits each run that ends."""

    def __init__(self, cluster, model, tick_seconds):
        self._cluster, self._client, self._model = cluster, cluster.client, model
        self._tick_seconds = tick_seconds
        self._outcome = Outcome()
        self._flood = []
        self._faults_ended = threading.Event()

    def play(self, faults):
        self._fill_the_queue()
        self._until(lambda: self._cluster.crowded.metric("tacit_remote_calls_in_flight") == [8], "the flood")
        first_tick = self._create_suite()
        with ThreadPoolExecutor(1) as pool:
            self._load = pool.submit(self._keep_busy)
            try:
                for fault in faults:
                    self._inject(fault)
                self._until(lambda: not self._model.armed, "calls to spoil")
                self._until(lambda: all(map(self._cluster.is_up, self._cluster.servers)), "the services")
            finally:
                self._faults_ended.set()
            self._load.result()
        self._count_ticks(first_tick)
        self._outcome.faults.update(self._model.delivered)
        self._outcome.counts["calls"] = self._model.calls
        return self._outcome

    def _inject(self, fault):
        cluster = self._cluster
        self._outcome.targets[fault.kind, fault.target] += 1
        if fault.kind in SPOILERS:
            self._model.armed.append((fault.kind, fault.target))
            return
        self._until(lambda: cluster.is_up(fault.target), f"{fault.target} to start")
        # So that work goes on between the faults, and each of them meets some.
        calls = self._model.calls
        self._until(lambda: self._model.calls > calls + 4 or self._load.done(), "more calls")
        if self._load.done():
            self._load.result()
        if fault.kind == "kill":
            cluster.kill(fault.target)
        elif fault.kind == "freeze":
            with cluster.frozen(fault.target):
                time.sleep(fault.seconds)
        else:
            with cluster.partitioned(fault.target, lossy=fault.lossy):
                time.sleep(fault.seconds)
        self._outcome.faults[fault.kind] += 1

    def _until(self, check, what):
        deadline = time.monotonic() + _STUCK_SECONDS
        while not check():
            assert time.monotonic() < deadline, f"waited too long for {what}"
            self._cluster.supervise()
            time.sleep(0.05)

    def _keep_busy(self):
        """Two ad-hoc runs at a time. A flood run gives up its place in the queue for each."""
        number, running = 0, {}
        while running or not self._faults_ended.is_set():
            while len(running) < 2 and not self._faults_ended.is_set():
                number += 1
                while not (name := self._create(MODEL, "many", f"Run {number}.", [0, 32], concurrency=4)):
                    self._client.cancel_run(self._flood.pop())
                running[name] = time.monotonic()
            time.sleep(1)
            self._fill_the_queue()
            running = {name: since for name, since in running.items() if not self._is_over(name, since)}

    def _fill_the_queue(self):
        while name := self._create(CROWDED, "few", FLOOD, [0]):
            self._flood.append(name)
            self._outcome.counts["flood runs"] += 1

    def _create(self, alias, dataset, prompt, shots, **settings):
        """None if the queue is full."""
        settings = run_settings(system_prompt=prompt, shots=shots, max_error_ratio=0.9, **settings)
        try:
            return self._client.create_run(alias, dataset, settings, request_id=uuid.uuid4().hex).name
        except TacitError as error:
            if error.code is not grpc.StatusCode.RESOURCE_EXHAUSTED:
                raise
            self._outcome.counts["refusals of a full queue"] += 1
            return None

    def _is_over(self, name, since):
        run, counts = self._client.get_run(name), self._outcome.counts
        if run.state == run_pb2.RUN_STATE_SUCCEEDED:
            item_ids = [f"q{n}" for n in range(_ITEMS[run.dataset])]
            report, answers = self._client.get_report(name), list(self._client.list_answers(name))
            counts.update(audit(run, report, answers, item_ids, self._model.may_be_errors))
        elif run.HasField("end_time"):
            counts["failed runs"] += 1
            self._outcome.failures.append(f"{name}: {run.failure}")
        elif time.monotonic() - since > _STUCK_SECONDS:
            counts["stuck runs"] += 1
            self._outcome.failures.append(f"{name} waits for {run.waiting_for}")
            self._client.cancel_run(name)
        else:
            return False
        counts["ad-hoc runs" if run.suite == "adhoc" else "runs of the suite"] += 1
        return True

    def _create_suite(self):
        """Returns the time of its first tick that both orchestrators are sure to know of."""
        settings = run_settings(system_prompt="Suite.", shots=[0], max_error_ratio=0.9)
        cron = f"*/{self._tick_seconds} * * * * *"
        self._client.create_suite(
            suite_pb2.Suite(name=_SUITE, models=[MODEL, CROWDED], dataset="few", settings=settings, cron=cron)
        )
        return self._tick_after(time.time() + 2)

    def _tick_after(self, moment):
        return math.ceil(moment / self._tick_seconds) * self._tick_seconds

    def _count_ticks(self, first_tick):
        """The flood never lets go. So what it holds up stays held up, now that the faults are over."""
        counts, last_tick = self._outcome.counts, self._tick_after(max(time.time(), first_tick))
        time.sleep(last_tick + self._tick_seconds / 2 - time.time())
        suite = self._client.get_suite(_SUITE)
        self._client.delete_suite(_SUITE)
        fired = suite.ticks_started + suite.ticks_skipped + suite.ticks_failed
        counts["ticks due"] = max((last_tick - first_tick) // self._tick_seconds + 1, fired)
        counts["ticks started"], counts["ticks skipped"] = suite.ticks_started, suite.ticks_skipped
        stuck, since = counts["stuck runs"], time.monotonic()
        for run in list(self._client.list_runs(suite=_SUITE.partition("/")[2])):
            while not self._is_over(run.name, since):
                time.sleep(0.2)
        is_held_up = counts["stuck runs"] > stuck
        counts["ticks missed for ad-hoc work"] = suite.ticks_failed + is_held_up * max(suite.ticks_skipped, 1)


def mix_at_random(folder: Path, *, faults: int, seed: int) -> Outcome:
    with FaultyModel(_REPLY_SECONDS) as model, cluster_for(folder, model) as cluster:
        return MixedFaults(cluster, model, _TICK_SECONDS).play(draw_faults(cluster, faults, seed))
