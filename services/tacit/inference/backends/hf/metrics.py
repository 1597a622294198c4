"""What the hf backend exports to Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Gauge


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
