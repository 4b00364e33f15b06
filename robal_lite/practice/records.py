"""The record: one cell in each row of a sheet, which holds all that the fit needs but the label.

Spreadsheets round numbers, change decimal marks and turn text into dates, but they leave a long
word alone. So a record is ``v2:`` and then JSON, compressed with zlib (whose checksum reveals any
damage) and spelled in Base64. book/files.md lists its keys.
"""

import base64
import json
import zlib
from typing import Any

import numpy as np
import pandas as pd

from robal_lite._checks import Array, Indices
from robal_lite.practice._columns import as_levels
from robal_lite.practice._decimals import readings
from robal_lite.practice.coding import Coding
from robal_lite.practice.models import Model

VERSION = 2
ROW, LABEL, WEIGHT, MODEL, RECORD = "pool_row", "label", "fit_weight", "fit_model", "robal_record"

Record = dict[str, Any]


def encode_rows(
    rows: Indices, weights: Array, chances: Array, values: pd.DataFrame, plan: Record
) -> list[str]:
    """Return the text of each row's record."""
    cells = values.astype(object).where(values.notna(), None).to_numpy().tolist()
    texts = (
        json.dumps({"row": row, "weight": weight, "chance": chance, "values": own, "plan": plan})
        for row, weight, chance, own in zip(rows.tolist(), weights, chances, cells, strict=True)
    )
    return [f"v{VERSION}:{base64.b64encode(zlib.compress(t.encode())).decode()}" for t in texts]


def sheet_records(sheet: pd.DataFrame, places: list[str]) -> list[Record]:
    """Return the records of one intact sheet. `places` names each of its rows, for errors."""
    records, seen = [], dict[int, str]()
    plans: dict[int, tuple[Record, str]] = {}  # by round, with the first place that has it
    for cell, place, shown in zip(sheet[RECORD], places, sheet[ROW], strict=True):
        record = _decode(cell, place)
        plan, first = plans.setdefault(len(record["plan"]["after"]), (record["plan"], place))
        if plan["draw"] != record["plan"]["draw"]:
            raise ValueError(f"{first} and {place} come from different sheets; fit each alone")
        records.append(record | {"plan": plan})  # a large plan is kept once, not for every row
        if (row := record["row"]) in seen:
            raise ValueError(f"{seen[row]} and {place} are both {ROW} {row}; keep one of them")
        if row not in readings(str(shown)):
            raise ValueError(
                f"{place} shows {ROW} {shown}, but its {RECORD} is that of {ROW} {row}. Were only "
                "some columns sorted? Undo that, and sort whole rows"
            )
        seen[row] = place
    return records


def _decode(cell: Any, place: str) -> Record:
    version, _, body = str(cell).partition(":")
    if version.startswith("v") and version[1:].isdigit() and int(version[1:]) > VERSION:
        raise ValueError(f"{place} is in sheet format {version[1:]}; upgrade robal_lite to read it")
    try:
        record = json.loads(zlib.decompress(base64.b64decode(body)))
    except (ValueError, zlib.error):
        raise ValueError(
            f"{place} has a missing or damaged {RECORD}; copy that cell from the sheet as it was "
            "first saved, or delete the row if it was not there"
        ) from None
    if version == "v1":  # always a first round, on the whole pool
        N = record["plan"]["N"]
        record["chance"] = min(1, round(1 / (N * record["weight"]), 14))
        record["plan"] |= {"after": [], "left": N, "others": {}, "known_count": 0}
        record["plan"] |= dict.fromkeys(["known", "prediction", "tilt"])
    return record


def lineage(record: str) -> tuple[int, ...]:
    """The checksums of the rounds before a record's, and then of its own."""
    plan = _decode(record, "a row")["plan"]
    return (*plan["after"], plan["draw"])


def coding_of(plan: Record) -> Coding:
    """The coding with which a sheet was chosen."""
    settled = {key: plan[key] for key in Coding.__annotations__.keys() & plan.keys() - {"model"}}
    return Coding(Model(**plan["model"]), **settled)


def pool_values(pool: pd.DataFrame, plan: Record) -> pd.DataFrame:
    """The model's columns in a pool, which must be the one that the sheet was drawn from."""
    values = coding_of(plan).values(pool)
    sums = zip(values, fingerprint(values), plan["pool"], strict=True)
    changes = [f"column {name!r} differs" for name, now, then in sums if now != then]
    if len(values) != plan["N"]:
        changes = [f"it had {plan['N']:,} rows and now has {len(values):,}"]
    if changes:
        raise ValueError(
            f"pool has changed since the rows were chosen: {changes[0]}. Use the original, or fit "
            "without a pool, for the pool as it was"
        )
    return values


def landmarks(pool: pd.DataFrame, names: list[str]) -> dict[str, int]:
    """For each column named, a checksum of up to 1,000 of its cells, in their order."""
    sums = {}
    for name, column in pool.iloc[:: 1 + len(pool) // 1000].items():
        if str(name) in names:
            cells = column.astype(float) if column.dtype.kind in "iuf" else as_levels(column)
            table = pd.DataFrame({"place": np.arange(0.0, len(cells)), "cell": np.array(cells)})
            sums[str(name)] = fingerprint(table)[-1]
    return sums


def fingerprint(values: pd.DataFrame) -> list[int]:
    """Return a checksum of the first column, one of the first two, and so on.

    Each is a sum over rows, so their order does not matter. Numbers count to about seven digits,
    so neither does the last-digit rounding of another file format.
    """
    rows, sums = np.zeros(len(values), np.uint64), []
    for _, column in values.items():
        if column.dtype == float:
            bits = (column.fillna(np.inf).to_numpy() + 0.0).view(np.uint64)  # -0 + 0 is 0
            keys = (bits + np.uint64(2**28)) >> np.uint64(29)
        else:
            codes, levels = pd.factorize(column.fillna(""))
            keys = np.array([zlib.crc32(level.encode()) for level in levels], np.uint64)[codes]
        for _ in range(2):  # scramble, so that changes in two rows do not cancel
            rows = (rows ^ keys) * np.uint64(0x9E3779B97F4A7C15)
            rows ^= rows >> np.uint64(32)
        sums.append(int(rows.sum()) % 2**32)
    return sums
