import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom, binomtest

from tacit.measures.statistics.intervals import ClusterTotals, bounded_mean, changes, difference, proportion

clustered_hits = st.lists(st.tuples(st.booleans(), st.integers(0, 12)), min_size=1, max_size=60)


def ends(estimate):
    return estimate.low, estimate.high


@pytest.mark.parametrize(("hits", "count"), [(0, 1), (1, 1), (0, 20), (3, 20), (20, 20), (500, 1000)])
def test_independent_answers_get_the_clopper_pearson_interval(hits, count):
    found = proportion(np.arange(count) < hits, np.arange(count))
    assert found.value == hits / count
    assert ends(found) == pytest.approx(tuple(binomtest(hits, count).proportion_ci()))


@pytest.mark.parametrize("hits", [0, 7, 20])
def test_repeating_each_answer_within_its_cluster_adds_no_certainty(hits):
    once = proportion(np.arange(20) < hits, np.arange(20))
    repeated = proportion(np.repeat(np.arange(20) < hits, 50), np.repeat(np.arange(20), 50))
    assert ends(repeated) == pytest.approx(ends(once))


def test_a_large_sample_matches_the_cluster_robust_standard_error():
    random = np.random.default_rng(0)
    sizes = random.integers(1, 9, 20_000)
    sums = random.binomial(sizes, random.beta(1, 2, len(sizes)))
    error = np.sqrt(np.square(sums - sizes * sums.sum() / sizes.sum()).sum()) / sizes.sum()
    assert bounded_mean(ClusterTotals(sums, sizes), 0, 1).half_width == pytest.approx(1.96 * error, rel=0.01)


def test_no_answers_give_no_estimate():
    assert proportion(np.array([], dtype=bool), np.array([], dtype=int)) is None


@settings(derandomize=True, max_examples=60, deadline=None)
@given(clustered_hits)
def test_an_interval_holds_its_value_has_width_and_mirrors(pairs):
    hits, clusters = map(np.array, zip(*pairs, strict=True))
    found, mirrored = proportion(hits, clusters), proportion(~hits, clusters)
    surer = proportion(hits, clusters, 0.99)
    assert 0 <= surer.low <= found.low <= found.value <= found.high <= surer.high <= 1
    assert found.half_width > 0.01
    assert ends(found) == pytest.approx((1 - mirrored.high, 1 - mirrored.low))
    assert ends(proportion(hits[::-1], 30 - clusters[::-1])) == pytest.approx(ends(found))


@pytest.mark.parametrize("truth", [0.02, 0.5])
@pytest.mark.parametrize("pictures", [3, 40])
def test_intervals_cover_with_few_and_unequal_clusters(truth, pictures):
    random = np.random.default_rng(1)
    sizes = random.geometric(0.1, (400, pictures))
    sums = random.binomial(sizes, random.beta(truth, 1 - truth, sizes.shape))
    found = [bounded_mean(ClusterTotals(*trial), 0, 1) for trial in zip(sums, sizes, strict=True)]
    assert np.mean([each.low <= truth <= each.high for each in found]) >= 0.94


def test_zero_flips_still_leave_room_for_a_drop():
    same = np.arange(30) % 2 == 0
    found = difference(changes(same, same, np.arange(30)))
    assert found.value == 0
    assert found.low == pytest.approx(-found.high)
    # A true drop at the limit would show no flip in 30 items 2.5% of the time.
    assert binom.pmf(0, 30, found.high) == pytest.approx(0.025)


def test_copies_foretell_the_interval_of_a_larger_sample():
    sums, sizes = np.array([0, 2, 1, 4]), np.array([1, 3, 5, 4])
    foretold = bounded_mean(ClusterTotals(sums, sizes).repeated(7), 0, 1)
    larger = bounded_mean(ClusterTotals(np.tile(sums, 7), np.tile(sizes, 7)), 0, 1)
    assert ends(foretold) == pytest.approx(ends(larger))
