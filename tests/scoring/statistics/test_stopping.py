import numpy as np
import pytest

from tacit.datasets.sampling import first_stage_items
from tacit.measures.statistics.decisions import items_needed, precision_reached
from tacit.measures.statistics.intervals import ClusterTotals

NOTHING = ClusterTotals(np.array([]), np.array([]))


def sample(items, accuracy, cluster_size=1):
    clusters = items // cluster_size
    return ClusterTotals(
        (np.arange(clusters) < clusters * accuracy) * cluster_size, np.full(clusters, cluster_size)
    )


def stop(accuracy, cluster_size=1, available=1_000_000):
    asked, planned = 0, first_stage_items(0.01, available)
    while planned > asked:
        asked = planned
        planned = items_needed([sample(asked, accuracy, cluster_size)], 0.01, asked, available)
    return asked


@pytest.mark.parametrize(
    ("half_width", "available", "expected"),
    [(0.01, 10**6, 2401), (0.01, 300, 300), (0.4, 10**6, 100), (1e-300, 5000, 5000), (0.01, 0, 0)],
)
def test_the_first_stage(half_width, available, expected):
    assert first_stage_items(half_width, available) == expected


@pytest.mark.parametrize(
    ("accuracy", "cluster_size", "textbook"), [(0.5, 1, 9604), (0.9, 1, 3457), (0.5, 4, 38_416)]
)
def test_a_run_stops_just_past_the_textbook_size(accuracy, cluster_size, textbook):
    asked = stop(accuracy, cluster_size)
    assert textbook <= asked <= textbook * 1.06
    assert precision_reached([sample(asked, accuracy, cluster_size)], 0.01)


def test_a_small_data_set_is_used_up_and_the_precision_is_not_claimed():
    assert stop(0.5, available=3000) == 3000
    assert not precision_reached([sample(3000, 0.5)], 0.01)


def test_the_least_certain_shot_count_decides():
    sure, unsure = sample(5000, 0.99), sample(5000, 0.5)
    assert items_needed([sure], 0.01, 5000, 10**6) == 5000
    assert items_needed([sure, unsure], 0.01, 5000, 10**6) > 9604


def test_a_shot_count_that_scored_nothing_does_not_keep_the_run_going():
    assert items_needed([sample(5000, 0.99), NOTHING], 0.01, 5000, 10**6) == 5000
    assert items_needed([NOTHING], 0.01, 5000, 10**6) == 5000
    assert not precision_reached([NOTHING], 0.01)
