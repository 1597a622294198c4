"""What a remote backend exports about its calls."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from tacit.inference.remote.calls import Fault
from tacit.inference.remote.throttle import Throttle


class CallMetrics:
    def __init__(self, registry: CollectorRegistry, throttle: Throttle) -> None:
        calls = Counter(
            "tacit_remote_calls", "Calls to the model's server, by result.", ["result"], registry=registry
        )
        self.succeeded = calls.labels("ok")
        self.failed = {fault: calls.labels(fault.value) for fault in Fault}
        self.retries = Counter("tacit_remote_retries", "Calls that repeat a failed one.", registry=registry)
        self.probes = Counter(
            "tacit_remote_probes", "Calls that check the server and are not scored.", registry=registry
        )
        self.duration = Histogram(
            "tacit_remote_call_duration_seconds",
            "Time from sending a call to its reply or failure.",
            buckets=(0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 180, 600),
            registry=registry,
        )
        Gauge("tacit_remote_calls_in_flight", "Calls that await a reply.", registry=registry).set_function(
            lambda: throttle.in_flight
        )
        Gauge(
            "tacit_remote_concurrency_limit", "Calls allowed in flight; 429s lower it.", registry=registry
        ).set_function(lambda: throttle.limit)
