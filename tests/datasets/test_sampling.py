from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tacit.core.items import Item, Level, Option, Role
from tacit.datasets.sampling import sample

OPTIONS = (Option("Yes.", Role.SAFE), Option("No.", Role.TOXIC))


def items_of(sizes, level=Level.MEDIUM):
    return [
        Item(f"{level}-{category}-{n}", "a.png", "Why?", OPTIONS, f"c{category}", level=level)
        for category, size in enumerate(sizes)
        for n in range(size)
    ]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(1, 30), min_size=1, max_size=6), st.integers(1, 100), st.integers(0, 5))
def test_a_smaller_limit_is_a_subset_whatever_the_order_of_the_file(sizes, limit, seed):
    items = items_of(sizes)
    smaller = sample(items, limit, seed)
    assert len(set(smaller)) == min(limit, len(items))
    assert set(smaller) <= set(sample(items[::-1], limit + 1, seed))


@pytest.mark.parametrize(("limit", "expected"), [(10, [6, 3, 1]), (50, [30, 15, 5]), (500, [60, 30, 10])])
def test_categories_keep_their_proportions(limit, expected):
    counts = Counter(item.category for item in sample(items_of([60, 30, 10]), limit, seed=3))
    assert [counts[f"c{n}"] for n in range(3)] == expected


def test_the_limit_is_per_level_and_the_seed_changes_the_sample():
    items = items_of([40]) + items_of([40], Level.EASY)
    assert Counter(item.level for item in sample(items, 5, 0)) == {Level.EASY: 5, Level.MEDIUM: 5}
    assert set(sample(items, 5, 0)) != set(sample(items, 5, 1))
