"""The controls that describe a `Model`. Each shows only if the pool gives it something to do."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import ipywidgets as widgets
import pandas as pd

from robal_lite.panels._forms import control, offer, set_visible, stack
from robal_lite.practice import Model
from robal_lite.practice._columns import date_format

MAX_PAIRED = 30  # products are offered among this many columns
RARE = 5  # rows of a level
MERGE = "Merge the levels that have {} rows or fewer, since each costs a label"
KINDS = {"A number": "number", "Yes or no": "yes/no", "A count": "count"}
GAPS = {"Keep their rows, and fill each gap": "fill", "Leave their rows out": "omit"}
DATES = {"As the dates show": None, "Day first": True, "Month first": False}


class ModelForm:
    """Call `model` to read it, and `show` to set it."""

    def __init__(self, changed: Callable[..., None]) -> None:
        self.label = control(widgets.Dropdown, "Each label is", changed, options=KINDS)
        self.numeric, self.categorical, self.terms = lists = [
            control(widgets.SelectMultiple, name, changed, rows=5)
            for name in ("Numbers and dates", "Categories", "More terms")
        ]
        self.missing = control(widgets.Dropdown, "Empty cells", changed, options=GAPS)
        self.dayfirst = control(widgets.Dropdown, "Dates (dayfirst)", changed, options=DATES)
        self.rare = control(widgets.Checkbox, "", changed, value=True, indent=False)
        self.few = RARE
        self.columns = stack(*lists, self.missing, self.dayfirst, self.rare)
        self.widget = stack(self.label, self.columns)

    def model(self, pool: pd.DataFrame) -> Model:
        """Offer the pool's columns, and return the model that the controls describe."""
        dates = [name for name, column in pool.items() if _holds_dates(column)]
        numbers = list(pool.select_dtypes(["number", "bool"]))
        offer(self.numeric, [name for name in pool if name in numbers + dates])
        offer(self.categorical, [name for name in pool if name not in self.numeric.value])
        numeric, categorical = self.numeric.value, self.categorical.value
        more = _further_terms([*numeric, *categorical], numeric, dates)
        offer(self.terms, list(more))
        has_rare = any(pool[name].value_counts().min() <= self.few for name in categorical)
        self.rare.description = MERGE.format(self.few)
        set_visible(self.terms, more)
        set_visible(self.rare, has_rare)
        set_visible(self.missing, pool[[*numeric, *categorical]].isna().any(axis=None))
        set_visible(self.dayfirst, set(numeric) & set(dates))
        fields: dict[str, Any] = {"squares": [], "logs": [], "interactions": []}
        for field, value in map(more.__getitem__, self.terms.value):
            fields[field].append(value)
        fields |= {name: getattr(self, name).value for name in ("label", "missing", "dayfirst")}
        return Model(numeric, categorical, rare=self.few * (has_rare and self.rare.value), **fields)

    def show(self, model: Model, pool: pd.DataFrame) -> None:
        """Set the controls to a model."""
        self.label.value, self.missing.value = model.label, model.missing
        self.dayfirst.index = list(DATES.values()).index(model.dayfirst)  # None would blank it
        self.few, self.rare.value = model.rare or RARE, model.rare > 0
        more = _further_terms(list(model.columns), tuple(model.numeric), [])
        pairs = [*model.interactions, *(pair[::-1] for pair in model.interactions)]
        has = {"squares": model.squares, "logs": model.logs, "interactions": pairs}
        terms = [text for text, (field, value) in more.items() if value in has[field]]
        for choices, wanted in zip(
            self.columns.children, [model.numeric, model.categorical, terms], strict=False
        ):
            self.model(pool)
            choices.value = [option for option in choices.options if option in wanted]


def _holds_dates(column: pd.Series) -> bool:
    texts = column.dropna().head(20)
    return any(date_format(texts, dayfirst) for dayfirst in (True, False))


def _further_terms(
    columns: list[str], numeric: tuple[str, ...], dates: list[str]
) -> dict[str, tuple[str, Any]]:
    """Each term's text, with the field of `Model` that it goes in and its value there."""
    logs = {f"log({name}), in its place": ("logs", name) for name in numeric if name not in dates}
    squares = {f"{name}²": ("squares", name) for name in numeric}
    pairs = combinations(columns[:MAX_PAIRED], 2)
    return logs | squares | {f"{a} × {b}": ("interactions", (a, b)) for a, b in pairs}
