"""Gathers the sheets of a study, checks them against the pool, and weights their labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from robal_lite._checks import Array, Indices
from robal_lite.practice import _columns, records
from robal_lite.practice._columns import as_labels, column_of, places, refuse_rows, words_in
from robal_lite.practice._estimates import Labels
from robal_lite.practice._target import population_weights
from robal_lite.practice.coding import Coding
from robal_lite.practice.models import Model
from robal_lite.practice.records import LABEL, RECORD, ROW, Record

Sheets: TypeAlias = pd.DataFrame | Sequence[pd.DataFrame]
KNOWN, UNSPREAD = -1, -2  # in place of the number of a draw


@dataclass(frozen=True, eq=False)
class Round:
    """One draw: its plan, the records of the rows that are still there, and their label cells."""

    plan: Record
    records: list[Record]
    cells: pd.Series

    def each(self, key: str) -> np.ndarray:
        """One field of every record."""
        return np.array([record[key] for record in self.records])

    @property
    def missing(self) -> int:
        """How many of the chosen rows have no label, or were deleted."""
        return self.plan["n"] - words_in(self.cells).count()

    @property
    def values(self) -> pd.DataFrame:
        """The model's columns as they were when the rows were chosen."""
        model = records.coding_of(self.plan).model
        table = pd.DataFrame([r["values"] for r in self.records], self.each("row"), model.columns)
        return table.astype(dict.fromkeys(model.numeric, float))


def rounds_in(sheets: Sheets) -> list[Round]:
    """The rounds in order. A sheet may hold several, but none may be missing, or come twice."""
    rounds = []
    for sheet in sheets if isinstance(sheets, (list, tuple)) else [sheets]:
        if not isinstance(sheet, pd.DataFrame) or sheet.empty or {ROW, LABEL, RECORD} - set(sheet):
            raise ValueError(
                f"sheet must be a DataFrame with rows and {ROW}, {LABEL} and {RECORD}, "
                "as from read_sheet"
            )
        found = records.sheet_records(sheet, [f"row {k}" for k in places(sheet)])
        draws = np.array([record["plan"]["draw"] for record in found])
        for draw in set(draws):
            own = [found[i] for i in np.flatnonzero(draws == draw)]
            rounds.append(Round(own[0]["plan"], own, sheet[LABEL][draws == draw]))
    rounds.sort(key=lambda each: len(each.plan["after"]))
    for k, each in enumerate(rounds):
        each.cells.attrs["of"] = f" of round {k + 1}" * (len(rounds) > 1)  # for messages
        if len(each.plan["after"]) > k:
            raise ValueError(f"the sheet of round {k + 1} is missing, and later rounds need it")
        if each.plan["after"] != [earlier.plan["draw"] for earlier in rounds[:k]]:
            raise ValueError(
                f"round {len(each.plan['after']) + 1} comes twice, or the rounds are from "
                "different sheets that do not follow one another. Stack the parts of a sheet that "
                "was split, and fit each study alone"
            )
        for earlier in rounds[:k]:
            if len(twice := np.intersect1d(earlier.each("row"), each.each("row"))):
                raise ValueError(
                    f"round {k + 1} drew {ROW} {twice.tolist()} again, since they were missing "
                    "from an earlier sheet. Keep them in the later one alone"
                )
    return rounds


def coded_pool(
    pool: pd.DataFrame, rounds: list[Round], model: Model
) -> tuple[Coding, pd.DataFrame, Array]:
    """A model's coding and values on the study's pool, and q, which the first round settled.

    A row that any round left out had no chance in it, so it stays out.
    """
    seen = [(records.coding_of(each.plan), _values_in_order(pool, each)) for each in rounds]
    q = population_weights(*seen[0], rounds[0].plan["tilt"])
    known, count = rounds[0].plan["known"], rounds[0].plan["known_count"]
    if known and (gained := len(_known_rows(pool, known, rounds, q)) - count):
        raise ValueError(
            f"column {known!r} had {count:,} labels at first, and has "
            f"{'gained others' if gained > 0 else 'lost some'}. Use the original pool"
        )
    q = q * np.all([coding.covers(values) for coding, values in seen], axis=0)
    coding, values = Coding.of(pool, model, q > 0)
    for name, absent in coding.absent.items():  # the first round also saw the target's levels
        absent[:] = sorted({*absent, *seen[0][0].absent.get(name, [])})
    return coding, values, q * coding.covers(values)


def _values_in_order(pool: pd.DataFrame, each: Round) -> pd.DataFrame:
    """A round's columns in the pool, where its rows must still be in their places."""
    then, values = each.values, records.pool_values(pool, each.plan)
    place = {"(place)": then.index.astype(float)}
    now, was = (records.fingerprint(t.assign(**place)) for t in (values.iloc[then.index], then))
    altered = altered_columns(pool, each.plan)
    # Rows that are alike in the model's columns may have changed places unseen.
    if now != was or (altered and (values.empty or values.duplicated().any())):
        edited = f", or column {altered[0]!r} was edited" if now == was else ""
        raise ValueError(f"the pool's rows have changed their order{edited}. Use the original")
    return values


def altered_columns(pool: pd.DataFrame, plan: Record) -> list[str]:
    """The first few columns outside the model, where identifiers usually are, that have changed."""
    now = records.landmarks(pool, list(plan["others"]))
    return [name for name, then in plan["others"].items() if now.get(name) != then]


def words_of(rounds: list[Round], pool: Any, known: str | None) -> list[str]:
    """The words that stand for yes and no. One pair must serve the whole study."""
    given = [] if known is None or pool is None else [column_of(pool, known)]
    return _columns.own_words([*given, *(each.cells for each in rounds)])


def _meanings(words: list[str], yes: str | None) -> dict[str, int]:
    word = str(yes).strip().casefold()
    usual = {**_columns.YES_NO, "1": 1, "0": 0}.get(word)
    if usual == 0 and word not in words:
        raise ValueError(f"yes is {yes!r}, but that word always means no")
    if words and word not in words:
        if words[1:] or not yes or usual:
            raise ValueError(f"the labels are {words}: say which means yes, with yes=")
        # Labels that all agree may all mean no. A slip begins like its word, as few opposites do.
        short, long = sorted([word, *words], key=len)
        if get_close_matches(short, [long[: len(short) + 1]]) and short[:1] == long[0]:
            raise ValueError(
                f"yes is {yes!r}, but every label is {words[0]!r}. Correct yes, or write them as no"
            )
    return _columns.YES_NO | {each: int(each == word) for each in words}


def _known_rows(pool: pd.DataFrame, known: str, rounds: list[Round], q: Array) -> Indices:
    """The rows that came with a label. A sheet's labels may since have been pasted among them."""
    has_label = _columns.label_cells(column_of(pool, known)).notna().to_numpy() & (q > 0)
    for each in rounds:
        has_label[each.each("row")] = False
    return np.flatnonzero(has_label)


def gather(
    rounds: list[Round], pool: Any, known: str | None, q: Array, kind: str, yes: str | None
) -> Labels:
    """Every label with its weight, as `fit_sheet` describes. Rows where q is zero are left out."""
    meanings = _meanings(words_of(rounds, pool, known) if kind == "yes/no" else [], yes)
    rows, given = np.zeros(0, np.intp), np.zeros(0)
    if known is not None:
        rows = _known_rows(pool, known, rounds, q)
        given = as_labels(column_of(pool, known), kind, meanings)[rows]
    # For another population, even a certain row is only a sample, and its noise counts.
    noisy = bool(rounds and rounds[0].plan["tilt"])
    parts = [(rows, given, q[rows], noisy * q[rows], np.full(len(rows), KNOWN))]
    answers = [as_labels(each.cells, kind, meanings) for each in rounds]
    left, planned = (np.array([each.plan[key] for each in rounds]) for key in ("left", "n"))
    # A row that a later model leaves out needs no label, so it does not count as missing.
    inside = [q[each.each("row")] > 0 for each in rounds]
    useful = [counted & ~np.isnan(y) for counted, y in zip(inside, answers, strict=True)]
    needed = planned - [np.sum(~counted) for counted in inside]
    done = np.array([used.sum() for used in useful]) / np.maximum(needed, 1)
    alpha = done * planned / left / np.maximum(left - done * planned, 1e-12)
    alpha = (alpha / (alpha.sum() or 1)).round(9)  # a round that takes all that is left has it all
    for k, (each, y, used) in enumerate(zip(rounds, answers, useful, strict=True)):
        # The labels that came stand for any that did not.
        chance, weight = each.each("chance")[used] * done[k], each.each("weight")[used] / done[k]
        w = weight * (alpha[k] + each.each("chance")[used] * alpha[k + 1 :].sum())
        own = (weight * alpha[k]) ** 2
        thinned = (w**2 - own) * (1 - done[k])  # they stand in for them in the later rounds too
        v = np.sqrt(own * (1 - chance) + thinned + noisy * w * weight * chance)
        draw = np.full(len(w), k if done[k] > 0.9 else UNSPREAD)
        parts.append((each.each("row")[used], y[used], w, v, draw))
    return Labels(*map(np.concatenate, zip(*parts, strict=True)))


def free_rows(rounds: list[Round], labels: Labels, q: Array) -> Indices:
    """The rows of the study that have no label, and were never drawn."""
    free = q > 0
    free[np.concatenate([labels.rows, *(each.each("row") for each in rounds)])] = False
    return np.flatnonzero(free)


def require_complete(rounds: list[Round]) -> None:
    """Refuse missing labels and deleted rows."""
    remedy = "Complete it, or pass partial=True, which biases the fit unless they went at random"
    for k, each in enumerate(rounds, 1):
        if (lost := each.plan["n"] - len(each.cells)) > 0:
            raise ValueError(f"round {k} has lost {lost} of its {each.plan['n']} rows. {remedy}")
        refuse_rows(words_in(each.cells).isna(), each.cells, "no label", remedy)
