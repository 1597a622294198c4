"""What the worker, the fast path and the plain path share: the engine interface and the metrics."""

from collections.abc import Iterator, Sequence
from typing import Literal, Protocol, TypeVar

from PIL import Image
from prometheus_client import CollectorRegistry, Counter, Gauge

from tacit.inference.backend import Query, Reply

Task = TypeVar("Task")


class Engine(Protocol[Task]):
    activity: str
    """What the model is busy with, if that gives no reply for a while."""

    @property
    def path(self) -> Literal["fast", "plain"]: ...

    def prepare(self, image: Image.Image | None, queries: Sequence[Query]) -> list[Task]:
        """The work that needs no model: a task for each query. Runs ahead, on any thread."""

    def fits(self, tasks: Sequence[Task]) -> bool:
        """Whether these are worth running as one batch."""

    def run(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Reply]]: ...

    def shrink(self) -> bool:
        """Use less memory from now on. False if it is already at the minimum."""


class Metrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        lookups = Counter(
            "tacit_inference_cache_lookups",
            "Queries that found their shots, or their picture's features, already computed (hit) or not.",
            ["cache", "result"],
            registry=registry,
        )
        self.prefix_hits = lookups.labels("prefix", "hit")
        self.prefix_misses = lookups.labels("prefix", "miss")
        self.picture_hits = lookups.labels("picture", "hit")
        self.picture_misses = lookups.labels("picture", "miss")
        self.cache_bytes = Gauge(
            "tacit_inference_cache_bytes", "Memory held by cached prefixes.", registry=registry
        )
        self.out_of_memory = Counter(
            "tacit_inference_out_of_memory", "Passes that ran out of GPU memory.", registry=registry
        )
