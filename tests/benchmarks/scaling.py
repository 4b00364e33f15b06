"""What ten times the rows costs, in time and in memory."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from pools import KINDS, pool
from report import duration, megabytes, table, times, verdict
from timing import best, peak_bytes

from robal_lite import draw_sample, exact_design, optimal_design, read_pool, robust_design
from robal_lite.robust import _spreading

COLUMNS = 10
NEAR_LINEAR = 15


def run(options):
    table(
        "Ten times the rows",
        f"""Pools have {COLUMNS} columns. Memory is the peak that `tracemalloc` sees in a separate
        call, beyond the input. `draw_sample` takes one row in 1,000 from a design made anew, so
        that it has nothing cached, and that design's time is included.""",
        rows(shrink=50 if options.quick else 1),
    )


def relaxed(F):
    return f"bound {optimal_design(F).efficiency_bound:.7f}"


def exact(F):
    return f"bound {exact_design(F, 3 * COLUMNS, rng=0).efficiency_bound:.4f}"


def weighted(F):
    return f"loss {robust_design(F, 0.2).loss:.4f}"


def sampled(F):
    _spreading._orders.clear()  # which would serve a new design on the same pool
    sample = draw_sample(robust_design(F, 0.2), max(COLUMNS, len(F) // 1_000), rng=0)
    return f"{len(set(sample.indices)):,} distinct rows"


def read(path):
    return f"{read_pool(path).select_dtypes('number').size:,} numbers"


def matrix(kind, N):
    return pool(kind, N, COLUMNS)[1]


def file(path, N):
    frame = pd.DataFrame(matrix("badly scaled", N)).add_prefix("x")
    frame.insert(0, "id", [f"plot {i}" for i in range(N)])
    save = frame.to_csv if path.suffix == ".csv" else frame.to_excel
    save(path, index=False)
    return path


def rows(shrink):
    solvers = {"optimal_design": relaxed, "exact_design": exact}
    solvers |= {"robust_design": weighted, "draw_sample": sampled}
    for name, job in solvers.items():
        for kind in KINDS:
            yield growth(f"`{name}`, {kind}", job, partial(matrix, kind), 30_000 // shrink)
    with TemporaryDirectory() as folder:
        for suffix, N in ((".csv", 10_000), (".xlsx", 1_000)):
            make = partial(file, Path(folder) / f"pool{suffix}")
            yield growth(f"`read_pool`, {suffix}", read, make, N // shrink)


def growth(name, job, make_input, N):
    seconds, sizes = [], []
    for data in map(make_input, (N, 10 * N)):
        elapsed, quality = best(job, data)
        seconds.append(elapsed)
        sizes.append(peak_bytes(job, data))
    slower, larger = seconds[1] / seconds[0], sizes[1] / sizes[0]
    return {
        "Call": name,
        "Rows": f"{N:,} → {10 * N:,}",
        "Larger result": quality,
        "Time": " → ".join(map(duration, seconds)),
        "Peak memory": " → ".join(map(megabytes, sizes)),
        "Growth": f"{times(slower)}, {times(larger)}",
        **verdict(f"at most {NEAR_LINEAR}×", max(slower, larger) <= NEAR_LINEAR),
    }
