import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

import robal_lite as rl

NORMAL = rl.population(rl.line, stats.norm())


def leverage_by_definition(F, q):
    return np.sum(F @ np.linalg.inv(F.T * q @ F) * F, axis=1)


def solve_with_cvxpy(F, q, nu):
    h = cp.Variable(len(q))
    a = cp.multiply(leverage_by_definition(F, q), cp.inv_pos(h))
    problem = cp.Problem(cp.Minimize((1 - nu) * q @ a + nu * cp.max(a)), [q @ h == 1])
    return problem.solve(solver=cp.CLARABEL), q * h.value


@pytest.mark.parametrize("nu", [0, 0.05, 0.3, 0.7, 1])
def test_it_agrees_with_cvxpy_on_a_skewed_pool_in_three_variables(nu):
    rng = np.random.default_rng(0)
    F, q = rl.polynomial(rng.gamma(3, size=(150, 3)), 2), rng.dirichlet(np.full(150, 5.0))
    loss, p = solve_with_cvxpy(F, q, nu)
    design = rl.robust_design(F, nu, q=q)
    assert design.loss == pytest.approx(loss, rel=1e-6)
    assert design.p == pytest.approx(p, rel=2e-3)


@pytest.mark.parametrize("nu", [0.1, 0.4])
@pytest.mark.parametrize("degree", [1, 2])
def test_it_agrees_with_cvxpy_on_a_skewed_density(nu, degree):
    q, (nodes, weights) = stats.beta(2, 4), np.polynomial.legendre.leggauss(400)
    x = (nodes + 1) / 2
    loss, _ = solve_with_cvxpy(rl.polynomial(x, degree), weights / 2 * q.pdf(x), nu)
    design = rl.robust_design(lambda x: rl.polynomial(x, degree), nu, q=q)
    assert design.loss == pytest.approx(loss, rel=1e-5)


def test_the_two_pure_cases_have_their_closed_forms():
    root_leverage = stats.norm.expect(lambda x: np.sqrt(1 + x**2))
    assert rl.robust_design(NORMAL, 0).loss == pytest.approx(root_leverage**2, rel=1e-9)
    x = np.array([-7.3, 0.123, 2.5])
    for nu in (0.5, 0.8, 1):
        design = rl.robust_design(NORMAL, nu)
        assert design.loss == pytest.approx(2)
        assert design.density(x) == pytest.approx(stats.norm.pdf(x) * (1 + x**2) / 2)


@pytest.mark.parametrize("design", [rl.make_design(NORMAL), rl.robust_design(NORMAL, 0)])
def test_an_unbounded_exposure_has_an_infinite_worst_case(design):
    assert np.isfinite(rl.worst_case_loss(design, 0))
    assert rl.worst_case_loss(design, 1e-6) == np.inf


def test_a_design_that_misses_part_of_q_has_an_infinite_loss():
    assert rl.worst_case_loss(rl.make_design(NORMAL, stats.norm(0, 0.7)), 0) == np.inf
    assert rl.worst_case_loss(rl.make_design(NORMAL, stats.uniform(-4, 8)), 0) == np.inf
    assert rl.worst_case_loss(rl.make_design(rl.line([0, 1, 2]), [1, 0, 1]), 0) == np.inf


@settings(derandomize=True, deadline=None, max_examples=40)
@given(seed=st.integers(0, 10**6), d=st.integers(1, 5), nu=st.floats(0, 1))
def test_no_design_beats_it_and_no_contamination_exceeds_it(seed, d, nu):
    rng = np.random.default_rng(seed)
    pool = rl.population(rng.standard_t(3, size=(30, d)), rng.random(30) + 0.01)
    design = rl.robust_design(pool, nu)
    assert design.p.sum() == pytest.approx(1) and design.loss <= d * (1 + 1e-12)
    nearby = rl.make_design(pool, design.p * np.exp(0.01 * rng.normal(size=30)))
    assert rl.worst_case_loss(nearby, nu) >= design.loss
    psi = rl.contamination(pool, rng.normal(size=30))
    assert rl.asymptotic_loss(design, nu, psi) <= design.loss * (1 + 1e-12)


def test_raw_years_give_the_same_design_as_centred_ones():
    years = np.arange(2000.0, 2021)
    raw, centred = (rl.robust_design(rl.polynomial(x, 2), 0.2) for x in (years, years - 2010))
    assert raw.p == pytest.approx(centred.p, rel=1e-7)


def test_rows_that_cannot_matter_get_no_labels():
    design = rl.robust_design([[0, 0], [1, 0], [0, 1], [50, 50]], 0.3, q=[1, 1, 1, 0])
    assert design.p == pytest.approx([0, 0.5, 0.5, 0])
    assert design.loss == pytest.approx(0.7 * 4 / 3 + 0.3 * 2)
    assert set(design.sample(200, rng=0)) == {1, 2}


def test_memory_is_a_few_copies_of_the_pool():
    F = np.random.default_rng(0).normal(size=(200_000, 10))
    tracemalloc.start()
    rl.robust_design(F, 0.2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * F.nbytes


def test_samples_follow_the_density_and_leave_numpy_s_global_state_alone():
    design, before = rl.robust_design(NORMAL, 1), np.random.get_state()[1].copy()  # noqa: NPY002
    x = design.sample(50_000, rng=0)
    assert stats.kstest(x, lambda x: stats.norm.cdf(x) - x * stats.norm.pdf(x) / 2).pvalue > 0.001
    assert np.array_equal(x, design.sample(50_000, rng=0))
    assert np.array_equal(before, np.random.get_state()[1])  # noqa: NPY002


def test_a_skewed_design_is_a_density_whose_weights_are_q_over_p():
    q = stats.gamma(3)
    design = rl.robust_design(rl.line, 0.2, q=q)
    mass, _ = integrate.quad(lambda x: design.density(x)[0], 0, 60, limit=200)
    assert mass == pytest.approx(1, abs=1e-6)
    assert design.weights([0.5, 9]) * design.density([0.5, 9]) == pytest.approx(q.pdf([0.5, 9]))


def test_the_thesis_s_contaminations_have_their_closed_forms():
    x = np.array([-2.0, 0.3, 1.7])
    forms = [(x**2 - 1) / 2**0.5, (x**3 - 3 * x) / 6**0.5, (x**4 - 3 * x**2) / 42**0.5]
    for number, expected in enumerate(forms, 1):
        assert rl.thesis_contamination(NORMAL, number)(x) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rl.robust_design(NORMAL, 1.5), "nu must lie between 0 and 1"),
        (lambda: rl.robust_design(NORMAL, np.nan), "nu must be a finite number"),
        (lambda: rl.robust_design(NORMAL, 0.5, estimator="ridge"), "estimator must be one of"),
        (lambda: rl.robust_design(NORMAL, 0.5, q=stats.norm()), "q must be left out"),
        (lambda: rl.contamination(NORMAL, lambda x: 3 * x), "fitted exactly"),
        (lambda: rl.make_design(rl.line, stats.norm(), q=stats.uniform()), "only 34%"),
        (lambda: rl.make_design(NORMAL).sample(0), "size must be at least 1"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("nu", [0, 1e-12, 0.2, 1])
@pytest.mark.parametrize(
    ("F", "q", "loss"),
    [
        (rl.line, stats.t(7), "imse"),
        (lambda x: rl.polynomial(x, 3), stats.beta(2, 3), "imse"),
        (lambda x: np.column_stack([np.ones(len(x)), np.exp(-abs(x - 0.3))]), stats.norm(), "imse"),
        (rl.line, stats.uniform(-1, 2), "max_mse_symmetric"),
        ([[0, 0], [1, 0], [1, 2], [1, 90]], [1, 2, 3, 0], "imse"),
    ],
)
def test_the_reported_loss_is_what_a_search_for_the_supremum_finds(F, q, loss, nu):
    design = rl.robust_design(F, nu, q=q, loss=loss)
    assert design.loss == pytest.approx(rl.worst_case_loss(design, nu, loss=loss), rel=1e-12)


def test_the_leverages_of_the_nodes_are_the_caller_s_to_change():
    test = rl.population(rl.line, stats.norm())
    test.leverage_at(test.x)[:] = 0
    np.testing.assert_allclose(test.leverage_at(test.x), 1 + test.x**2)
