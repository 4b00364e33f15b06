"""Standard errors and 95% intervals, or the reason why the labels support none."""

import numpy as np
import pandas as pd
from scipy.special import betaincinv, stdtrit

from robal_lite._checks import Array
from robal_lite._glm import LOGISTIC, NORMAL, Family
from robal_lite._linalg import triangular_factor
from robal_lite.practice._estimates import Estimate, Labels

COLUMNS = ["estimate", "standard_error", "low", "high"]
BORROWED = 3  # an error that rests on few rows also counts this many with a typical miss
LEAST_ROWS = 2  # an interval must rest on the equal of more rows than this
LEAST_VARIED = 8  # so many labels must differ from the commonest, for their spread to be judged


def coefficient_table(
    fit: Estimate, labels: Labels, terms: pd.Index
) -> tuple[pd.DataFrame, Array, list[str]]:
    """The table of coefficients, a root of their covariance, and notes on what is left out."""
    error, low, high = _student(fit.theta, fit.lever, fit, labels)
    notes = ["The labels nearly separate, so a light penalty keeps the fit finite."] * fit.has_ridge
    if reason := _too_alike(fit, labels):
        low[:] = high[:] = np.nan
        notes.append(
            f"{reason}, so their spread cannot be judged, and some intervals are left out."
        )
    for wanting, why in [(np.isnan(low), "few labels"), (fit.unsettled, "labels that all agree")]:
        if wanting.any() and not reason:
            low[wanting] = high[wanting] = np.nan
            notes.append(f"There is no interval for {', '.join(terms[wanting])}, resting on {why}.")
    # The sandwich gives the correlations, and each term keeps the error that was found for it.
    deviations = labels.v * np.sqrt(fit.sizes + 1e-9 * fit.typical)
    root = triangular_factor(deviations[:, None] * fit.lever)
    root *= error / np.maximum(np.linalg.norm(root, axis=0), 1e-300)
    return pd.DataFrame(np.c_[fit.theta, error, low, high], terms, COLUMNS), root, notes


def population_mean(fit: Estimate, labels: Labels, F: Array, q: Array, family: Family) -> pd.Series:
    """The mean of the predictions for the rows F under q, with its error and its interval."""
    eta = F @ fit.theta
    mean, lever = float(q @ family.mean(eta)), fit.lever @ (q * family.variance(eta) @ F)
    error, low, high = (each.item() for each in _student(mean, lever[:, None], fit, labels))
    if not labels.v.any():
        low = high = mean
    elif is_share(labels.y, family):
        mean = float(np.clip(mean, labels.y.min(), labels.y.max()).round(9))
        low, high = _binomial(mean, error, labels.v @ labels.v / labels.w.sum() ** 2)
    elif _too_alike(fit, labels):
        low = high = np.nan
    elif family is not NORMAL:
        low = max(low, 0)
    return pd.Series([mean, error, low, high], COLUMNS)


def is_share(y: Array, family: Family) -> bool:
    """Whether no label can exceed one. Amounts that are all zero say nothing of their scale."""
    return family is LOGISTIC or set(np.unique(y)) == {0, 1}


def _student(
    estimate: Array | float, lever: Array, fit: Estimate, labels: Labels
) -> tuple[Array, Array, Array]:
    """The error of Σ wᵢ eᵢ `lever`[i] in each column, and the ends of Student's interval.

    Satterthwaite's rule gives few degrees of freedom if it rests on few rows, or on few misses.
    """
    squares = (labels.v[:, None] * lever) ** 2
    seen, expected = squares * fit.sizes[:, None], squares * fit.typical[:, None]
    with np.errstate(invalid="ignore"):
        rows, misses = (1 / np.sum((z / z.sum(axis=0)) ** 2, axis=0) for z in (expected, seen))
    rows = np.nan_to_num(rows)
    error = np.sqrt((rows * seen.sum(axis=0) + BORROWED * expected.sum(axis=0)) / (rows + BORROWED))
    freedom = np.minimum(np.fmin(rows, misses), len(lever) - len(fit.theta))
    reach = np.where(rows > LEAST_ROWS, stdtrit(freedom, 0.975) * error, np.nan)
    reach = reach if labels.v.any() else error  # every row has its label, so both are zero
    return error, estimate - reach, estimate + reach


def _binomial(share: float, error: float, unseen: float) -> tuple[float, float]:
    """The exact binomial interval, at the number of random labels that would be as precise.

    That is Korn and Graubard's. One `unseen` miss, of a typical weight, is added: so a share of
    zero, or a machine that has not yet been caught out, still gets an interval of some width.
    """
    n = (share * (1 - share) + unseen) / (error**2 + unseen**2)
    low = betaincinv(n * share, n * (1 - share) + 1, 0.025) if share > 0 else 0
    high = betaincinv(n * share + 1, n * (1 - share), 0.975) if share < 1 else 1
    return float(low), float(high)


def _too_alike(fit: Estimate, labels: Labels) -> str:
    """Why the labels say nothing of their own spread, if that is so."""
    drawn = labels.y[labels.v > 0]
    if not len(drawn):
        return ""
    varied = len(drawn) - np.unique(drawn, return_counts=True)[1].max()
    if varied < min(LEAST_VARIED, len(drawn) / 2):
        return f"Only {varied} of the labels differ from the commonest"
    exact = np.abs(fit.left_out).max() <= 1e-10 * np.abs(labels.y).max()
    return "The labels are fitted exactly" * bool(exact)
