"""The one place that validates input. Every error names the argument and the cause."""

from collections.abc import Collection, Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Seed = int | np.random.Generator | None

MAX_COLUMNS = 2_000
BLOCK_ENTRIES = 40_000


def _finite(values: ArrayLike, name: str, ndim: int) -> Array:
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers only: {error}") from None
    if array.ndim != ndim:
        raise ValueError(f"{name} must be {ndim}-D, but its shape is {array.shape}")
    if array.size == 0:
        raise ValueError(f"{name} is empty: its shape is {array.shape}")
    if not np.isfinite(array).all():
        first = np.argwhere(~np.isfinite(array))[0]
        place = ", column ".join(map(str, first))
        raise ValueError(f"{name} has {array[tuple(first)]} in row {place}; it must be finite")
    return array


def as_matrix(values: ArrayLike, name: str) -> Array:
    """Return a finite 2-D array with a row per point."""
    return _finite(values, name, 2)


def as_vector(values: ArrayLike, name: str, length: int | None = None) -> Array:
    """Return a finite 1-D array, with `length` entries if that is given."""
    vector = _finite(values, name, 1)
    if length is not None and len(vector) != length:
        raise ValueError(f"{name} has {len(vector)} entries, but there are {length} rows")
    return vector


def as_weights(values: ArrayLike | None, name: str, length: int) -> Array:
    """Return non-negative numbers that are not all zero; `None` means all ones."""
    if values is None:
        return np.ones(length)
    weights = as_vector(values, name, length)
    if weights.min() < 0:
        raise ValueError(f"{name} is negative in row {weights.argmin()}")
    if weights.max() == 0:
        raise ValueError(f"{name} is zero in every row")
    return weights


def as_probabilities(values: ArrayLike | None, name: str, length: int) -> Array:
    """Return weights scaled to sum to one; `None` means equal probabilities."""
    weights = as_weights(values, name, length)
    return weights / weights.sum()


def as_indices(values: ArrayLike, name: str, length: int) -> Indices:
    """Return positions among `length` rows. There may be none."""
    indices = np.asarray(values)
    if indices.ndim != 1 or (indices.size and indices.dtype.kind not in "iu"):
        raise ValueError(f"{name} must be a list of row positions (whole numbers)")
    outside = indices[(indices < 0) | (indices >= length)]
    if outside.size:
        raise ValueError(f"{name} holds {outside[0]}, but positions run from 0 to {length - 1}")
    return indices.astype(np.intp)


def as_number(value: Any, name: str, low: float = -np.inf, high: float = np.inf) -> float:
    """Return a finite number from `low` to `high`, both included."""
    if not isinstance(value, Real) or not np.isfinite(float(value)):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    if not low <= float(value) <= high:
        raise ValueError(f"{name} must lie between {low:g} and {high:g}, not {value}")
    return float(value)


def as_count(value: Any, name: str, low: int = 1, high: float = np.inf) -> int:
    """Return a whole number from `low` to `high`, both included."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    count = int(value)
    if count < low:
        raise ValueError(f"{name} must be at least {low}, not {count}")
    if count > high:
        raise ValueError(f"{name} must be at most {high:,}, not {count:,}")
    return count


def as_choice(value: Any, name: str, options: Collection[str]) -> str:
    """Return `value` if it is one of `options`."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


class RankError(ValueError):
    """The columns are linearly dependent; `column` is the first that the earlier ones explain."""

    column: int


def full_rank_factor(F: Array, weights: Array, name: str) -> Array:
    """Return the triangular R with R'R = F' diag(weights) F, or raise `RankError`.

    Forming that product is quick, but loses digits if columns are nearly dependent, as year and
    year² are. Those are factored by QR, which never forms it.
    """
    rows, d = F.shape
    if d > MAX_COLUMNS:
        raise ValueError(f"{name} has {d:,} columns; the limit is {MAX_COLUMNS:,}")
    root, size = np.sqrt(weights)[:, None], max(BLOCK_ENTRIES // d, 8 * d)

    def blocks() -> Iterator[Array]:  # each is small enough to stay in the processor's cache
        return (root[i : i + size] * F[i : i + size] for i in range(0, rows, size))

    with np.errstate(all="ignore"):
        product = sum((block.T @ block for block in blocks()), np.zeros((d, d)))
    if _is_well_conditioned(product):
        return np.asarray(np.linalg.cholesky(product, upper=True))
    factors = [np.linalg.qr(block, mode="r") for block in blocks()]
    R = np.asarray(np.linalg.qr(np.vstack([*factors, np.zeros((d, d))]), mode="r"))
    _require_full_rank(R, name)
    return R * np.sign(np.diag(R))[:, None]


def _is_well_conditioned(product: Array) -> bool:
    """Whether F'F still has twelve good digits in every direction, whatever the units."""
    lengths = np.sqrt(product.diagonal())
    if not 1e-100 < lengths.min() <= lengths.max() < 1e100:
        return False
    sizes = np.linalg.eigvalsh(product / lengths / lengths[:, None])
    return bool(sizes[0] > 1e-4 * sizes[-1])


def _require_full_rank(R: Array, name: str) -> None:
    d = len(R)
    unit_free = R / np.maximum(np.abs(R).max(axis=0), np.finfo(float).tiny)
    tolerance = 1e-13 * np.sqrt(d)
    rank = np.linalg.matrix_rank(unit_free, tol=tolerance)
    if rank < d:
        pivots = np.abs(np.diag(unit_free))
        column = int(np.argmax(pivots <= max(tolerance, pivots.min())))
        error = RankError(
            f"{name} has rank {rank} but {d} columns: "
            f"column {column} is zero or a combination of the columns before it"
        )
        error.column = column
        raise error
