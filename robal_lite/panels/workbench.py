"""A whole study with no code: choose rows, come back with their labels, and go on.

Only the sheets' files carry it from one visit to the next.
"""

from pathlib import Path
from typing import Any

import ipywidgets as widgets
import pandas as pd
from IPython.display import display

from robal_lite.panels import _forms, _plots, _report
from robal_lite.panels._forms import FileIn, FileOut, control, folded, offer, set_visible, stack
from robal_lite.panels._model_form import ModelForm
from robal_lite.panels._report import grid, heading, number, paragraph
from robal_lite.practice import Fit, Model, choose_rows, fit_sheet, read_pool, records
from robal_lite.practice._saving import save_new
from robal_lite.practice._study import rounds_in, words_of
from robal_lite.practice.sheet_files import read_sheet, save_sheet
from robal_lite.teaching.explorer import WIDGET_MIME
from robal_lite.teaching.explorer._live import WIDTH

NONE, MEAN, UNSEEN = "(none)", "the mean", "(a word that has not come up)"
QUESTIONS = ["Predictions, or a model's coefficients", "One number: a mean or a share"]


class Study:
    """The panel. It shows itself at the end of a cell."""

    def __init__(self) -> None:
        self._updating = False
        self.pool = FileIn("Pool", read_pool, self.update)
        steps = ["Start a study", "Come back with labels"]
        self.step = widgets.ToggleButtons(options=steps, style={"button_width": "auto"})
        self.step.observe(self.update, "value")
        self.start, self.results = _Start(self), _Results(self)
        top = heading("Your table") + paragraph("It has a row for each thing you could label.")
        boxes = (each.widget for each in (self.pool, self.start, self.results))
        self.widget = stack(self.step, top, *boxes)
        self.widget.layout.max_width = WIDTH
        self.widget.add_class("robal-workbench").add_class("mathjax_ignore")
        self.update()

    def _ipython_display_(self) -> None:
        text = "[A panel for your own study: run this cell to show it]"
        display({"text/plain": text, WIDGET_MIME: self.widget.get_view_spec()}, raw=True)

    def update(self, _change: Any = None) -> None:
        """Work out afresh what the current step shows."""
        if self._updating:  # refilling a list changes its value, which calls this again
            return
        self._updating = True
        set_visible(self.start.widget, self.step.index == 0 and self.pool.table is not None)
        set_visible(self.results.widget, self.step.index == 1)
        step: Any = self.results if self.step.index else self.start
        for out in step.outs:
            out.forget()
        done = False
        with _forms.reporting(step.report):
            pool = self.pool.given()
            done = (pool is not None or step is self.results) and step.update(pool)
        set_visible(step.onward, done)
        self._updating = False


class _Start:
    """From a pool to the first sheet."""

    def __init__(self, study: Study) -> None:
        self.question = control(widgets.Dropdown, "I want to know", study.update, options=QUESTIONS)
        self.form = ModelForm(study.update)
        self.known = control(widgets.Dropdown, "Labels so far", study.update)
        self.prediction = control(widgets.Dropdown, "Machine's prediction", study.update)
        self.target = FileIn("Predict for", read_pool, study.update)
        self.budget = control(widgets.IntText, "Labels to buy now", study.update, value=60)
        self.preview, self.report = widgets.HTML(), widgets.HTML()
        self.sheet: pd.DataFrame | None = None
        self.outs = [FileOut("Sheet", "round-1.xlsx", lambda name: save_sheet(self.sheet, name))]
        advice = "Save the sheet, and have its label column filled in. Keep your table as it is."
        self.onward = stack(paragraph(advice), self.outs[0].widget)
        title = "I also have some labels, a machine's predictions, or another table to predict for"
        extras = folded(title, self.known, self.prediction, self.target.widget)
        question = stack(heading("Your question"), self.question, self.form.widget, extras)
        self.widget = stack(self.preview, question, self.budget, self.report, self.onward)

    def update(self, pool: pd.DataFrame) -> bool:
        self.preview.value = grid(list(pool), pool.head(3).itertuples(index=False))
        menus = {"known": self.known, "prediction": self.prediction}
        for menu in menus.values():
            offer(menu, [NONE, *pool])
        # Even for one number, a target needs columns on which to match the pool.
        model, bare = self.form.model(pool), self.question.index == 1 and not self.target.file
        set_visible(self.form.columns, not bare)
        if bare:
            model = Model(label=model.label)
        elif not model.columns:
            advice = "Pick the model's columns. Hold Ctrl or ⌘ to add one, or to take one away."
            self.report.value = paragraph(advice)
            return False
        named = {key: menu.value for key, menu in menus.items() if menu.index}
        target = self.target.given()
        self.sheet = choose_rows(pool, model, self.budget.value, target=target, rng=0, **named)
        text = f"Chose {len(self.sheet):,} of {len(pool):,} rows, for the model: {model}."
        self.report.value = heading("Your sheet") + paragraph(text)
        if model.columns:
            self.report.value += _plots.chosen_rows(pool, model, self.sheet)
        return True


class _Results:
    """From labelled sheets to an answer, a report, and the next sheet."""

    fit: Fit

    def __init__(self, study: Study) -> None:
        self.study, self.sheets = study, dict[tuple[int, ...], pd.DataFrame]()  # by lineage
        self.shown_for: tuple[int, Model] | None = None  # a study's first draw, and its model
        self.sheet = FileIn("Labelled sheet", read_sheet, self._take_sheet)
        self.sheet.remove.on_click(self._drop_sheets)
        self.held, self.report, self.outlook = widgets.HTML(), widgets.HTML(), widgets.HTML()
        self.yes = control(widgets.Dropdown, "Which means yes=", study.update)
        partial = "partial=True: fit the labels that there are"
        self.partial = control(widgets.Checkbox, partial, study.update, indent=False)
        self.form = ModelForm(study.update)
        self.changing = folded("Change the model", self.form.widget)
        self.term = control(widgets.Dropdown, "Narrow", study.update)
        self.budget = control(widgets.IntText, "Labels to buy next", study.update, value=60)
        self.new_rows = FileIn("New rows", read_pool, study.update)
        self.outs = next_sheet, report, coefficients, predictions = [
            FileOut("Next sheet", "round-2.xlsx", self._save_next_sheet),
            FileOut("Report", "report.html", self._save_report),
            FileOut("Coefficients", "coefficients.csv", lambda to: self.fit.save_coefficients(to)),
            FileOut("Predictions", "predictions.csv", self._save_predictions),
        ]
        self.more = stack(self.budget, next_sheet.widget)
        elsewhere = folded("Predict for other rows than the pool's", self.new_rows.widget)
        self.tables = stack(coefficients.widget, predictions.widget, elsewhere)
        ahead = stack(heading("More labels?"), self.term, self.outlook, self.more)
        self.onward = stack(ahead, heading("Hand it on"), report.widget, self.tables)
        top = heading("Your labels") + paragraph("Give the sheet of each round, one after another.")
        answer = stack(self.report, self.yes, self.partial, self.changing)
        self.widget = stack(top, self.sheet.widget, self.held, answer, self.onward)

    def _drop_sheets(self, _button: Any) -> None:
        self.sheets.clear()
        self.study.update()

    def _take_sheet(self) -> None:
        """A corrected sheet replaces its round's. One that starts another study drops the rest."""
        if (table := self.sheet.table) is not None:
            for draws, rows in table.groupby(table[records.RECORD].map(records.lineage)):
                for held in list(self.sheets):
                    if draws[: len(held)] != held[: len(draws)]:
                        del self.sheets[held]
                self.sheets[draws] = rows
            self.partial.value = False
            self.outs[0].name.value = f"round-{max(map(len, self.sheets)) + 1}.xlsx"
        self.study.update()

    def update(self, pool: pd.DataFrame | None) -> bool:
        held = ", ".join(f"round {len(draws)}" for draws in sorted(self.sheets))
        self.held.value = held and paragraph(f"In hand: {held}.")
        for each in (self.yes, self.partial, self.changing):
            set_visible(each, False)
        if self.sheet.table is None:
            self.report.value = ""
            return False
        self.rounds = rounds = rounds_in(sheets := list(self.sheets.values()))
        set_visible(self.partial, any(each.missing for each in rounds))
        model = self._model(pool)
        self.yes_word = yes = self._yes(pool) if model.label == "yes/no" else None
        self.fit = fit = fit_sheet(sheets, pool, model=model, partial=self.partial.value, yes=yes)
        answer = _report.estimates(fit) + _report.checks(fit, rounds)
        self.report.value = heading("The answer") + answer
        self._look_ahead(fit)
        set_visible(self.more, pool is not None and fit.unlabelled)
        set_visible(self.tables, model.columns)
        return True

    def _model(self, pool: pd.DataFrame | None) -> Model:
        """The last sheet's model, unless the form has been changed."""
        model = records.coding_of(self.rounds[-1].plan).model
        if pool is None:
            return model
        records.pool_values(pool, self.rounds[0].plan)  # the form must not be set from another pool
        if (shown_for := (self.rounds[0].plan["draw"], model)) != self.shown_for:
            self.form.show(model, pool)
            self.shown_for, self.as_shown = shown_for, self.form.model(pool)
        set_visible(self.changing, True)
        return model if (changed := self.form.model(pool)) == self.as_shown else changed

    def _yes(self, pool: pd.DataFrame | None) -> str | None:
        words = words_of(self.rounds, pool, self.rounds[0].plan["known"])
        offer(self.yes, [NONE, *words, UNSEEN][:3])
        set_visible(self.yes, words)
        return self.yes.value if self.yes.index else None

    def _look_ahead(self, fit: Fit) -> None:
        terms = list(fit.coefficients.dropna().index) if fit.model.columns else []
        offer(self.term, [MEAN] * bool(fit.mean.notna().all()) + terms)
        set_visible(self.term, len(self.term.options) > 1)
        term, margins, text = self.term.value, None, ""
        if term is not None and fit.unlabelled:
            margins = fit.margins(None if term == MEAN else term)
            more = min(max(self.budget.value, 0), fit.unlabelled)
            is_share = term == MEAN and fit.model.label == "yes/no"
            now, then = (number(margins[k], 2, is_share) for k in (0, more))
            text = f"On {term}, the margin is ±{now}. With {more:,} more labels, expect ±{then}."
        self.outlook.value = _plots.outlook(fit, margins, term) + paragraph(text)

    def _save_next_sheet(self, name: str) -> Path:
        pool, sheets = self.study.pool.table, list(self.sheets.values())
        sheet = choose_rows(pool, self.fit.model, self.budget.value, after=sheets, rng=0)
        return save_sheet(sheet, name)

    def _save_report(self, name: str) -> Path:
        page = _report.report(self.fit, self.rounds, self.outlook.value, self.yes_word)
        stem = Path(name).name.removesuffix(".html")
        return save_new(page, Path(name).with_name(f"{stem}.html"))

    def _save_predictions(self, name: str) -> Path:
        if (rows := (self.new_rows if self.new_rows.file else self.study.pool).given()) is None:
            raise ValueError("there are no rows to predict: give the pool, or a file of new rows")
        return self.fit.save_predictions(rows, name)


Chooser = Fitter = Study  # the names under which a learner's own copy of Chapter 16 may call it
