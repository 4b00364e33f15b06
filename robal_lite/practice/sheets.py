"""Choose the rows to label, in one round or in several."""

import zlib
from dataclasses import asdict

import numpy as np
import pandas as pd

from robal_lite._checks import Indices, Seed, as_count
from robal_lite.practice import _study, records
from robal_lite.practice._columns import as_predictions, column_of
from robal_lite.practice._rounds import next_round
from robal_lite.practice._tables import simplified
from robal_lite.practice._target import coding_for, population_weights
from robal_lite.practice.coding import require_full_rank
from robal_lite.practice.models import FAMILIES, Model
from robal_lite.practice.records import LABEL, MODEL, RECORD, ROW, WEIGHT

MAX_BUDGET = 100_000
OWN_COLUMNS = (ROW, LABEL, WEIGHT, MODEL, RECORD)


def choose_rows(
    pool: pd.DataFrame,
    model: Model,
    n: int,
    *,
    after: _study.Sheets = (),
    known: str | None = None,
    prediction: str | None = None,
    target: pd.DataFrame | None = None,
    nu: float | None = None,
    rng: Seed = None,
) -> pd.DataFrame:
    """Draw `n` new rows from the minimax design, spread out, as a sheet to fill in.

    The design is p ∝ q·max(s√ℓ, ℓ/t). For a yes or no or a count, s² is the variance that the
    labels so far predict, or else that the machine's prediction implies, mixed with its own mean.
    The leverage is ℓ = f'H⁻¹f, with H = E_q[Var(y) ff']. With nothing to go on, s = 1.

    Parameters
    ----------
    pool : DataFrame
        The rows that could be labelled. Keep it in the same order for every round.
    model : Model
        What will be fitted. It may differ from round to round.
    n : int
        The budget: at most the rows that are left, and 100,000. With the earlier labels, it must
        exceed the number of terms.
    after : DataFrame or sequence of them
        The sheets of all earlier rounds. None of their rows is drawn again.
    known : str, optional
        A column in which some rows have their label already. Each stands for itself alone.
    prediction : str, optional
        A column with a machine's prediction of every label: best a probability, for a yes or no.
        It stays off the sheet, so that it cannot sway whoever labels. It also corrects the fit, if
        it is the column that the first round saw. A later one may have learnt the labels by heart.
    target : DataFrame, optional
        The population to predict for, with the model's columns, if it is not the pool. It is
        refused if the two hardly overlap. Later rounds keep the first's `known` and `target`.
    nu : float, optional
        The share of the error that the guess at the noise does not explain. By default it is ½
        for numbers and a first round of counts, 0.2 for a model without columns, and otherwise 0,
        since the guess has its own floor.
    rng : int or numpy.random.Generator, optional
        Give a seed to choose the same rows again.

    Returns
    -------
    DataFrame
        ``pool_row`` (positions in the pool), an empty ``label``, the pool's columns,
        ``fit_weight``, ``fit_model`` and ``robal_record``. The fit takes everything but the label
        from that last column, so rounding or editing the others does no harm. A column of the pool
        with one of these names gets "(pool)" added. If the pool's index is more than its
        positions, as after ``dropna`` or ``set_index``, it becomes a column too. The rows are in
        random order, so a sheet that is filled from the top and left unfinished is still fair.

    References
    ----------
    Theorems 6.6 and 17.1; Nie (2015).

    Examples
    --------
    >>> pool = pd.DataFrame({"age": range(100)})
    >>> sheet = choose_rows(pool, Model(["age"]), 10, rng=0)
    >>> len(sheet), list(sheet)
    (10, ['pool_row', 'label', 'age', 'fit_weight', 'fit_model', 'robal_record'])
    """
    n, rounds = as_count(n, "the budget n", high=MAX_BUDGET), _study.rounds_in(after)
    known, prediction = (None if name is None else str(name) for name in (known, prediction))
    if rounds:
        first, prediction = rounds[0].plan, prediction or rounds[-1].plan["prediction"]
        if known not in (None, first["known"]) or (
            target is not None and _differs(target, pool, first)
        ):
            raise ValueError("known and target are settled by the first round, and cannot change")
        known, tilt = first["known"], None
        coding, values, q = _study.coded_pool(pool, rounds, model)
    else:
        coding, values, tilt = coding_for(pool, model, target)
        q = population_weights(coding, values, tilt)
    features = coding.features(values)
    require_full_rank(features[q > 0], "in this pool; leave it out of the model")
    words = _study.words_of(rounds, pool, known)  # the design is the same, whichever means yes
    labels = _study.gather(rounds, pool, known, q, model.label, min(words, default=None))
    if n > len(free := _study.free_rows(rounds, labels, q)):
        raise ValueError(f"the budget n is {n:,}, but the pool has only {len(free):,} rows left")
    if n + len(labels.y) <= (d := features.shape[1]):
        raise ValueError(f"the budget n is {n}, but {d} terms and their errors need {d + 1} labels")

    machine = None if prediction is None else as_predictions(column_of(pool, prediction))
    rng, family = np.random.default_rng(rng), FAMILIES[model.label]
    if rounds:  # a seed used again must not replay the earlier round's luck
        rng = np.random.default_rng([int(rng.integers(2**63)), len(rounds)])
    rows, chances = next_round(features.to_numpy(), q, free, n, labels, family, machine, nu, rng)
    order = rng.permutation(n)
    rows, chances = rows[order], chances[order]

    plan = asdict(coding) | {
        "n": n,
        "N": len(pool),
        "left": len(free),
        "pool": records.fingerprint(values),
        "others": records.landmarks(pool, _witnesses(pool, model, known, prediction)),
        "draw": zlib.crc32(f"{np.sort(rows).tolist()} {nu} {model}".encode()),
        "after": [each.plan["draw"] for each in rounds],
        "known": known,
        "known_count": int(np.sum(labels.draws == _study.KNOWN)),
        "prediction": prediction,
        "machine": records.landmarks(pool, [prediction] if prediction else []),
        "tilt": tilt,
    }
    weights = q[rows] / chances
    texts = records.encode_rows(rows, weights, chances, values.iloc[rows], plan)
    hidden = [name for name in pool if str(name) in {known, prediction} - set(model.columns)]
    copies = copied_rows(pool.drop(columns=hidden), rows, OWN_COLUMNS)
    front = pd.DataFrame({ROW: rows, LABEL: np.nan})
    back = pd.DataFrame({WEIGHT: weights, MODEL: str(model), RECORD: texts})
    return pd.concat([front, copies, back], axis=1)


def _witnesses(
    pool: pd.DataFrame, model: Model, known: str | None, prediction: str | None
) -> list[str]:
    """An identifier, or else three other columns, by which a change in the rows' order will show.

    Gaps may be filled, predictions renewed and dates spelled anew, so such columns come last.
    """
    used = {*model.columns, known, prediction if model.columns else None}
    others = {str(name): column for name, column in pool.items() if str(name) not in used}
    changeable = {name for name, c in others.items() if c.hasnans or c.dtype.kind == "M"}
    steady = [name for name in others if name not in {prediction, *changeable}][:3]
    tops = {name: others[name].head(1000) for name in steady}
    if unique := {name: top for name, top in tops.items() if top.astype(str).is_unique}:
        # A mere numbering of the rows may be made again after a sort.
        numbering = {
            n for n, c in unique.items() if c.dtype.kind in "iu" and c.is_monotonic_increasing
        }
        return [name for name in unique if name not in numbering][:1] or steady
    return list(dict.fromkeys([*steady, *others]))[:3]


def _differs(target: pd.DataFrame, pool: pd.DataFrame, first: records.Record) -> bool:
    """Whether a target would weight the pool otherwise than the first round did."""
    coding = records.coding_of(first)
    then = population_weights(coding, records.pool_values(pool, first), first["tilt"])
    return not np.allclose(population_weights(*coding_for(pool, coding.model, target)), then)


def copied_rows(pool: pd.DataFrame, rows: Indices | slice, own: tuple[str, ...]) -> pd.DataFrame:
    """Return rows of a pool, to go beside our `own` columns. An index that names them is kept."""
    plain = pool.index.name is None and pool.index.equals(pd.RangeIndex(len(pool)))
    copy = pool.iloc[rows].reset_index(drop=plain, allow_duplicates=True)
    return copy.set_axis(_free_names(copy.columns, own), axis=1)


def _free_names(columns: pd.Index, own: tuple[str, ...]) -> list[str]:
    """Return names for a pool's columns that differ from each other, and from our `own`."""
    names, taken = [], {"", *own}
    for column in columns:
        name = " ".join(str(column).split())
        while simplified(name) in taken:
            name = f"{name} (pool)".strip()
        names.append(name)
        taken.add(simplified(name))
    return names
