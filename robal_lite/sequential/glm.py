"""Designs for logistic and Poisson regression, whose information depends on the unknown θ."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular

from robal_lite import _checks
from robal_lite._checks import Array, Indices, Seed
from robal_lite._glm import LOGISTIC, POISSON, maximise
from robal_lite.designs import make_design
from robal_lite.optimal._problem import CRITERIA
from robal_lite.optimal.exact import MAX_LABELS, exact_design
from robal_lite.optimal.relaxation import MAX_PARAMETERS, OptimalDesign, optimal_design
from robal_lite.populations import Population, population
from robal_lite.robust.sampling import draw_sample
from robal_lite.sequential._ledger import Ledger, Oracle, as_oracle

FAMILIES = {"logistic": LOGISTIC, "poisson": POISSON}
LABELS = {"logistic": "0 or 1", "poisson": "counts"}
RIDGE = 0.1


@dataclass(frozen=True, eq=False)
class TwoStageRun:
    """The labels that a two-stage design bought, and its fits.

    Attributes
    ----------
    indices, labels : ndarray, shape (n,)
        The positions labelled, with stage one's first, and their labels.
    first : int
        How many labels stage one has, once it is complete.
    first_theta, theta : ndarray, shape (d,)
        θ̂ from stage one, and from all the labels. None if the run was cut short before that fit.
    pending : ndarray
        The positions picked but not labelled when the run was cut short.
    """

    indices: Indices = field(repr=False)
    labels: Array = field(repr=False)
    first: int
    first_theta: Array | None
    theta: Array | None
    pending: Indices
    _ledger: Ledger = field(repr=False)


def label_variance(eta: ArrayLike, family: str) -> Array:
    """Return Var(y) at each linear predictor η = f'θ: μ(1 − μ), or for Poisson μ = exp(η).

    For these two families it is also the slope μ′(η), and so a label's information about η.

    Returns
    -------
    ndarray
        The variance at each η.

    References
    ----------
    Chapter 10; McCullagh and Nelder (1989).

    Examples
    --------
    >>> label_variance([0], "logistic"), label_variance([0], "poisson")
    (array([0.25]), array([1.]))
    """
    eta = _checks.as_vector(eta, "eta")
    if _checks.as_choice(family, "family", LABELS) == "poisson" and eta.max() > 300:
        raise ValueError(f"theta gives row {eta.argmax()} a mean of exp({eta.max():g}): too large")
    return FAMILIES[family].variance(eta)


def rescaled_features(F: ArrayLike, theta: ArrayLike, family: str) -> Array:
    """Return the rows √Var(y)·f, on which a linear model has the same information as the GLM.

    Parameters
    ----------
    F : array_like, shape (N, d)
        The features of each row.
    theta : array_like, shape (d,)
        The parameters, true or guessed.
    family : {"logistic", "poisson"}
        The model.

    Returns
    -------
    ndarray, shape (N, d)
        The rescaled rows.

    References
    ----------
    Chapter 10; Chernoff (1953).

    Examples
    --------
    >>> rescaled_features([[1, -2]], [2, 1], "logistic")
    array([[ 0.5, -1. ]])
    """
    F, theta = _checks.as_matrix(F, "F"), _checks.as_vector(theta, "theta")
    if len(theta) != F.shape[1]:
        raise ValueError(f"theta has {len(theta)} entries, but F has {F.shape[1]} columns")
    return np.sqrt(label_variance(F @ theta, family))[:, None] * F


def fisher_information(
    F: ArrayLike, theta: ArrayLike, family: str, *, p: ArrayLike | None = None
) -> Array:
    """Return I(θ) = Σ pᵢ Var(yᵢ) fᵢfᵢ'. In large samples its inverse is Cov[θ̂].

    Parameters
    ----------
    F, theta, family
        See `rescaled_features`.
    p : array_like, shape (N,), optional
        A design. It is scaled to sum to one, as in `information_matrix`, so the result is the
        information per label. Without it, the result is the total from one label at each row.

    Returns
    -------
    ndarray, shape (d, d)
        The information matrix.

    References
    ----------
    Theorem 10.1; McCullagh and Nelder (1989).

    Examples
    --------
    >>> fisher_information([[1, -1], [1, 1]], [0, 0], "logistic")
    array([[0.5, 0. ],
           [0. , 0.5]])
    """
    rows = rescaled_features(F, theta, family)
    weights = 1 if p is None else _checks.as_probabilities(p, "p", len(rows))
    return (rows.T * weights) @ rows


def local_design(
    F: ArrayLike, theta: ArrayLike, family: str, criterion: str = "D"
) -> OptimalDesign:
    """Find the design that is optimal if `theta` is right: `optimal_design` on rescaled features.

    So I and G judge the variance of f'θ̂ times Var(y), which is what a label there would add.

    Returns
    -------
    OptimalDesign
        Its `p` is a probability for each row of F.

    References
    ----------
    Theorem 10.2; Chernoff (1953).

    Examples
    --------
    >>> from robal_lite import line
    >>> t = np.linspace(-5, 5, 1001)
    >>> design = local_design(line(t), [0, 1], "logistic")
    >>> round(float(design.p @ abs(t)), 2)
    1.54
    """
    return optimal_design(rescaled_features(F, theta, family), criterion)


def fit_glm(F: ArrayLike, y: ArrayLike, family: str, *, ridge: float = RIDGE) -> Array:
    """Return the θ̂ that maximises the log-likelihood minus ½·ridge·mean((f'θ)²).

    When a plane separates the classes, or every count is zero, the likelihood alone has no maximum.
    The penalty keeps θ̂ finite, does not depend on the units of F, and fades as labels add up.

    Parameters
    ----------
    F : array_like, shape (n, d)
        Features of the labelled points, with a column of ones if there is to be an intercept.
    y : array_like, shape (n,)
        Their labels: 0 or 1, or counts.
    family : {"logistic", "poisson"}
        The model.
    ridge : float
        The strength of the penalty, at least 1e-8.

    Returns
    -------
    ndarray, shape (d,)
        θ̂.

    References
    ----------
    Chapter 10; McCullagh and Nelder (1989).

    Examples
    --------
    >>> fit_glm([[-1], [1]], [0, 1], "logistic").round(2)
    array([2.13])
    """
    labelled = population(_checks.as_matrix(F, "F"))
    family = _checks.as_choice(family, "family", LABELS)
    ridge = _checks.as_number(ridge, "ridge", 1e-8)
    y = _checks.as_vector(y, "y", len(labelled.F))
    if len(wrong := np.flatnonzero(_impossible(y, family))):
        raise ValueError(f"y must be {LABELS[family]}, but row {wrong[0]} has {y[wrong[0]]:g}")
    return _fit(labelled, labelled.x, y, family, ridge)


def two_stage_design(
    F: ArrayLike,
    y: ArrayLike | Oracle,
    n: int,
    family: str,
    criterion: str = "A",
    *,
    first: int | None = None,
    replace: bool = False,
    initial: TwoStageRun | None = None,
    rng: Seed = None,
) -> TwoStageRun:
    """Label random rows, fit θ̂, spend the rest on the exact design for that θ̂, and refit.

    Stage two counts the information that stage one already holds. Both fits have the penalty of
    `fit_glm`, averaged over the pool, so separation does no harm.

    Parameters
    ----------
    F, family
        See `rescaled_features`.
    y : array_like of shape (N,), or callable
        The hidden labels, or a function that is given positions and returns their labels.
    n : int
        The whole budget. It must exceed the number of parameters.
    criterion : {"A", "D", "E", "I", "G", "T"}
        What stage two minimises. A is tr I⁻¹, the mean squared error of θ̂.
    first : int, optional
        The labels for stage one: half by default, and at least one per parameter.
    replace : bool
        Whether a row may be labelled more than once. That takes a function `y` that gives a fresh
        label each time.
    initial : TwoStageRun, optional
        A run to go on with. If a call fails or is interrupted, the exception holds one as ``.run``,
        with every good label; see `query_loop`. Its stage one stands, whatever `first` is.
    rng : int or numpy.random.Generator, optional
        The source of randomness.

    Returns
    -------
    TwoStageRun
        The rows and labels bought, and both fits.

    References
    ----------
    Chapter 10; Chaudhuri, Kakade, Netrapalli and Sanghavi (2015).

    Examples
    --------
    >>> from robal_lite import line
    >>> t = np.linspace(-5, 5, 201)
    >>> run = two_stage_design(line(t), t > 1, 20, "logistic", rng=0)
    >>> run.first, len(set(run.indices))
    (10, 20)
    """
    if not isinstance(initial, TwoStageRun | None):
        raise ValueError(f"initial must be an earlier run of two_stage_design, not {initial!r}")
    ledger = initial._ledger.reopened() if initial else Ledger()
    size: Any = initial.first if initial else first
    first_theta = theta = None

    def result() -> TwoStageRun:
        _, rows, labels, pending = ledger.account()
        return TwoStageRun(rows, labels, size, first_theta, theta, pending, ledger)

    try:
        pool = population(_checks.as_matrix(F, "F"))
        N, d = pool.F.shape
        ledger.read = partial(_as_label, family=_checks.as_choice(family, "family", LABELS))
        _checks.as_choice(criterion, "criterion", CRITERIA)
        _checks.as_count(d, "the number of columns of F", 1, MAX_PARAMETERS)
        most = MAX_LABELS if replace else min(N, MAX_LABELS)
        n = _checks.as_count(n, "n", max(d + 1, len(ledger.rows)), most)
        size = _checks.as_count(max(d, n // 2) if size is None else size, "first", d, n - 1)
        if replace and not callable(y):
            raise ValueError("y must be a function if replace is true: a fixed label adds nothing")
        oracle, rng = as_oracle(y, N), ledger.generator(rng, N)

        ledger.rows = ledger.rows or _first_stage(pool, size, n, replace, rng).tolist()
        rows, labels = ledger.buy(oracle)
        first_theta = _fit(pool, rows[:size], labels[:size], family, RIDGE)
        if len(rows) < n:
            # A rough θ̂ can give an outlying row a wild η, beside which all others round to nothing.
            v = label_variance(np.clip(pool.F @ first_theta, -20, 20), family)
            rescaled, left = np.sqrt(v)[:, None] * pool.F, n - len(rows)
            more = exact_design(rescaled, left, criterion, replace=replace, labelled=rows, rng=rng)
            ledger.rows.extend(more.indices.tolist())
        theta = _fit(pool, *ledger.buy(oracle), family, RIDGE)
        return result()
    except BaseException as error:
        ledger.hand_over(error, result)
        raise


def _first_stage(pool: Population, first: int, n: int, replace: bool, rng: Seed) -> Indices:
    """Random rows, refused unless stage two can inform every direction that they miss."""
    passive = make_design(pool)
    if replace:
        rows = passive.sample(first, rng=rng)
    else:
        rows = draw_sample(passive, first, spread=False, rng=rng).indices
    needed = pool.F.shape[1] - np.linalg.matrix_rank(pool.whiten(pool.F[rows]))
    if needed > n - first:
        raise ValueError(f"first is {first}, but stage two needs {needed} of the {n} labels")
    return rows


def _impossible(y: Any, family: str) -> Any:
    return (y != 0) & (y != 1) if family == "logistic" else y < 0


def _as_label(label: Any, family: str) -> float:
    if _impossible(float(label), family):
        raise ValueError(f"labels must be {LABELS[family]}")
    return float(label)


def _fit(pool: Population, rows: Indices, y: Array, family: str, ridge: float) -> Array:
    """On whitened features, the mean of (f'θ)² over the pool is an ordinary ridge penalty."""
    Z = pool.whiten(pool.F[rows])
    return solve_triangular(pool.R, maximise(Z, np.ones(len(y)), Z.T @ y, FAMILIES[family], ridge))
