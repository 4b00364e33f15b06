"""The test distribution q on a pool, when the population to predict for is another table.

q ∝ exp(g'λ), where g holds the model's features, a few hinges in each numeric column, and a mark
for each empty cell. λ gives g the same mean under q as in the target. Then so has any misfit that g
can trace.
"""

from typing import Any

import numpy as np
import pandas as pd

from robal_lite._checks import Array
from robal_lite._glm import POISSON, maximise
from robal_lite.practice._tables import naming
from robal_lite.practice.coding import Coding
from robal_lite.practice.models import Model

KNOTS = [0, 0.25, 0.5, 0.75, 1]  # quantiles of the target
MOST_FITTED = 50_000  # rows of the pool, evenly spaced, that settle λ
LEAST_ROWS = 30  # the pool must hold the equal of this many rows like the target's
MOST_OUTSIDE = 0.1  # the share of the target that may lie well beyond the pool

Tilt = dict[str, Any]


def coding_for(
    pool: pd.DataFrame, model: Model, target: pd.DataFrame | None
) -> tuple[Coding, pd.DataFrame, Tilt | None]:
    """The coding, the pool's values, and the tilt. A level that the target lacks gets no term."""
    coding, values = Coding.of(pool, model)
    if target is None:
        return coding, values, None
    if not isinstance(target, pd.DataFrame) or target.empty or not model.columns:
        raise ValueError("target must be a table with rows, and the model needs columns to match")
    with naming("target"):
        theirs = coding.values(target)
    shared = [values[name].isin(theirs[name].unique()) for name in model.categorical]
    among = np.all([np.ones(len(pool), bool), *shared], axis=0)
    theirs = theirs.dropna() if model.missing == "omit" else theirs
    if theirs.empty or not among.any():
        raise ValueError("target hardly overlaps the pool: it has no full row, or no shared level")
    coding, values = Coding.of(pool, model, among)
    covered = coding.covers(values)
    for name, absent in coding.absent.items():  # rare rows cannot stand for a common level
        counts = theirs[name].value_counts()
        absent += sorted(set(counts.index[counts > model.rare]) - set(values[name][covered]))
    return coding, values, _fit_tilt(coding, values[covered], theirs)


def _fit_tilt(coding: Coding, pool: pd.DataFrame, target: pd.DataFrame) -> Tilt:
    """The knots and the slopes λ, from the `values` of both tables. Refuse if they hardly meet."""
    numeric = list(coding.model.numeric)
    ours, theirs = pool[numeric], target[numeric]
    beyond = (theirs < ours.min() - theirs.std() / 4) | (theirs > ours.max() + theirs.std() / 4)
    unseen_gap = (target.isna() & ~pool.isna().any()).any(axis=1)
    outside = np.mean((beyond.any(axis=1) | unseen_gap).to_numpy() | ~coding.covers(target))
    if outside > MOST_OUTSIDE:
        raise ValueError(
            f"target hardly overlaps the pool: {outside:.0%} of its rows have a level that the "
            "pool lacks, an empty cell where it has none, or a value well beyond its range. No "
            "label from this pool speaks for those"
        )
    knots = {name: theirs[name].quantile(KNOTS).tolist() for name in numeric}
    G = _basis(coding, pool[:: 1 + len(pool) // MOST_FITTED], knots)
    wanted = _basis(coding, target[coding.covers(target)], knots)
    centre, scale = np.append(0, G[:, 1:].mean(axis=0)), np.where(G.std(axis=0), G.std(axis=0), 1)
    G, wanted = (G - centre) / scale, (wanted - centre) / scale
    equal = np.full(len(G), 1 / len(G))
    slopes = maximise(G, equal, wanted.mean(axis=0), POISSON, 0.1 / len(G))
    q = np.exp(G @ slopes - np.max(G @ slopes))
    q /= q.sum()
    alike = len(pool) / len(G) / (q @ q)
    if alike < min(LEAST_ROWS, len(pool) / 2) or np.abs(q @ G - wanted.mean(axis=0)).max() > 0.25:
        raise ValueError(
            f"target hardly overlaps the pool: only about {alike:.0f} rows are like it"
        )
    return {"knots": knots, "slopes": (slopes / scale).tolist()}


def population_weights(coding: Coding, values: pd.DataFrame, tilt: Tilt | None) -> Array:
    """q for each row of the pool. It is zero on the rows that the model does not cover."""
    eta = _basis(coding, values, tilt["knots"]) @ tilt["slopes"] if tilt else np.zeros(len(values))
    covered = coding.covers(values)
    # The floor keeps every term within reach of a fit.
    q = np.exp(np.clip(eta - eta[covered].max(), -25, 0)) * covered
    return q / q.sum()


def _basis(coding: Coding, values: pd.DataFrame, knots: dict[str, list[float]]) -> Array:
    hinges = [
        np.nan_to_num(np.maximum(side * (values[name].to_numpy() - knot), 0))
        for name, places in knots.items()
        for side, knot in zip([-1, -1, 1, 1, 1], places, strict=True)
    ]
    return np.column_stack([coding.features(values).to_numpy(), *hinges, values.isna()])
