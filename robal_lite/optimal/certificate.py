"""The lower bound on φ that a sweep of the whole pool proves. Nothing here is public."""

import numpy as np

from robal_lite.checks import Array
from robal_lite.optimal.objectives import Objective
from robal_lite.optimal.problem import SWEEP_BLOCK, Problem, highest, variances

NEAR = 0.995  # a row with this share of a used row's sensitivity may yet overtake it


class Certifier:
    """Sweeps one pool for a series of matrices B, and skips the rows that cannot matter.

    When B changes by Δ, no |xB| grows by more than |x|·‖Δ‖. So the last full sweep puts a ceiling
    on each row, and as B settles, few rows need another look. Before any sweep, B counts as zero.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.last_B: Array | float = 0
        self.last_norms: Array | None = None

    def sweep(self, B: Array, level: float) -> Array:
        """The sensitivity g = |xB|² of each row, or an upper bound where that is below `level`."""
        X = self.problem.X
        if len(X) <= SWEEP_BLOCK:
            return variances(X, B)
        change = B - self.last_B
        g = self.problem.squared_lengths * np.linalg.eigvalsh(change.T @ change)[-1]
        if self.last_norms is not None:
            g = np.square(self.last_norms + np.sqrt(g))
        unsure = np.flatnonzero(g >= level)
        if 2 * len(unsure) < len(X):  # picking out more rows costs as much as sweeping them all
            g[unsure] = variances(X.take(unsure, axis=0), B)
        else:
            g = variances(X, B)
            self.last_B, self.last_norms = B, np.sqrt(g)
        return g

    def floor(self, p: Array, here: Objective) -> tuple[float, Array]:
        """The lower bound on φ that B gives, and the g of each row that might beat those of p.

        Every design has φ ≥ scale/tr(B'MB), and that trace is largest for the design that fills the
        rows of highest g. The rows of p hold all the weight, so no row below all of them is needed.
        """
        problem = self.problem
        level = NEAR * variances(problem.X[np.flatnonzero(p > 0)], here.B).min()
        g = self.sweep(here.B, level)
        rivals = np.flatnonzero((g >= level) & (problem.room > 0))
        best = problem.pour(rivals[highest(g[rivals], problem.least_rows + 1)])
        return float(here.scale / (best @ g + np.square(problem.fixed @ here.B).sum())), g
