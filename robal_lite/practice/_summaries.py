"""Find the rows that sum up or comment on a table.

A row of totals would be the pool's most extreme row, and so sure to be chosen.
"""

import re

import numpy as np
import pandas as pd

from robal_lite.practice import _files

_END = r"( ?\(.*\))?:?"  # as in "Total (n=40):"
TOTAL = re.compile(rf"(?i)((grand |sub-? ?)?totals?|(zwischen)?summe|(ins)?gesamt){_END}")
# These are ordinary words too, so they count only as the first thing in a row.
OPENING = re.compile(
    rf"(?i)(sum|mean|average|median|mittelwert|(\S+ ){{1,2}}(sub)?total|(sub)?total( \S+){{1,2}})"
    rf"{_END}|(data )?(sources?|notes?|quelle) ?:.*"
)
# Each of those holds one of these, which are far quicker to look for.
STEMS = "total sum gesamt mean average median mittelwert source note quelle"
# These count only beside such a row: SD may be South Dakota, and Max a person.
STATISTIC = re.compile(
    rf"(?i)(n|count|s\.?[de]\.?|sem|std?\.? ?(dev\.?)?|standard \w+|variance|m(in|ax)(imum)?){_END}"
)


def summary_rows(cells: pd.DataFrame) -> pd.Series:
    """Return the telling cell of each row that looks like a total, a statistic or a note."""
    filled = _files.filled(cells)
    alone = (filled.sum(axis=1) == 1) & (filled.sum() > 2 * len(cells))
    sure, telling = pd.Series(False, cells.index), pd.Series("", cells.index, dtype=object)
    texts = np.flatnonzero(cells.dtypes == "object")
    words = " ".join(map(str, cells.iloc[:, texts].to_numpy().ravel().tolist())).casefold()
    for j in texts if alone.any() or any(stem in words for stem in STEMS.split()) else ():
        column = cells.iloc[:, j]
        first = column[filled.argmax(axis=1) == j]
        found = _matching(column, TOTAL) | _matching(first, OPENING)
        found |= _matching(column[alone], re.compile(r"(\S+ ){3}.*"))  # a sentence by itself
        sure |= column.isin(found)
        telling = telling.mask(column.isin(found | _matching(first, STATISTIC)), column)
    possible = telling != ""
    return telling[possible & sure.groupby((~possible).cumsum()).transform("any")]


def _matching(cells: pd.Series, pattern: re.Pattern) -> set[str]:
    return set(filter(pattern.fullmatch, map(str, set(cells.tolist()))))
