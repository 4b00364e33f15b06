"""The weighted fit to the labelled sheets, with intervals that allow for a wrong model."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from robal_lite._checks import Array, as_choice, as_number
from robal_lite._linalg import RankError
from robal_lite.practice import _study, records
from robal_lite.practice._columns import as_predictions, column_of, refuse_rows
from robal_lite.practice._estimates import Labels, weighted_fit
from robal_lite.practice._intervals import coefficient_table, population_mean
from robal_lite.practice._rounds import unexplained
from robal_lite.practice._saving import save_new, table_bytes
from robal_lite.practice._target import population_weights
from robal_lite.practice.coding import Coding, require_full_rank
from robal_lite.practice.models import FAMILIES, Model
from robal_lite.practice.sheets import copied_rows


@dataclass(frozen=True, eq=False)
class Fit:
    """An estimate of θ, the model's best fit to the whole population, and of the mean label.

    Attributes
    ----------
    coefficients : DataFrame
        For each term its ``estimate``, its ``standard_error``, and a 95% interval from ``low``
        to ``high``. They are log odds for a yes or no, and logarithms for a count.
    mean : Series
        The same four numbers for the population's mean, or its share of yes.
    notes : list of str
        What was done about empty cells, and the reason for any interval that is missing.
    labelled : DataFrame
        The model's columns in the rows that were fitted, indexed by ``pool_row``.
    misses : ndarray, shape (n,)
        How far each label is from a fit made without it, in units of a typical miss.
    missing : int
        How many of the chosen rows were left out for want of a label.
    unlabelled : int
        How many rows are left to label.
    machine : str or None
        The column of predictions that corrected the labels.
    root : ndarray, shape (d, d)
        The covariance of the estimate is ``root.T @ root``.
    """

    coefficients: pd.DataFrame
    mean: pd.Series
    notes: list[str]
    labelled: pd.DataFrame = field(repr=False)
    misses: Array = field(repr=False)
    missing: int
    unlabelled: int
    machine: str | None
    root: Array = field(repr=False)
    _coding: Coding = field(repr=False)
    _labels: Labels = field(repr=False)
    _has_target: bool = field(repr=False)
    _omits_gaps: bool = field(repr=False)

    @property
    def model(self) -> Model:
        """The model that was fitted."""
        return self._coding.model

    @property
    def levels(self) -> dict[str, list[str]]:
        """Each category's levels. The first is the baseline."""
        return self._coding.levels

    @property
    def y(self) -> Array:
        """The labels of the `labelled` rows."""
        return self._labels.y

    @property
    def w(self) -> Array:
        """Their weights."""
        return self._labels.w

    @property
    def fitted(self) -> Array:
        """The prediction for each of the `labelled` rows."""
        return self._predictions(self.labelled)[0]

    def _predictions(self, values: pd.DataFrame) -> tuple[Array, Array]:
        F, family = self._coding.features(values).to_numpy(), FAMILIES[self.model.label]
        eta = np.where(
            self._coding.covers(values), F @ self.coefficients["estimate"].to_numpy(), np.nan
        )
        error = family.variance(eta) * np.linalg.norm(F @ self.root.T, axis=1)
        return family.mean(eta), np.where(np.isnan(eta), np.nan, error)

    def predict(self, pool: pd.DataFrame) -> pd.DataFrame:
        """Return each row's ``prediction``, on the label's scale, and its ``standard_error``.

        That error is the distance to the best fit. A label also differs from that by ψ and by
        noise. The rows may be new. One that the study left out gets no prediction.
        """
        values = self._coding.values(pool)
        meant = self._has_target | (self._omits_gaps & values.isna().any(axis=1).to_numpy())
        for name, covered in self._coding.covered(values).items():
            fault = "a level or a gap that the model was not fitted to"
            refuse_rows(~covered & ~meant, column_of(pool, name), fault)
        prediction, error = self._predictions(values)
        return pd.DataFrame({"prediction": prediction, "standard_error": error}, index=pool.index)

    def save_predictions(self, pool: pd.DataFrame, path: str | Path) -> Path:
        """Save `pool` with the two columns of `predict` added, and return the file's path.

        As with `save_sheet`, the file is .csv or .xlsx, and never replaces another.
        """
        predictions = self.predict(pool).reset_index(drop=True)
        named = copied_rows(pool, slice(None), tuple(predictions))
        return save_new(table_bytes(pd.concat([named, predictions], axis=1), path), path)

    def save_coefficients(self, path: str | Path) -> Path:
        """Save `coefficients` as a new .csv or .xlsx file, and return its path."""
        return save_new(table_bytes(self.coefficients.reset_index(names="term"), path), path)

    def bend(self) -> pd.Series:
        """Check the model: the coefficient that η̂² would get as one more term, with η̂ standardised.

        If its interval leaves out zero, the truth bends away from the model (Pregibon, 1980). It
        is all NaN if the model can already take any such shape.
        """
        F = self._coding.features(self.labelled)
        eta = F.to_numpy() @ self.coefficients["estimate"].to_numpy()
        wider = np.column_stack([F, ((eta - eta.mean()) / (eta.std() or 1)) ** 2])
        try:
            fit = weighted_fit(wider, self._labels, FAMILIES[self.model.label])
        except RankError:
            return self.mean * np.nan
        return coefficient_table(fit, self._labels, pd.Index([*F, "bend"]))[0].iloc[-1]

    def margins(self, term: str | None = None) -> pd.Series:
        """Forecast half the width of an interval, after each number of further labels.

        It is the mean's, or that of a `term` of `coefficients`. Its square falls as 1/n − 1/N.
        """
        table = self.coefficients
        now = self.mean if term is None else table.loc[as_choice(term, "term", list(table.index))]
        if np.isnan(margin := (now["high"] - now["low"]) / 2):
            raise ValueError(f"there is no interval to plan from. {' '.join(self.notes)}")
        more, n = np.arange(self.unlabelled + 1), np.sum(self._labels.draws != _study.KNOWN)
        left = 1 - more / max(1, self.unlabelled) * (not self._has_target)
        return pd.Series(margin * np.sqrt(n / (n + more) * left), more)

    def more_labels(self, margin: float, term: str | None = None) -> int:
        """Return how many more labels should bring that half width down to `margin`.

        Examples
        --------
        >>> from robal_lite import choose_rows
        >>> pool = pd.DataFrame({"id": range(10_000)})
        >>> sheet = choose_rows(pool, Model(label="yes/no"), 100, rng=0)
        >>> fit = fit_sheet(sheet.assign(label=["yes", "no"] * 50), pool)
        >>> round(fit.more_labels(0.05), -1)
        300
        """
        margins = self.margins(term)
        if margins.iloc[-1] > as_number(margin, "margin", 0):
            raise ValueError(f"margin is out of reach: all the labels give {margins.min():.3g}")
        return int((margins <= margin).idxmax())


def fit_sheet(
    sheet: _study.Sheets,
    pool: pd.DataFrame | None,
    *,
    model: Model | None = None,
    partial: bool = False,
    yes: str | None = None,
) -> Fit:
    """Fit a model to the labels of one or more rounds, by weighted likelihood.

    In round r, each earlier row stands for itself and each new one for 1/π rows. That is unbiased
    for the pool, whatever the earlier labels did to π. So is an average of the rounds with shares
    α, which gives a row of round r the weight q·(αᵣ/π + the later α). A known row has weight q.
    With a machine's prediction, a multiple of the part that the model cannot express is first
    taken from each label, which leaves the fit to the whole pool as it was.

    The intervals are for the fit that all the pool's labels would give. They assume neither a
    right model nor constant noise, and allow for the spread of the rows and for those that were
    certain. Where the labels cannot support one, it is NaN, and `notes` says why.

    Parameters
    ----------
    sheet : DataFrame or sequence of them
        From `choose_rows` or `read_sheet`, with ``label`` filled in: one for each round.
    pool : DataFrame or None
        The pool that the rows came from. The weights are right only for that pool, so a change in
        the model's columns is an error. Pass `None` to fit for the pool as it was. Known labels, a
        machine's predictions and a change of model need the pool, in its original order.
    model : Model, optional
        Another model than the last sheet's. The weights serve any, but a row that some round left
        out stays out.
    partial : bool
        Fit even if some rows have no label or were deleted. This biases the fit unless they went
        missing at random. The first rows of a sheet are a random part of it until it is sorted.
    yes : str, optional
        The word that means yes, if the labels are not yes/no, true/false or 1/0. One pair of
        words serves every round, and the known labels.

    Returns
    -------
    Fit

    References
    ----------
    Theorems 16.1, 17.2 and 18.1; Des Raj (1956); Korn and Graubard (1998).

    Examples
    --------
    >>> from robal_lite import choose_rows
    >>> pool = pd.DataFrame({"age": range(100)})
    >>> sheet = choose_rows(pool, Model(["age"]), 10, rng=0)
    >>> sheet["label"] = 3 + 2 * sheet["age"]
    >>> fit = fit_sheet(sheet, pool)
    >>> fit.coefficients["estimate"].round(6).to_dict(), round(float(fit.mean["estimate"]), 6)
    ({'intercept': 3.0, 'age': 2.0}, 102.0)
    >>> fit.predict(pool)["prediction"].head(3).round(6).tolist()
    [3.0, 5.0, 7.0]
    """
    if not (rounds := _study.rounds_in(sheet)):
        raise ValueError("sheet must hold at least one round")
    if not partial:
        _study.require_complete(rounds)
    first, last = rounds[0].plan, rounds[-1].plan
    coding = records.coding_of(last)
    model = coding.model if model is None else model
    models = [model, *(records.coding_of(each.plan).model for each in rounds)]
    if all(each == model for each in models) and not (first["known"] or first["prediction"]):
        values = None if pool is None else records.pool_values(pool, first)
        at_first = records.coding_of(first)
        q = None if pool is None else population_weights(at_first, values, first["tilt"])
        labels = _study.gather(rounds, pool, None, np.ones(first["N"]), model.label, yes)
        labelled = pd.concat([each.values for each in rounds]).loc[labels.rows]
        unlabelled = last["left"] - last["n"]
    elif pool is None:
        raise ValueError("known labels, a machine's predictions and a new model need the pool")
    else:
        coding, values, q = _study.coded_pool(pool, rounds, model)
        labels = _study.gather(rounds, pool, first["known"], q, model.label, yes)
        labelled = values.iloc[labels.rows].set_axis(labels.rows)
        unlabelled = len(_study.free_rows(rounds, labels, q))
    F, family, u = _fittable_features(coding, labelled), FAMILIES[model.label], None
    if np.all(labels.draws == _study.KNOWN):
        raise ValueError(f"no chosen row has a label; fill in the sheet's column {records.LABEL!r}")
    machine = _first_machine(pool, first)
    if q is not None:
        everyone = coding.features(values).to_numpy()
        if machine:
            u = unexplained(as_predictions(column_of(pool, machine)), everyone, q)
    fit = weighted_fit(F.to_numpy(), labels, family, None if u is None else u[labels.rows])
    coefficients, root, notes = coefficient_table(fit, labels, F.columns)
    if q is None:  # with no pool to predict, the labels' own mean must do
        plain = weighted_fit(F.to_numpy()[:, :1], labels, family)
        mean = population_mean(plain, labels, np.ones((1, 1)), np.ones(1), family)
        notes = _note_on_omitted(first["N"] - first["left"], first) + notes
    else:
        mean = population_mean(fit, labels, everyone, q / q.sum(), family)
        notes = _notes_on_pool(pool, values, q, first) + notes
    if last["prediction"] != machine:
        notes.append(
            f"Column {last['prediction']!r} is not what the first round saw, and may have learnt "
            "its labels. So it does not correct the fit."
        )
    if missing := sum(each.missing for each in rounds):
        notes.insert(0, f"{missing:,} chosen rows have no label. That may bias the fit.")
    with np.errstate(invalid="ignore", divide="ignore"):
        misses = np.nan_to_num(fit.left_out / np.sqrt(fit.typical))
    return Fit(
        coefficients,
        mean,
        ["The results are for the target table, not the pool."] * bool(first["tilt"]) + notes,
        labelled.rename_axis(records.ROW),
        misses,
        missing,
        unlabelled,
        machine,
        root,
        coding,
        labels,
        bool(first["tilt"]),
        any(each.missing == "omit" for each in models),
    )


def _first_machine(pool: pd.DataFrame | None, first: records.Record) -> str | None:
    """The column of predictions, if it is as it was before any label was drawn."""
    if not (name := first["prediction"]):
        return None
    now = records.landmarks(pool, [name])
    return name if now and now == first.get("machine", now) else None


def _fittable_features(coding: Coding, labelled: pd.DataFrame) -> pd.DataFrame:
    F = coding.features(labelled)
    n, d = F.shape
    if n <= d:
        raise ValueError(f"sheet has {n} labels, but {d} terms and their errors need {d + 1}")
    for name in coding.marked:
        if not labelled[name].hasnans:
            raise ValueError(
                f"no row whose {name!r} is empty has a label. Label one, or change the model to "
                "leave out the rows with empty cells"
            )
    for name, levels in coding.levels.items():
        if absent := sorted(set(range(len(levels))) - set(coding.codes(labelled, name))):
            level = levels[absent[0]]
            raise ValueError(f"no row whose {name!r} is {level!r} has a label; the fit needs one")
    require_full_rank(F, "in the rows that have labels; label more rows, or change the model")
    return F


def _note_on_omitted(count: int, plan: records.Record) -> list[str]:
    why = "an empty cell" + ", or a level that the target lacks" * bool(plan["tilt"])
    note = f"{count:,} rows of the pool have {why}. They were left out of the results."
    return [note] if count else []


def _notes_on_pool(
    pool: pd.DataFrame, values: pd.DataFrame, q: Array, plan: records.Record
) -> list[str]:
    notes = []
    if kept := np.sum(values.isna().any(axis=1) & (q > 0)):
        notes.append(f"{kept:,} rows of the pool have an empty cell. They were kept, and filled.")
    notes += _note_on_omitted(int(np.sum(q == 0)), plan)
    if altered := _study.altered_columns(pool, plan):
        notes.append(f"The pool was sorted or edited: column {altered[0]!r} is not as it was.")
    return notes
