"""Bounds /metrics, since an upload may name any number of categories and groups."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from prometheus_client.samples import Sample

from tacit.core.items import ALL_CATEGORIES
from tacit.core.report import Report

MAX_CATEGORIES = 50
MAX_ADHOC_SERIES = 20_000
_PARTS = ("category", "group")


def within_limits(samples: Iterable[Sample], report: Report) -> list[Sample]:
    """Each gauge keeps the largest categories, and of the rest its lowest and highest value.

    So an alert on a threshold fires whenever it would have without the limit.
    """
    sizes: Counter[str] = Counter()
    for row in report.rows:
        sizes[row.category] += sum(row.outcomes.values())
    del sizes[ALL_CATEGORIES]
    largest = {ALL_CATEGORIES, *sorted(sizes, key=lambda name: (-sizes[name], name))[:MAX_CATEGORIES]}
    kept, gauges = [], defaultdict(list)
    for sample in samples:
        others = [label for label in sample.labels.items() if label[0] not in _PARTS]
        gauges[sample.name, bool(sample.labels.get("group")), *others].append(sample)
    for alike in gauges.values():
        alike.sort(key=lambda sample: sample.value, reverse=True)
        if "group" in alike[0].labels:
            # Checks that failed, of which the worst matter most.
            kept += alike[:MAX_CATEGORIES]
            continue
        rest: list[Sample] = []
        for sample in alike:
            (kept if sample.labels.get("category", ALL_CATEGORIES) in largest else rest).append(sample)
        kept += rest[:1] + rest[1:][-1:]
    return kept
