"""One column of a reader's table as numbers or as levels, with errors that name its rows."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from robal_lite._checks import Array
from robal_lite.practice._decimals import readings
from robal_lite.practice._rows import listed, spreadsheet_rows
from robal_lite.practice.models import as_names

ISO = "ISO8601"
YES_NO = {"yes": 1, "y": 1, "true": 1, "no": 0, "n": 0, "false": 0}
NO_WORD = ["", "na", "n/a", "<na>", "nan"]  # "none" and "-" may be answers


def as_table(table: Any) -> pd.DataFrame:
    """The table itself, if it is one and has rows."""
    if not isinstance(table, pd.DataFrame) or not len(table):
        raise ValueError("pool must be a DataFrame with at least one row, as from read_pool")
    return table


def column_of(table: pd.DataFrame, name: Any) -> pd.Series:
    """The one column of this name."""
    if (names := list(as_names(as_table(table).columns))).count(name := str(name)) != 1:
        raise ValueError(f"the table must have one column {name!r}, but its columns are {names}")
    return table.iloc[:, names.index(name)]


def places(table: pd.DataFrame | pd.Series) -> Any:
    """What messages call each row: its number in the spreadsheet, or else its position."""
    rows = spreadsheet_rows(table)
    return np.arange(len(table)) if rows is None else rows


def refuse_rows(bad: Any, column: pd.Series, fault: str, remedy: str = "Correct it") -> None:
    """Raise an error that lists the `bad` rows of a column, if there are any."""
    if np.any(bad):
        cells = column.astype(object).fillna("").set_axis(places(column))[np.asarray(bad)]
        start = ", counting from 0" * (spreadsheet_rows(column) is None)
        rows, of = listed(cells).replace(" ('')", ""), column.attrs.get("of", "")
        raise ValueError(f"column {column.name!r}{of} has {fault} in {rows}{start}. {remedy}")


def date_format(column: pd.Series, dayfirst: bool | None) -> str | None:
    """The one format of a column of dates, or None if it holds something else."""
    if column.dtype.kind in "Mbiufcm" or not column.notna().any():
        return ISO if column.dtype.kind == "M" else None
    texts = column.dropna().drop_duplicates().astype(str)
    if pd.to_numeric(texts, errors="coerce").notna().any():
        return None
    # pandas guesses no format from most hours of a 12-hour clock, and takes May for a full name.
    first = re.sub(r"\d+(:[\d:]+ ?)[AP]M", r"11\1AM", texts.iloc[0])
    with warnings.catch_warnings(action="ignore"):  # that a guess goes against `dayfirst`
        orders = [True, False] if dayfirst is None else [dayfirst]
        guesses = [guess_datetime_format(first, dayfirst=order) for order in orders]
    guesses += [form.replace("%B", "%b") for form in guesses if form]
    read = {form: _dates(texts, form) for form in [ISO, *filter(None, guesses)]}
    best, *rivals = sorted(read, key=lambda form: -read[form].count())
    if best != ISO and any(
        read[f].notna().all() and not read[f].equals(read[best]) for f in rivals
    ):
        raise ValueError(
            f"column {column.name!r} has dates such as {texts.iloc[0]!r}, where the day may come "
            "first or second: say which, with dayfirst"
        )
    return best if 2 * read[best].count() > len(texts) else None


def _dates(column: pd.Series, form: str) -> pd.Series:
    return pd.to_datetime(column, format=form, errors="coerce", utc=True)


def as_numbers(column: pd.Series, form: str | None = None, if_none: str = "Correct it") -> Array:
    """Finite numbers, with NaN for an empty cell. Dates of the format `form` become years.

    `if_none` is the advice for a column that holds no number at all.
    """
    if form:
        dates = _dates(column, form).fillna(_dates(column, ISO))
        years = (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=365.25)
        numbers = years.to_numpy(float, na_value=np.nan)
    elif column.dtype.kind in "mMc":
        raise ValueError(f"column {column.name!r} holds {column.dtype}; turn it into real numbers")
    else:
        numbers = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    remedy = if_none if np.isnan(numbers).all() else "Correct it"
    fault = f"a value that is not a {'date like the rest' if form else 'finite number'}"
    refuse_rows(~np.isfinite(numbers) & column.notna(), column, fault, remedy)
    return numbers


def as_levels(column: pd.Series, known: Sequence[str] = ()) -> np.ndarray:
    """Texts, with None for an empty cell. A number is spelled as among the `known` levels."""
    codes, levels = pd.factorize(column)
    # 3 and 3.0 are one level, because a file may come back with either.
    texts = [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in levels.tolist()]
    # A file with no level in words gives 1.1 for the level 1.10, and True for TRUE.
    if known and column.dtype.kind in "biuf":
        spelled = {_meaning(text): text for text in known}
        texts = [text if text in known else spelled.get(_meaning(text), text) for text in texts]
    return np.array([*texts, None], dtype=object)[codes]


def _meaning(text: str) -> float | str:
    return next(iter(readings(text)), text.lower())


def words_in(column: pd.Series) -> pd.Series:
    """The cells as plain text in lower case, with the empty ones missing."""
    text = column.astype("string").str.strip().str.casefold()
    return text.mask(text.isin(NO_WORD))


def own_words(columns: list[pd.Series]) -> list[str]:
    """The one or two words that these columns use in place of yes and no, or 1 and 0."""
    counts: Counter[str] = Counter()
    for column in (column for column in columns if column.dtype.kind not in "biuf"):
        seen = words_in(column).value_counts()
        if pd.to_numeric(seen.index, "coerce").isna().all() and not YES_NO.keys() & seen.index[:2]:
            counts.update(seen.to_dict())
    return sorted(word for word, _ in counts.most_common(2))


def label_cells(column: pd.Series) -> pd.Series:
    """Numbers as they are, and anything else as `words_in` gives it."""
    return column if column.dtype.kind in "biuf" else words_in(column)


def as_labels(column: pd.Series, kind: str, meanings: dict[str, int] = YES_NO) -> Array:
    """Labels as numbers, with NaN for none. Among amounts, a "no" is a slip and not a zero."""
    cells = label_cells(column)
    y = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    if cells is not column and (kind == "yes/no" or np.isin(y[~np.isnan(y)], (0, 1)).all()):
        y = np.where(np.isnan(y), cells.map(meanings).to_numpy(float, na_value=np.nan), y)
    wanted, allowed = {
        "number": ("a finite number", np.isfinite(y)),
        "yes/no": ("yes or no", np.isin(y, (0, 1))),
        "count": ("a count", (y >= 0) & (y < np.inf)),
    }[kind]
    refuse_rows(cells.notna().to_numpy() & ~allowed, column, f"a label that is not {wanted}")
    return y


def as_predictions(column: pd.Series) -> Array:
    """A machine's predictions. Any repair is safe, since they need not be right to be used."""
    if column.dtype.kind not in "biuf" and (text := words_in(column)).nunique() <= 2:
        column = text == text.min()  # which word is which makes no difference
    m = np.array(as_numbers(column, if_none="A prediction is a number, or one of two words"))
    m[np.isnan(m)] = np.nanmean(m) if column.notna().any() else 0
    low, high = np.quantile(m, [0.01, 0.99])  # a wild value that no label meets would do harm
    return m.clip(2 * low - high, 2 * high - low) if high > low else m
