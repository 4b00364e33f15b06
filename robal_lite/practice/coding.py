"""From a model's named columns to the feature matrix F."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from math import prod

import numpy as np
import pandas as pd

from robal_lite._checks import Array
from robal_lite._linalg import RankError, full_rank_factor, triangular_factor
from robal_lite.practice import _columns
from robal_lite.practice._columns import as_levels, as_numbers, column_of, date_format, refuse_rows
from robal_lite.practice.models import Model, term_name

MAX_LEVELS = 100
MAX_TERMS = 500
MAX_ENTRIES = 100_000_000
MISSING, OTHER = "(missing)", "(other)"
MARKED = 0.05  # with a smaller share of gaps, a term for them costs more labels than it is worth
FAR = 1e5  # this many deviations from zero, a column and its square are too nearly collinear


def model_matrix(pool: pd.DataFrame, model: Model) -> pd.DataFrame:
    """Return the features F of a pool, with a named column for each term.

    A constant or collinear column, and an identifier used as a category, are refused by name. The
    limits are 100 levels a category, 500 terms, and 100,000,000 entries in F.

    Returns
    -------
    DataFrame
        With the pool's index, less any rows that the model omits.

    Examples
    --------
    >>> pool = pd.DataFrame({"age": [1, 2, 3, 5], "soil": ["clay", "sand", "sand", "clay"]})
    >>> model_matrix(pool, Model(["age"], ["soil"], squares=["age"]))
       intercept  age  soil[sand]  age²
    0        1.0  1.0         0.0   1.0
    1        1.0  2.0         1.0   4.0
    2        1.0  3.0         1.0   9.0
    3        1.0  5.0         0.0  25.0
    """
    coding, values = Coding.of(pool, model)
    F = coding.features(values)[coding.covers(values)]
    require_full_rank(F, "in this pool; leave it out of the model")
    return F


@dataclass(frozen=True)
class Coding:
    """What a pool settled about a model's terms, so that any other rows are coded alike.

    Attributes
    ----------
    levels
        Each category's levels. The first is the baseline.
    absent
        For a category with the level `OTHER`, the levels that were left out, and are no part of it.
    formats, origins, fills
        For the columns that need one: the format of its dates; what is subtracted; and what stands
        for an empty cell.
    marked
        The numeric columns whose empty cells get a term.
    redundant
        The terms for empty cells that others imply, as when two columns are empty together.
    """

    model: Model
    levels: dict[str, list[str]] = field(default_factory=dict)
    absent: dict[str, list[str]] = field(default_factory=dict)
    formats: dict[str, str] = field(default_factory=dict)
    origins: dict[str, float] = field(default_factory=dict)
    fills: dict[str, float | str] = field(default_factory=dict)
    marked: list[str] = field(default_factory=list)
    redundant: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls, pool: pd.DataFrame, model: Model, among: np.ndarray | None = None
    ) -> tuple["Coding", pd.DataFrame]:
        """Settle the coding on a pool, or on the rows `among` it. Return it, and the `values`."""
        if not isinstance(model, Model):
            raise ValueError(f"model must be a Model, such as Model(['age']), not {model!r}")
        forms = {n: date_format(column_of(pool, n), model.dayfirst) for n in model.numeric}
        coding = cls(model, formats={name: form for name, form in forms.items() if form})
        values = coding.values(pool)
        kept = values if among is None else values[among]
        kept = kept.dropna() if model.missing == "omit" else kept
        if not len(kept):
            raise ValueError("every row has an empty cell in the model's columns, so none is left")
        gaps = kept.isna().mean()
        # Where every row with a gap was left out, new ones are too.
        fillable = (model.missing == "fill") & ((gaps > 0) | values.notna().all())
        for name in model.categorical:
            few = fillable[name] and gaps[name] < MARKED
            coding.levels[name] = _levels(kept[name].dropna() if few else kept[name], model.rare)
            if few:
                coding.fills[name] = coding.levels[name][0]
            if among is not None and OTHER in coding.levels[name]:
                levels = values[name].fillna(MISSING)
                coding.absent[name] = sorted(set(levels) - set(levels[among]))
        for name in model.columns if among is None else model.numeric:  # a target may be one level
            if len(coding.levels.get(name, [0, 1])) < 2 or kept[name].nunique(dropna=False) < 2:
                raise ValueError(f"column {name!r} is the same in every row; leave it out")
        multiplied = {name for each in model.products if len(each) > 1 for name in each}
        for name, x in kept[list(model.numeric)].items():
            if forms[name] or (name in multiplied and abs(x.mean()) > FAR * x.std()):
                coding.origins[name] = float(x.min())
            if fillable[name]:
                coding.fills[name] = float(x.median())
            if gaps[name] >= MARKED:
                coding.marked.append(name)
        if (gaps >= MARKED).any():
            coding.redundant.extend(_redundant_gap_terms(coding.features(kept)))
        return coding, values

    def values(self, table: pd.DataFrame) -> pd.DataFrame:
        """The model's columns: the numeric as floats and the categorical as text, or missing."""
        values, faults = {}, []
        for name in self.model.columns:
            column = column_of(table, name)
            try:
                values[name] = self._read(column, name)
            except ValueError as error:
                faults.append(str(error))
        if faults:
            raise ValueError(".\n".join(faults))
        return pd.DataFrame(values, index=_columns.as_table(table).index)

    def _read(self, column: pd.Series, name: str) -> np.ndarray:
        if name in self.model.categorical:
            return as_levels(column, self.levels.get(name, []))
        advice = "A category must be listed as categorical, and a date's year needs four digits"
        x = as_numbers(column, self.formats.get(name), advice)
        if name not in self.model.logs:
            return x
        refuse_rows(x <= 0, column, "no logarithm", "Correct it, or take it out of logs")
        return np.log(x)

    def covered(self, values: pd.DataFrame) -> dict[str, np.ndarray]:
        """For each column, the rows whose cell the model can use."""
        numeric = {n: values[n].notna().to_numpy() | (n in self.fills) for n in self.model.numeric}
        return numeric | {name: self.codes(values, name) >= 0 for name in self.levels}

    def covers(self, values: pd.DataFrame) -> np.ndarray:
        """The rows that the model can predict."""
        return np.all([np.ones(len(values), bool), *self.covered(values).values()], axis=0)

    def codes(self, values: pd.DataFrame, name: str) -> np.ndarray:
        """Each row's place among a category's levels, or −1."""
        known, column = self.levels[name], values[name]
        codes = pd.Index(known).get_indexer(column.fillna(self.fills.get(name, MISSING)))
        if OTHER in known:
            lumped = (codes < 0) & (column.notna().to_numpy() | (self.model.missing == "fill"))
            lumped &= ~column.fillna(MISSING).isin(self.absent.get(name, [])).to_numpy()
            codes[lumped] = known.index(OTHER)
        return codes

    def features(self, values: pd.DataFrame) -> pd.DataFrame:
        """F, for rows of `values`. A row that the model does not cover gets finite nonsense."""
        model = self.model
        widths = {name: len(self.levels.get(name, [0, 1])) - 1 for name in model.columns}
        d = 1 + len(self.marked) + sum(prod(map(widths.__getitem__, ns)) for ns in model.products)
        if d > MAX_TERMS or d * len(values) > MAX_ENTRIES:
            raise ValueError(
                f"model has {d:,} terms on {len(values):,} rows; the limits are {MAX_TERMS} terms "
                f"and {MAX_ENTRIES:,} for terms times rows"
            )
        factors = {name: [self._numeric_factor(values, name)] for name in model.numeric}
        for name, known in self.levels.items():
            codes = self.codes(values, name)
            factors[name] = [(f"{name}[{known[k]}]", codes == k) for k in range(1, len(known))]
        terms = [
            parts for names in model.products for parts in product(*map(factors.__getitem__, names))
        ]
        terms += [((f"{name}[missing]", values[name].isna().to_numpy()),) for name in self.marked]
        named = [(term_name([label for label, _ in parts]), parts) for parts in terms]
        named = [(name, parts) for name, parts in named if name not in self.redundant]
        F = np.ones((len(values), 1 + len(named)), order="F")
        for j, (_, parts) in enumerate(named, 1):
            F[:, j] = prod(column for _, column in parts)
        names = ["intercept", *(name for name, _ in named)]
        return pd.DataFrame(F, index=values.index, columns=names, copy=False)

    def _numeric_factor(self, values: pd.DataFrame, name: str) -> tuple[str, Array]:
        label, origin = f"log({name})" if name in self.model.logs else name, self.origins.get(name)
        if name in self.formats:
            label = f"years of {name}"
        elif origin:
            label = f"({label} − {origin:.15g})"
        return label, values[name].fillna(self.fills.get(name, 0)).to_numpy() - (origin or 0)


def _levels(column: pd.Series, rare: int) -> list[str]:
    """The commonest level (the first, of a tie), and then the rest, sorted.

    A rare baseline would pass its large error on to the intercept and to every other level.
    """
    counts = column.fillna(MISSING).value_counts().sort_index()
    common = counts[counts > rare]
    if len(common) > min(MAX_LEVELS, max(2, 0.9 * len(column))) or common.empty:
        raise ValueError(
            f"column {column.name!r} has {len(counts):,} different values in {len(column):,} rows, "
            f"like an identifier or a measurement. A category has a few, at most {MAX_LEVELS}"
        )
    others = [OTHER] * (len(common) < len(counts))
    baseline = common.mask(common.index == MISSING, 0).idxmax()
    return list(dict.fromkeys([baseline, *common.index, *others]))


def _redundant_gap_terms(F: pd.DataFrame) -> Iterator[str]:
    """Each term for empty cells that adds nothing to the other terms and those like it before."""
    R = triangular_factor(F.to_numpy())  # its columns depend on one another as those of F do
    for_gaps = F.columns.str.contains(r"\[\(?missing\)?\]")
    kept = list(np.flatnonzero(~for_gaps))
    for j in np.flatnonzero(for_gaps):
        try:
            full_rank_factor(R[:, [*kept, j]], np.ones(len(R)), "model")
            kept.append(j)
        except RankError:
            yield F.columns[j]


def require_full_rank(F: pd.DataFrame, where: str) -> None:
    """Raise `RankError` naming the first term that these rows cannot tell from the others."""
    try:
        full_rank_factor(F.to_numpy(), np.ones(len(F)), "model")
    except RankError as error:
        term = F.columns[error.column]
        error.args = (f"term {term!r} is zero, or collinear with the terms before it, {where}",)
        raise
