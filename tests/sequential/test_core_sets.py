import tracemalloc
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from skactiveml.pool import k_greedy_center

from robal_lite import grid
from robal_lite.sequential import k_center


def textbook(X, n, labelled):
    centres = list(labelled)
    distance = cdist(X, X[centres]).min(axis=1, initial=np.inf)
    for _ in range(n):
        distance[centres] = -1
        centres.append(np.argmax(distance >= distance.max() * (1 - 5e-10)))
        distance = np.minimum(distance, cdist(X, X[centres[-1:]])[:, 0])
    return centres[len(labelled) :]


def pools():
    rng = np.random.default_rng(0)
    normal = rng.normal(size=(3000, 5))
    return {
        "normal": normal,
        "heavy tails": rng.standard_cauchy((3000, 3)) ** 3,
        "far clusters": normal + 1e9 * rng.integers(2, size=(3000, 1)),
        "grid": grid(55, 2),
        "duplicates": rng.integers(3, size=(3000, 2)).astype(float),
    }


@pytest.mark.parametrize("labelled", [[], list(range(5, 3000, 40))], ids=["fresh", "labelled"])
@pytest.mark.parametrize("name", pools())
def test_it_agrees_with_the_textbook_rule(name, labelled):
    X = pools()[name]
    cover = k_center(X, 120, labelled=labelled)
    np.testing.assert_array_equal(cover.indices, textbook(X, 120, labelled))
    distances = cdist(X, X[cover.centres])
    np.testing.assert_allclose(distances[np.arange(len(X)), cover.cells], distances.min(axis=1))
    radii = np.minimum.accumulate(distances, axis=1).max(axis=0)[len(labelled) :]
    np.testing.assert_allclose(cover.radii, radii)
    assert cover.radius == pytest.approx(radii[-1])


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 10**6), st.sampled_from([1, 3, 30]), st.sampled_from([2, 9, 10**6]))
def test_rows_that_wait_or_tie_in_a_large_pool_get_their_turn(seed, d, levels):
    rng = np.random.default_rng(seed)
    X = 0.3 * rng.integers(levels, size=(9000, d))
    labelled = rng.choice(9000, rng.integers(20), replace=False)
    cover = k_center(X, 80, labelled=labelled)
    np.testing.assert_array_equal(cover.indices, textbook(X, 80, labelled))
    assert cover.radius == pytest.approx(cdist(X, X[cover.centres]).min(axis=1).max())


def test_every_row_can_be_picked():
    X = pools()["normal"][:2100]
    cover = k_center(X, 2100)
    np.testing.assert_array_equal(cover.indices, textbook(X, 2100, []))
    assert cover.radius == 0


def test_it_agrees_with_scikit_activeml():
    X, y = pools()["normal"], np.full(3000, np.nan)
    y[[3, 14, 15]] = 0
    expected = k_greedy_center(X, y, batch_size=40, random_state=0)[0]
    np.testing.assert_array_equal(k_center(X, 40, labelled=[3, 14, 15]).indices, expected)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 10**6), st.integers(1, 4))
def test_the_radius_is_at_most_twice_the_best(seed, n):
    X = np.random.default_rng(seed).normal(size=(10, 2))
    best = min(cdist(X, X[[0, *new]]).min(axis=1).max() for new in combinations(range(1, 10), n))
    assert best - 1e-12 <= k_center(X, n, labelled=[0]).radius <= 2 * best


def test_cell_weights_repair_the_mean():
    x = np.append(np.zeros(99), 1)
    cover = k_center(x[:, None], 2)
    assert cover.radius == 0
    assert cover.weights @ x[cover.centres] == pytest.approx(0.01)


@pytest.mark.parametrize("scale", [1, 0.1, 1e-200, 1e200])
def test_ties_go_to_the_earlier_row_and_centre_in_any_units(scale):
    cover = k_center(scale * np.arange(7)[:, None], 2, labelled=[3])
    np.testing.assert_array_equal(cover.indices, [0, 6])
    cover = k_center(scale * np.arange(7)[:, None], 2)
    np.testing.assert_array_equal(cover.cells, [0, 0, 0, 0, 1, 1, 1])
    assert cover.radius == pytest.approx(3 * scale, abs=0, rel=1e-12)


def test_repeated_rows_give_distinct_indices():
    assert len(set(k_center(np.repeat([[0, 1], [1, 0]], 5, axis=0), 6).indices)) == 6
    assert list(k_center(np.zeros((3, 1)), 2, labelled=[1, 1]).indices) == [0, 2]


def test_indices_are_positions():
    frame = pd.DataFrame({"x": [0, 1, 9, 4]}, index=[10, 10, 30, 40])
    np.testing.assert_array_equal(k_center(frame, 2, labelled=[1]).indices, [2, 3])


def test_a_large_pool_needs_little_memory():
    X = np.random.default_rng(0).normal(size=(100_000, 8))
    tracemalloc.start()
    k_center(X, 50, labelled=np.arange(500))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * X.nbytes


@pytest.mark.parametrize(
    ("X", "n", "labelled", "message"),
    [
        ([[0], [1], [2], [np.nan]], 1, [], "X has nan in row 3"),
        ([[0], [1]], 1, [0, 1], "no rows remain"),
        ([[0], [1]], 2, [0], "only 1 rows are unlabelled"),
        ([[0], [1]], 1, [2], "labelled holds 2"),
        ([[0], [1]], 0, [], "n must be at least 1"),
    ],
)
def test_bad_input_is_refused(X, n, labelled, message):
    with pytest.raises(ValueError, match=message):
        k_center(X, n, labelled=labelled)
