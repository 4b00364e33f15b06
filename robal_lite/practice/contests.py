"""Try the method against random rows, on a pool whose labels are all known."""

from dataclasses import dataclass
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd

from robal_lite._checks import Array, Seed, as_count
from robal_lite._progress import progress
from robal_lite.designs import make_design
from robal_lite.practice._columns import YES_NO, as_labels, column_of, own_words, refuse_rows
from robal_lite.practice._estimates import Labels, weighted_fit
from robal_lite.practice.coding import Coding
from robal_lite.practice.fitting import fit_sheet
from robal_lite.practice.models import FAMILIES, Model
from robal_lite.practice.records import ROW
from robal_lite.practice.sheets import choose_rows
from robal_lite.robust.sampling import draw_sample

RANDOM_RUNS = 5  # for each run of the method, since they are cheap


@dataclass(frozen=True, eq=False, repr=False)
class Contest:
    """The excess errors of repeated studies. In a notebook it shows as a picture.

    Attributes
    ----------
    chosen, random : ndarray
        The error of each run, with rows from `choose_rows` and with random ones.
    """

    chosen: Array
    random: Array

    @property
    def gain(self) -> float:
        """The mean error of random rows over that of chosen ones. Below 1 is a loss."""
        return float(self.random.mean() / self.chosen.mean())

    @property
    def standard_error(self) -> float:
        """That of the gain."""
        shares = [np.var(e / e.mean(), ddof=1) / len(e) for e in (self.chosen, self.random)]
        return self.gain * float(np.sqrt(sum(shares)))

    def __repr__(self) -> str:
        return f"Gain over random rows: {self.gain:.2f} ± {self.standard_error:.2f}"

    def draw(self, fig: Any) -> None:
        """Plot each run's error, and the means with two standard errors, in a matplotlib figure."""
        ax, unit = fig.subplots(), self.random.mean()
        for height, runs, colour in [(0, self.chosen, "#0072b2"), (1, self.random, "#6b7280")]:
            jitter = np.linspace(-0.3, 0.3, len(runs))
            ax.plot(runs / unit, height + jitter, ".", color=colour, alpha=0.4, mew=0)
            margin = 2 * runs.std() / np.sqrt(len(runs)) / unit
            ax.errorbar(runs.mean() / unit, height, xerr=margin, fmt="o", color="black", capsize=4)
        ax.set(
            xscale="log", xlabel="excess error, with the mean of random rows as 1", title=repr(self)
        )
        ax.set_xlim(left=max(ax.get_xlim()[0], 0.01 / max(1, self.gain)))
        ax.xaxis.get_major_locator().set_params(subs=[1, 3])
        ax.xaxis.set_major_formatter("{x:g}")
        ax.minorticks_off()
        ax.set_yticks([0, 1], ["chosen", "random"])

    def _repr_png_(self) -> bytes:
        from matplotlib.figure import Figure

        self.draw(fig := Figure(figsize=(6.4, 2.6), layout="constrained"))
        fig.savefig(picture := BytesIO(), format="png")
        return picture.getvalue()


def contest(
    pool: pd.DataFrame,
    model: Model,
    n: int,
    labels: str,
    *,
    rounds: int = 1,
    prediction: str | None = None,
    runs: int = 100,
    rng: Seed = None,
) -> Contest:
    """Hide a pool's labels, and buy n of them again and again: by `choose_rows`, and at random.

    A run's excess error is how much worse its fit is over the pool than the fit to every label:
    in mean squared error for numbers and for a model without columns, and otherwise in deviance.
    Random rows get the same fit with equal weights, and no help from the machine.

    Parameters
    ----------
    pool, model, prediction
        See `choose_rows`.
    n : int
        The budget, which is shared evenly among the `rounds`.
    labels : str
        The column that holds every row's label.
    runs : int
        How many studies to simulate.
    rng : int or numpy.random.Generator, optional
        The source of randomness.

    Returns
    -------
    Contest

    Examples
    --------
    >>> x = np.linspace(0, 1, 200)
    >>> pool = pd.DataFrame({"x": x, "y": np.exp(3 * x)})
    >>> contest(pool, Model(["x"]), 20, "y", runs=10, rng=0).gain > 2
    True
    """
    coding, values = Coding.of(pool, model)
    column, kept = column_of(pool, labels), coding.covers(values)
    words = own_words([column]) if model.label == "yes/no" else []  # either may mean yes
    y = as_labels(column, model.label, YES_NO | dict(zip(words, (1, 0), strict=False)))
    refuse_rows(np.isnan(y) & kept, column, "no label", "A contest needs them all")
    F, family = coding.features(values[kept]).to_numpy(), FAMILIES[model.label]
    rng, passive = np.random.default_rng(rng), make_design(F)
    n, runs = as_count(n, "n", 1, len(F) - 1), as_count(runs, "runs", 2)

    def fit_evenly(rows: Any, w: Array) -> Array:
        chance = np.full(len(w), len(w) < len(F))
        return weighted_fit(
            F[rows], Labels(rows, y[kept][rows], w, w * chance, chance - 2), family
        ).theta

    best = F @ fit_evenly(np.arange(len(F)), np.ones(len(F)))

    def excess(theta: Array) -> float:
        eta, mean = F @ theta, family.mean(best)
        if model.label == "number" or not model.columns:
            return float(np.mean((family.mean(eta) - mean) ** 2))
        return 2 * float(np.mean(family.b(eta) - family.b(best) - mean * (eta - best)))

    chosen, random = [], []
    for _ in progress(range(runs), "Contest", patience=6):  # even the book's take seconds
        sheets: list[pd.DataFrame] = []
        for size in map(len, np.array_split(range(n), as_count(rounds, "rounds", 1, n))):
            sheet = choose_rows(pool, model, size, after=sheets, prediction=prediction, rng=rng)
            sheets.append(sheet.assign(label=y[sheet[ROW]]))
        chosen.append(excess(fit_sheet(sheets, pool).coefficients["estimate"].to_numpy()))
        samples = (draw_sample(passive, n, spread=False, rng=rng) for _ in range(RANDOM_RUNS))
        random += [excess(fit_evenly(sample.indices, sample.weights)) for sample in samples]
    return Contest(np.array(chosen), np.array(random))
