import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robal_lite.optimal.certificate import Certifier
from robal_lite.optimal.problem import make_problem


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.sampled_from(["gaussian", "heavy", "scaled", "curve"]),
    st.integers(1, 6),
    st.lists(st.sampled_from([0, 1e-9, 1e-3, 0.03, 1]), min_size=2, max_size=6),
    st.sampled_from([0, 12]),
    st.integers(0, 99),
)
def test_a_sweep_is_exact_above_its_level_and_never_too_low(
    make_pool, kind, d, changes, decades, seed
):
    rng, problem = np.random.default_rng(seed), make_problem(make_pool(kind, 3000, d, seed), "D")[1]
    certifier, units = Certifier(problem), np.logspace(0, -decades, d)
    B = rng.normal(size=(d, d)) * units
    for change in changes:
        B = B + change * rng.normal(size=(d, d)) * units
        exact = np.square(problem.X @ B).sum(axis=1)
        level = np.quantile(exact, rng.choice([0.1, 0.9, 0.999]))
        g = certifier.sweep(B, level)
        assert (g >= exact - 1e-12 * np.maximum(exact, level)).all()
        np.testing.assert_allclose(g[g >= level], exact[g >= level], rtol=1e-9)


def test_a_sweep_is_not_misled_by_a_matrix_that_was_edited_or_has_another_shape(make_pool):
    problem = make_problem(make_pool("gaussian", 3000, 3, 0), "D")[1]
    certifier, B = Certifier(problem), np.eye(3)
    certifier.sweep(B, 0)
    B *= 2
    assert certifier.sweep(B, 30).max() == pytest.approx(4 * problem.squared_lengths.max())
    narrow = certifier.sweep(np.ones((3, 1)), 0)
    assert certifier.sweep(np.ones((3, 3)), 60).max() == pytest.approx(3 * narrow.max())


def test_a_small_change_skips_rows_that_their_lengths_could_not_rule_out():
    angle = np.linspace(0, np.pi, 4000, endpoint=False)
    problem = make_problem(np.c_[np.cos(angle), np.sin(angle)], "D")[1]  # every |x|² is 2
    certifier, first, second = Certifier(problem), np.diag([1, 0.5]), np.diag([1.01, 0.5])
    before = certifier.sweep(first, 1.9)
    assert before == pytest.approx(np.square(problem.X @ first).sum(axis=1))
    g = certifier.sweep(second, 1.9)
    assert g[0] == pytest.approx(2 * 1.01**2)
    # The row along the second axis has not changed, and only its ceiling says that it may have.
    assert g[2000] == pytest.approx(2 * (0.5 + 0.01) ** 2)
