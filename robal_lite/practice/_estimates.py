"""The weighted fit of Chapters 16 to 18, and the error that the draw of its rows leaves in it."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from robal_lite._checks import Array, Indices
from robal_lite._glm import LOGISTIC, NORMAL, Family, maximise
from robal_lite._linalg import full_rank_factor

RIDGE = 0.1  # Chapter 10's
SHARP = 9  # beyond this variance of η, the classes are nearly separated, and the ridge is used
KEPT = 1 / 8  # of a smooth misfit's square: a real draw never cancels it all, least so in the tails
MOST_SPREAD_TERMS = 8  # with more, a row has no near neighbours, and spreading does little


@dataclass(frozen=True, eq=False)
class Labels:
    """The labelled rows of a study.

    `w` is a row's weight in the fit, and `v` that weight's deviation from draw to draw: zero for a
    row that was certain. `draws` numbers the spread draws, and is negative for any other row.
    """

    rows: Indices
    y: Array
    w: Array
    v: Array
    draws: Indices


@dataclass(frozen=True, eq=False)
class Estimate:
    """θ̂, and what its errors are made of: θ̂ − θ is about Σ wᵢ eᵢ `lever`[i] for misses e."""

    theta: Array
    lever: Array
    left_out: Array  # the miss of the fit made without that row
    sizes: Array  # an estimate of the part of e² that spreading did not cancel
    typical: Array  # the same, if every row were like the others
    unsettled: np.ndarray  # the terms that would be infinite without the ridge
    has_ridge: bool


def weighted_fit(
    F: Array, labels: Labels, family: Family, machine: Array | None = None
) -> Estimate:
    """Fit by weighted likelihood. `machine` is u, a prediction less its own fit to the pool.

    Any multiple γu can be taken from the labels, since it has no effect on the fit to the pool.
    """
    w, n = labels.w / labels.w.mean(), len(labels.y)
    basis = np.linalg.inv(full_rank_factor(F, w / n, "F"))  # the first column of Z stays constant
    Z, y, shares = F @ basis, labels.y, np.zeros(n)
    if machine is not None and (to_gamma := labels.v**2 * np.sum(Z**2, axis=1) * machine).any():
        to_gamma /= to_gamma @ machine  # a regression on u, in which each row counts by its error
        gamma = to_gamma @ (y - family.mean(Z @ _penalised(Z, w, y, family, RIDGE)))
        y, shares = y - gamma * machine, to_gamma * machine
    # A term that a trace of ridge can move has no best value: its labels all agree.
    theta, nearly = (_penalised(Z, w, y, family, ridge) for ridge in (1e-10, 1e-8))
    unsettled = np.abs(basis @ (theta - nearly)) > 0.01 * np.linalg.norm(basis, axis=1)
    sharp = family is LOGISTIC and theta[1:] @ theta[1:] > SHARP and labels.v.any()
    ridge = RIDGE if sharp or unsettled.any() else 1e-10
    theta = _penalised(Z, w, y, family, ridge) if ridge == RIDGE else theta

    variance, residuals = family.variance(Z @ theta), y - family.mean(Z @ theta)
    lever = np.linalg.solve(Z.T * (w * variance) @ Z + np.diag(_ridges(Z, ridge, family)), Z.T).T
    slack = 1 - w * variance * np.sum(lever * Z, axis=1) - shares
    # A row that alone decides a term is fitted exactly, so it borrows the others' typical miss.
    alone = slack < 1e-6
    left_out = np.where(alone, 0, residuals / np.maximum(slack, 1e-6))
    around = Z if machine is None else np.column_stack([Z, machine / (machine.std() or 1)])
    sizes = KEPT * left_out**2 + (1 - KEPT) * _uncancelled(left_out, around, labels.draws) ** 2
    typical = variance * (w @ (sizes * ~alone)) / max(w @ (variance * ~alone), 1e-300)
    lever, sizes = lever @ basis.T / labels.w.mean(), np.where(alone, typical, sizes)
    return Estimate(basis @ theta, lever, left_out, sizes, typical, unsettled, ridge == RIDGE)


def _ridges(Z: Array, ridge: float, family: Family) -> Array:
    """The intercept goes nearly free, so that the fit's mean stays that of the labels."""
    return np.append(min(ridge, 1e-8), np.full(Z.shape[1] - 1, ridge)) * (family is not NORMAL)


def _penalised(Z: Array, w: Array, y: Array, family: Family, ridge: float) -> Array:
    return maximise(Z, w, Z.T @ (w * y), family, _ridges(Z, ridge, family))


def _uncancelled(misses: Array, Z: Array, draws: Indices) -> Array:
    """A spread draw cancels what a miss shares with its two nearest: Grafström and Schelin."""
    misses = misses.copy()
    for draw in set(draws[draws >= 0]) if 1 < Z.shape[1] <= MOST_SPREAD_TERMS else ():
        if len(rows := np.flatnonzero(draws == draw)) > 3:
            places = Z[rows] + 1e-7 * np.sin(np.outer(rows, range(Z.shape[1])))  # to part any ties
            three = misses[rows][KDTree(places).query(places, 3)[1]]
            misses[rows] = np.sqrt(3 / 2) * (misses[rows] - three.mean(axis=1))
    return misses
