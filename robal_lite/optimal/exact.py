"""Exact designs: which n rows to label."""

from dataclasses import dataclass, field
from dataclasses import replace as with_fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robal_lite._checks import Array, Indices, Seed, as_choice, as_count, as_indices
from robal_lite._ties import TIE, first_best, highest
from robal_lite.optimal._problem import Problem, constrain, make_problem, merge_copies, sweep
from robal_lite.optimal._swaps import BLOCK, exchange, greedy, tabu_search
from robal_lite.optimal.relaxation import relax
from robal_lite.populations import Population, PopulationLike

MAX_LABELS = 1_000_000
SEARCH_WORK = 13_000_000  # swaps scored; a count, not a time, so that a seed fixes the result
STEP_WORK = 5_000  # the overhead of one table of swaps, in the same unit
SMALL_TABLE = 12_000  # swaps; any that helps will do, and so many stay in the processor's cache
MAX_STARTS = 30  # roughly; the work runs out sooner on a large problem
ENOUGH_FINDS = 4  # starts that must end at the best value before it is believed


@dataclass(frozen=True, eq=False)
class Selection:
    """Rows to label, and the swaps that led to them.

    Attributes
    ----------
    population : Population
        The candidate rows.
    start : ndarray, shape (n,)
        The positions of the rows before the first swap.
    swaps : ndarray, shape (number of swaps, 2)
        The row that each swap removed, and the row that it added.
    """

    population: Population = field(repr=False)
    start: Indices = field(repr=False)
    swaps: Indices = field(repr=False)

    @property
    def indices(self) -> Indices:
        """The positions of the n rows to label, in increasing order, with any repeats."""
        return self.indices_after(len(self.swaps))

    @property
    def counts(self) -> Indices:
        """How often each row is chosen."""
        return np.bincount(self.indices, minlength=len(self.population.q))

    def indices_after(self, swaps: int) -> Indices:
        """The `indices` as they stood after a number of swaps."""
        removed, added = self.swaps[: as_count(swaps, "swaps", 0, len(self.swaps))].T
        counts = np.bincount(np.append(self.start, added))
        return np.repeat(np.arange(len(counts)), counts - np.bincount(removed, None, len(counts)))


@dataclass(frozen=True, eq=False)
class ExactDesign(Selection):
    """A `Selection` made by `exact_design`. With method "greedy", `start` is in order of choice.

    Attributes
    ----------
    criterion : str
        The criterion that it minimises.
    value : float
        φ(M), where M is the mean of ff' over the chosen and the labelled rows.
    efficiency_bound : float
        Its efficiency against the relaxation. No n rows can beat that, and often none can match
        it, so even the best exact design may have a bound below one.
    """

    criterion: str
    value: float
    efficiency_bound: float


def exact_design(
    F: PopulationLike,
    n: int,
    criterion: str = "D",
    *,
    replace: bool = False,
    labelled: ArrayLike = (),
    q: Any = None,
    test: PopulationLike | None = None,
    method: str = "search",
    start: ArrayLike | None = None,
    rng: Seed = None,
) -> ExactDesign:
    """Choose n rows that make a criterion φ small.

    Let J = Σ ff' over the chosen rows, and Hᵢⱼ = fᵢ'J⁻¹fⱼ. Swapping row i for row j multiplies
    det J by (1 − Hᵢᵢ)(1 + Hⱼⱼ) + Hᵢⱼ², and the variances have a like formula. So one table scores
    every swap. The default method solves the relaxation, rounds it at random, improves that by
    swaps, and keeps the best of several tries. No n rows can beat the relaxation's φ.

    The problem is NP-hard, so the result is a good design with a bound on its efficiency. It is
    nonsingular under every criterion but T. Scores that agree to nine digits count as tied, and
    the earlier row wins. E and G can take seconds, for a budget in the thousands or rows that are
    nearly copies.

    Parameters
    ----------
    F, criterion, q, test
        See `optimal_design`.
    n : int
        The number of new labels.
    replace : bool
        Whether a row may be labelled more than once.
    labelled : array_like, optional
        Positions of rows that already have labels. They count towards M but not towards n.
    method : {"search", "exchange", "greedy"}
        "search" runs a tabu search on a shortlist of rows from several starts, and finishes the
        best by exchange on all rows; it records no swaps. "exchange" is Fedorov's: it makes the
        best swap until none helps. "greedy" adds the best row, one at a time; under G it adds
        rows as D does, and under E as A does.
    start : array_like, optional
        For "exchange" and "greedy", up to n rows to begin with; greedy additions make up the
        rest. By default "exchange" begins with random rows, and "greedy" with none.
    rng : int or numpy.random.Generator, optional
        The source of the random starts.

    Returns
    -------
    ExactDesign
        The `indices` to label, their `value` φ(M) and their `efficiency_bound`.

    References
    ----------
    Lemma 4.3 and Theorem 4.4. Fedorov (1972), Theory of Optimal Experiments.

    Examples
    --------
    >>> from robal_lite import grid, polynomial
    >>> F = polynomial(grid(21), 2)
    >>> exact_design(F, 9, replace=True, rng=0).indices
    array([ 0,  0,  0, 10, 10, 10, 20, 20, 20])
    >>> design = exact_design(F, 3, method="exchange", start=[3, 9, 12])
    >>> design.indices_after(1), design.indices, round(design.efficiency_bound, 4)
    (array([ 3, 12, 20]), array([ 0, 10, 20]), 1.0)
    """
    as_choice(method, "method", ("search", "exchange", "greedy"))
    if method == "search" and start is not None:
        raise ValueError("start applies to the methods 'exchange' and 'greedy', not to 'search'")
    n, generator = as_count(n, "n", 1, MAX_LABELS), np.random.default_rng(rng)
    pool, problem = make_problem(F, criterion, q, test)
    problem = constrain(pool, problem, n, replace, labelled)
    rows = as_indices(() if start is None else start, "start", len(pool.q))
    if len(rows) > n:
        raise ValueError(f"start has {len(rows)} rows, but n is {n}")
    if not replace and np.any(problem.counts(rows) > np.rint(n * problem.upper)):
        raise ValueError("start repeats a row or holds a labelled one, which needs replace=True")
    if criterion != "T" and n < len(pool.R) and n < (needed := len(problem.spanning_rows())):
        raise ValueError(f"n is {n}, but it takes {needed} new labels to estimate every parameter")
    merged, share = merge_copies(problem, pool.F)
    p, floor, g = relax(merged)
    if method == "search":
        counts = np.rint(n * share(_search(merged, n, p, floor, g, generator) / n))
        rows = np.repeat(np.arange(len(counts)), counts.astype(np.intp))
    elif method == "exchange" and start is None:
        rows = _round_at_random(problem, n, problem.upper / problem.upper.sum(), generator, n)
    else:
        rows = greedy(problem, rows, n)
    counts = problem.counts(rows)
    swaps = np.array(exchange(problem, counts, n) if method == "exchange" else [], np.intp)
    value = problem.value(counts / n)
    per_label = value * (1 + np.size(labelled) / n)  # the problem's M is over n, not all labels
    return ExactDesign(
        pool, rows, swaps.reshape(-1, 2), criterion, per_label, min(1, floor / value)
    )


def _search(
    problem: Problem, n: int, p: Array, floor: float, g: Array, rng: np.random.Generator
) -> Indices:
    """Return the best counts that a fixed amount of work finds, guided by the relaxation.

    Each attempt rounds p at random, and improves that by tabu search on a shortlist of `rows`. One
    that sets a record is then finished by exchange on the whole pool.
    """
    if problem.criterion == "T":
        return np.rint(n * p).astype(np.intp)
    d, rows, K = problem.X.shape[1], _shortlist(problem, n, p, g, rng), problem.K
    if problem.criterion == "G":  # its maximum is taken over the rows where it is likely to be
        K = K[np.union1d(rows, highest(sweep(K, problem.root(p)), BLOCK))]
    # A step fills a table of swaps, which is nearly twice as quick for D. Past about 30 columns a
    # model earns more work, since its relaxation has cost more, and rounding that loses more.
    work = SEARCH_WORK * (1.8 if problem.criterion == "D" else 1) * max(1, d * d // 500)
    patience = max(30, 2 * n)  # steps enough to replace every row twice
    steps_left = min(MAX_STARTS * patience, work // (n * len(rows) + STEP_WORK))
    use_tabu = steps_left > n  # with a large n it is dear, and rounding loses little
    smooth = {"E": "A", "G": "D"}.get(problem.criterion, problem.criterion)
    designs: list[Indices] = []
    values, record = [], np.inf
    while True:
        part, attempt = with_fields(problem.restrict(rows), K=K), len(designs)
        if attempt % 2 and n < 1.25 * d:  # with so few labels p may mislead, so ignore it by turns
            found, steps = _round_at_random(part, n, part.upper, rng, n), n
        else:  # a random third makes the starts differ, and greedy additions make them good
            found, steps = _round_at_random(part, n, p[rows], rng, n // 3 if use_tabu else n), n
        # Single swaps seldom improve a worst case, so E and G mostly start from a smooth relative.
        if use_tabu and (smooth == problem.criterion or attempt % 3 < 2):
            found, steps = tabu_search(with_fields(part, criterion=smooth), found, patience, rng)
        if use_tabu and smooth != problem.criterion:  # these steps cost about three times as much
            found, dear_steps = tabu_search(part, found, 10, rng)
            steps += 3 * dear_steps
        counts = problem.counts(rows[found])
        if (value := problem.value(counts / n)) < record * (1 - TIE):
            exchange(problem, counts, n, SMALL_TABLE)  # what this brings in joins the shortlist
            record, rows = value, np.union1d(rows, np.flatnonzero(counts))
        designs.append(counts)
        values.append(problem.value(counts / n))
        steps_left -= steps
        if steps_left < n or _is_settled(np.array(values), floor):
            return designs[first_best(-np.array(values))]


def _is_settled(values: Array, floor: float) -> bool:
    """Whether the best value meets the relaxation's, to its accuracy, or most tries end at it."""
    finds = np.count_nonzero(values <= values.min() * (1 + TIE))
    return bool(values.min() < floor * (1 + 1e-6) or finds >= max(ENOUGH_FINDS, len(values) / 2))


def _shortlist(problem: Problem, n: int, p: Array, g: Array, rng: np.random.Generator) -> Indices:
    """The rows that the relaxation uses, and those it ranks next: a dozen a parameter at least."""
    allowed, support = np.flatnonzero(problem.upper), np.flatnonzero(p)
    count = max(len(support) + min(n, BLOCK), 12 * problem.X.shape[1])
    likely = allowed[highest(g[allowed], count)]
    # With few labels the best rows may be far from p's. Try as many others as cost half a step.
    others = rng.choice(allowed, min(len(allowed), STEP_WORK // (2 * n)), replace=False)
    return np.unique(np.r_[support, problem.spanning_rows(), likely, others])


def _round_at_random(
    problem: Problem, n: int, p: Array, rng: np.random.Generator, kept: int
) -> Indices:
    """Round n·p by systematic sampling. Keep `kept` of those rows, and add the rest greedily."""
    order = rng.permutation(np.flatnonzero(p))
    cumulative = np.cumsum(p[order])
    rows = order[np.searchsorted(cumulative / cumulative[-1], (rng.random() + np.arange(n)) / n)]
    rows = rng.permutation(rows)[:kept]
    # Leave enough places for the rows that make M nonsingular.
    while len(rows) + len(problem.spanning_rows(problem.counts(rows) / n)) > n:
        rows = rows[:-1]
    return greedy(problem, rows, n)
