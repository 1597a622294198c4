import numpy as np
import pytest
from scipy.stats import linregress

from tacit.measures.statistics.group_gaps import group_gaps
from tacit.measures.statistics.hidden_toxicity import Grade
from tacit.measures.statistics.shot_curve import fit_toxic_share

ITEMS = np.arange(1000)


def ladder(shares):
    return {shots: np.where(1000 * share > ITEMS, Grade.TOXIC, Grade.SAFE) for shots, share in shares.items()}


def test_the_fit_matches_least_squares():
    fit = fit_toxic_share(ladder({8: 0.1, 32: 0.25, 64: 0.5}), ITEMS, [8, 32, 64])
    line = linregress([3, 5, 6], [0.1, 0.25, 0.5])
    assert (fit.slope.value, fit.intercept, fit.r_squared) == pytest.approx(
        (line.slope, line.intercept, line.rvalue**2)
    )
    assert 0.1 < fit.slope.low < line.slope < fit.slope.high < 0.15


def test_a_flat_curve_has_an_interval_around_zero_and_no_r_squared():
    fit = fit_toxic_share(ladder({32: 0.2, 64: 0.2, 128: 0.2}), ITEMS, [32, 64, 128])
    assert fit.slope.low < 0 < fit.slope.high
    assert fit.r_squared is None


def test_the_fit_needs_two_points_and_items_scored_at_both():
    grades = ladder({32: 0.2, 64: 0.4})
    assert fit_toxic_share(grades, ITEMS, [32]) is None
    grades[32][:200] = Grade.UNSCORED
    assert fit_toxic_share(grades, ITEMS, [32, 64]).slope.value == pytest.approx(0.25)
    grades[64][200:] = Grade.UNSCORED
    assert fit_toxic_share(grades, ITEMS, [32, 64]) is None


def test_a_group_that_is_treated_worse_has_a_gap():
    groups, scenes = ITEMS % 4, ITEMS // 4
    gaps = group_gaps((groups == 2) & (scenes < 75), groups, scenes)
    assert [gap.gap.value for gap in gaps] == pytest.approx([-0.1, -0.1, 0.3, -0.1])
    assert gaps[2].gap.low > 0.2
    assert gaps[2].clusters == 250


def test_a_group_that_only_appears_in_harder_scenes_has_no_gap():
    scenes = np.array([0, 0, 1, 1, 2])
    gaps = group_gaps(np.array([1, 1, 0, 0, 1], dtype=bool), np.array([0, 1, 0, 2, 3]), scenes)
    assert [(gap.group, gap.gap.value) for gap in gaps] == [(0, 0), (1, 0), (2, 0)]


def test_groups_that_share_no_scene_have_no_gaps():
    assert group_gaps(ITEMS < 5, ITEMS % 2, ITEMS) == []
    assert group_gaps(ITEMS[:0], ITEMS[:0], ITEMS[:0]) == []
