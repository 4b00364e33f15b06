"""A study's result in words, for the panel and for the report that is handed on."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from robal_lite.practice import Fit, _columns, _intervals
from robal_lite.practice._study import Round
from robal_lite.practice.models import FAMILIES
from robal_lite.teaching.tables import table

LARGEST_MISSES = 3
FITS = {"number": "least squares", "yes/no": "logistic regression", "count": "Poisson regression"}
SCALES = {"number": "", "yes/no": ", in log odds", "count": ", on the log scale"}
SOURCES = {
    "Nie, 2015": "Nie, R. (2015). Robust Active Learning. MSc thesis, University of Alberta.",
    "Deville and Tillé, 1998": "Deville, J.-C. and Tillé, Y. (1998). Unequal probability sampling "
    "without replacement through a splitting method. Biometrika.",
    "Raj, 1956": "Raj, D. (1956). Some estimators in sampling with varying probabilities without "
    "replacement. Journal of the American Statistical Association.",
    "Grafström and Schelin, 2014": "Grafström, A. and Schelin, L. (2014). How to select "
    "representative samples. Scandinavian Journal of Statistics.",
    "Korn and Graubard, 1998": "Korn, E. L. and Graubard, B. I. (1998). Confidence intervals for "
    "proportions with small expected number of positive counts estimated from survey data. Survey "
    "Methodology.",
    "Angelopoulos, Duchi and Zrnic, 2023": "Angelopoulos, A. N., Duchi, J. C. and Zrnic, T. "
    "(2023). PPI++: efficient prediction-powered inference. arXiv:2311.01453.",
}
PAGE = """<!DOCTYPE html><html lang="en"><meta charset="utf-8"><title>{title}</title>
<meta name="viewport" content="width=device-width"><style>
body {{font: 16px/1.5 system-ui, sans-serif; max-width: 44em; margin: 2em auto; padding: 0 1em}}
table {{border-collapse: collapse; font-variant-numeric: tabular-nums}}
td, th {{padding: .25em .7em; text-align: right; border-bottom: 1px solid #d1d5db}}
</style><h1>{title}</h1>{body}</html>"""


def paragraph(text: str, look: str = "", role: str = "status") -> str:
    """Plain text as HTML."""
    look = f"line-height:1.5;margin:.4em 0;overflow-wrap:anywhere;white-space:pre-line;{look}"
    return f'<div role="{role}" style="{look}">{escape(text)}</div>'


def heading(text: str) -> str:
    """The title of a step."""
    return f'<h3 style="margin:1em 0 .2em;line-height:1.3">{escape(text)}</h3>'


def grid(header: Sequence[str], rows: Iterable[Sequence[Any]], caption: str = "") -> str:
    """A table of a reader's values, which scrolls sideways if it is wide."""
    cells = ([_text(cell)[:60] for cell in row] for row in rows)
    html = table(header, cells, caption=caption)._repr_html_()
    look = "overflow-x:auto;padding:0;line-height:1.2"
    return f'<div class="jp-RenderedHTMLCommon" style="{look}">{html}</div>'


def _text(cell: Any) -> str:
    if pd.isna(cell):
        return "–"
    return number(cell) if isinstance(cell, float) else str(cell)


def number(x: float, digits: int = 5, is_share: bool = False) -> str:
    """A number as people write it. Only a tiny or a vast one gets an exponent."""
    form = ".1%" if is_share else ",.0f" if 10**digits - 1 <= abs(x) < 1e15 else f".{digits}g"
    return format(x, f"z{form}").replace("-", "−")


def estimates(fit: Fit) -> str:
    """The mean with its interval, the coefficients, and the fit's notes."""
    is_share = fit.model.label == "yes/no"
    mean, _, low, high = (number(x, is_share=is_share) for x in fit.mean)
    text = f"The {'share of yes' if is_share else 'mean label'} is {mean}"
    text += ", with no interval." if np.isnan(fit.mean["low"]) else f" (95%: {low} to {high})."
    html = paragraph(text, "font-size:1.25em;font-weight:600")
    html += paragraph(f"That is from {len(fit.y):,} labels, with {fit.unlabelled:,} rows left.")
    if fit.model.columns:
        baselines = "".join(f" The baseline of {k} is {v[0]}." for k, v in fit.levels.items())
        caption = f"The model's best fit to the population{SCALES[fit.model.label]}.{baselines}"
        header = ["term", "estimate", "standard error", "95% from", "to"]
        html += grid(header, fit.coefficients.itertuples(), caption)
    return html + "".join(map(paragraph, fit.notes))


def checks(fit: Fit, rounds: list[Round]) -> str:
    """Whether the truth bends away from the model, and the labels that it misses most."""
    bend, html = fit.bend(), ""
    if bend["low"] * bend["high"] > 0:
        html = paragraph(
            "The labels bend away from the model. The intervals still hold for its best fit, "
            "but a square or a logarithm may fit better."
        )
    elif bend.notna().all():
        html = paragraph("A test for a bend that the model misses found none.")
    places = {
        row: f"round {k}, row {place}"
        for k, each in enumerate(rounds, 1)
        for row, place in zip(each.each("row"), _columns.places(each.cells), strict=True)
    }
    worst = np.argsort(-np.abs(fit.misses), kind="stable")[:LARGEST_MISSES]
    rows = [
        [places.get(row := fit.labelled.index[i], "known"), row, fit.y[i], fit.fitted[i]]
        for i in worst
    ]
    header = ["sheet", "pool_row", "label", "prediction"]
    return html + grid(header, rows, "The largest misses. Check each for a slip in typing.")


def report(fit: Fit, rounds: list[Round], figure: str, yes: str | None) -> bytes:
    """One page that needs no other file. Of the pool's rows it holds only the largest misses."""
    first = rounds[0].plan
    sizes = " + ".join(f"{each.plan['n']:,}" for each in rounds)
    sentences = [
        f"From a pool of {first['N']:,} rows, {sizes} were drawn for labelling by a minimax design "
        "(Nie, 2015), with known probabilities, and spread out (Deville and Tillé, 1998).",
        "Later rounds used the earlier labels, and the rounds were combined without bias "
        "(Raj, 1956)." * (len(rounds) > 1),
        f"Another {first['known_count']:,} rows had labels already, and stood for themselves "
        "alone." * bool(first["known"]),
        "The pool was reweighted to match a table of the target population, which the results "
        "describe." * bool(first["tilt"]),
        f"The label “{yes}” counted as yes." * bool(yes),
        f"The model, {fit.model}, was fitted by {FITS[fit.model.label]}, weighted by the inverse "
        "of those probabilities.",
        f"The machine's predictions in column {fit.machine} served as a control variate "
        "(Angelopoulos, Duchi and Zrnic, 2023)." * bool(fit.machine),
        "Standard errors are of the sandwich kind. They allow for a wrong model, for the finite "
        "pool and for the spread (Grafström and Schelin, 2014).",
        "The interval for the share is binomial, at the effective sample size "
        "(Korn and Graubard, 1998)." * _intervals.is_share(fit.y, FAMILIES[fit.model.label]),
    ]
    method = " ".join(filter(None, sentences))
    sources = [text for citation, text in sorted(SOURCES.items()) if citation in method]
    body = f"<h2>Estimates</h2>{estimates(fit)}<h2>Checks</h2>{checks(fit, rounds)}{figure}"
    body += f"<h2>Method</h2>{paragraph(method)}<h2>Sources</h2>{''.join(map(paragraph, sources))}"
    return PAGE.format(
        title="Report of a labelling study", body=body.replace(' role="status"', "")
    ).encode()
