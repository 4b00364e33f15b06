"""Which few rows of a large pool are worth solving on. Nothing here is public.

These are guesses. A poor one costs time, but never accuracy: the certificate covers every row.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from robal_lite.checks import Array, Indices
from robal_lite.optimal.problem import Problem, highest, variances
from robal_lite.populations import squared_norms

NEAR = 0.995  # a row with this share of a used row's sensitivity may yet overtake it
KEEP = 0.05  # the share of the rows that survives each cut of the shortlist
UPDATES = 10  # multiplicative updates on the last and smallest shortlist
MOMENTUM = 0.6  # the power of an update that carries over to the next
MOST_COMPARED = 1500  # rows among which `_leaders` looks


def batch_size(problem: Problem) -> int:
    """The rows to add in one round: more as the support grows, with d and with a budget."""
    d = problem.X.shape[1]
    return 25 + 4 * d + min(d * d // 15, 1000) + min(problem.least_rows // 20, 200)


def first_guess(problem: Problem) -> tuple[Array, Indices]:
    """Return a design, and the working set: the rows whose weights in it are still open."""
    X, room, batch = problem.X, problem.room, batch_size(problem)
    rows = np.flatnonzero(room > 0)
    if len(rows) <= 2 * batch:
        return room / room.sum(), rows
    ranked, B = _shortlist(problem, rows, 5 * batch // 2 + 10 * problem.least_rows)
    # Fill the best rows, and leave open those on either side of the last one filled.
    p = problem.pour(ranked)
    edge = np.count_nonzero(p > 0)
    used = ranked[: edge + batch]
    working = np.append(used[max(0, edge - batch) :], problem.spanning_rows(problem.shares(used)))
    # Where one row can hold everything, look for short rows that B favours: the cuts miss them.
    if edge == 1:
        level = NEAR * variances(X[used], B).mean()
        g = problem.sweep(B, level)
        rivals = np.flatnonzero((g >= level) & (room > 0))
        working = np.append(working, rivals[_leaders(X[rivals], g[rivals], batch)])
    working = np.unique(working)
    p[working] = p[working].sum() * room[working] / room[working].sum()
    return p, working


def misplaced(problem: Problem, p: Array, g: Array) -> Indices:
    """Some empty rows that beat a used row, and some full rows that a row with room beats."""
    X, room, batch = problem.X, problem.room, batch_size(problem)
    used = np.flatnonzero(p > 0)
    empty = np.flatnonzero(g >= NEAR * g[used].min())
    empty = empty[(p[empty] == 0) & (room[empty] > 0)]
    full = used[p[used] == room[used]]
    if len(full):
        full = full[NEAR * g[full] <= g[p < room].max()]
    rising, falling = varied(X[empty], g[empty], batch), varied(X[full], -g[full], batch)
    return np.append(empty[rising], full[falling])


def varied(X: Array, score: Array, count: int) -> Indices:
    """The highest scores, which may be one cluster, and the highest in each of many directions."""
    if len(X) <= count:
        return np.arange(len(X))
    return np.union1d(highest(score, count), _leaders(X, score, count))


def _leaders(X: Array, score: Array, count: int) -> Indices:
    """Group the rows by which of `count` anchors they point along, and take each group's best."""
    rows = np.arange(0, len(X), 1 + len(X) // MOST_COMPARED)
    rows, anchors = rows[highest(score[rows], len(rows))], X[:: 1 + len(X) // count]
    alignment = np.square(X[rows] @ anchors.T) / (squared_norms(anchors) + 1e-100)
    groups = alignment.astype(np.float32).argmax(axis=1)  # rounded, so that ties stay ties
    return rows[np.unique(groups, return_index=True)[1]]


def _shortlist(problem: Problem, rows: Indices, enough: int) -> tuple[Indices, Array]:
    """Alternate cuts with multiplicative updates. Return the last rows, heaviest first, and B."""
    by_axes = problem.criterion in "AE"
    weights = (np.sqrt(variances(problem.X, problem.K.T)) if by_axes else problem.lengths)[rows]
    weights = weights / (weights.sum() or 1)
    # With many columns Newton's steps are dear, so a better guess is worth more.
    most_updates = max(UPDATES, 2 * problem.X.shape[1] // 5)
    while True:
        if len(rows) >= 2 * enough:
            keep = np.zeros(len(rows), bool)
            keep[highest(weights, max(enough, int(KEEP * len(rows))))] = True
            # The heaviest rows may all point the same way, so keep a few from all over the pool.
            keep[:: len(rows) // batch_size(problem)] = True
            rows, weights = rows[keep], weights[keep]
        updates = max(1, most_updates * enough // max(enough, len(rows)))
        weights, B = _multiply(problem.restrict(rows), weights + 1e-100, updates)
        if len(rows) < 2 * enough:
            return rows[highest(weights, len(rows))], B


def _multiply(part: Problem, weights: Array, updates: int) -> tuple[Array, Array]:
    """Grow each row by its sensitivity over the design's mean of it, with momentum."""
    X, by_volume, growth = part.X, part.criterion in "DG", np.ones(1)
    fixed, ridge = part.fixed.T @ part.fixed, 1e-12 * np.eye(X.shape[1])
    for _ in range(updates):
        for _ in range(5 if part.least_rows > 1 else 1):  # capped, they should sum to one
            weights = weights / np.minimum(weights, part.room).sum()
        p = np.minimum(weights, part.room)
        scaled = np.sqrt(p)[:, None] * X
        M = scaled.T @ scaled + fixed
        C = dtrtri(dpotrf(M + ridge * M.trace())[0])[0]
        B = C if by_volume else C @ (part.K @ C).T
        g = variances(X, B)
        gain = np.minimum(g / (p @ g or 1), 100)
        growth = (gain * gain if by_volume else gain) * growth**MOMENTUM
        weights = weights * growth + 1e-100
    return weights, B
