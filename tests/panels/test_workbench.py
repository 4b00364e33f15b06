"""The study's panel, driven through its widgets."""

import base64
import html
import io
import re
from datetime import datetime

import ipywidgets as widgets
import numpy as np
import pandas as pd
import pytest

import robal_lite as rl
from robal_lite.panels import _forms, _plots
from robal_lite.teaching import workbench

NAME = "<b>$x^2$</b>"


@pytest.fixture
def pool(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    pool = pd.DataFrame({"id": [f"p{i}" for i in range(200)], NAME: rng.normal(5, 1, 200).round(3)})
    pool["soil"] = ["clay", "<i>sand</i>"] * 99 + ["Clay", "peat"]
    pool["day"] = pd.date_range("2024-01-01", periods=200).strftime("%d/%m/%Y")
    pool.to_csv("pool.csv", index=False)
    return pool


@pytest.fixture
def study(pool):
    study = workbench.Study()
    study.pool.name.value = "pool.csv"
    study.start.form.numeric.value = [NAME]
    return study


def upload(box, name, content):
    details = {"name": name, "type": "", "size": len(content), "last_modified": datetime.now()}
    box.upload.value = [details | {"content": memoryview(content)}]


def shown(widget):
    """The widgets that a person can see, counting those in folded sections."""
    if widget.layout.display != "none":
        yield widget
        for child in getattr(widget, "children", ()):
            yield from shown(child)


def words(study):
    texts = [each.value for each in shown(study.widget) if isinstance(each, widgets.HTML)]
    assert not re.search("<[bi]>", "".join(texts)) and "Unexpected" not in "".join(texts), texts
    return html.unescape(re.sub("<[^>]+>", " ", " ".join(texts)))


def come_back(study, sheet, labels):
    study.step.index = 1
    upload(study.results.sheet, "back.csv", sheet.assign(label=labels).to_csv(index=False).encode())


def test_the_sheet_is_that_of_choose_rows_and_a_second_click_is_harmless(study, pool):
    study.start.form.categorical.value = ["soil"]
    study.start.budget.value = 25
    out = study.start.outs[0]
    out.button.click()
    out.button.click()
    expected = rl.choose_rows(pool, rl.Model([NAME], ["soil"], rare=5), 25, rng=0)
    assert rl.read_sheet("round-1.xlsx")["pool_row"].equals(expected["pool_row"])
    link = base64.b64decode(re.search('base64,([^"]+)', out.report.value)[1])
    assert "Saved" in words(study) and len(pd.read_excel(io.BytesIO(link))) == 25
    study.start.budget.value = 30
    out.button.click()
    assert "choose a new name" in words(study) and len(rl.read_sheet("round-1.xlsx")) == 25


def test_each_step_shows_only_what_it_needs(study):
    form = study.start.form
    assert not {form.rare, form.dayfirst, form.missing} & set(shown(study.widget))
    form.numeric.value, form.categorical.value = [NAME, "day"], ["soil"]
    assert {form.rare, form.dayfirst} <= set(shown(study.widget)) and "+ day +" in words(study)
    study.start.question.index = 1
    assert form.numeric not in shown(study.widget) and "model: mean" in words(study)


def test_every_input_has_a_name(study):
    come_back(study, study.start.sheet, np.arange(60))
    for study.step.index in (0, 1):
        inputs = [each for each in shown(study.widget) if isinstance(each, widgets.ValueWidget)]
        assert all(e.description or isinstance(e, widgets.HTML) or e is study.step for e in inputs)


def test_an_error_hides_the_old_sheet(study):
    study.start.budget.value = 201
    assert "only 200 rows" in words(study) and study.start.outs[0].button not in shown(study.widget)
    study.start.budget.value, study.start.form.categorical.value = 20, ["id"]
    assert "like an identifier" in words(study)


def test_options_do_not_carry_over_to_another_file(study):
    upload(study.pool, "a.csv", b"id;x\na;1.125\nb;2.250\nc;3.500\n")
    assert "decimal=" in words(study) and study.pool.more.selected_index == 0
    study.pool.options["decimal"].value, study.pool.options["footer"].value = ",", "1"
    assert study.pool.table["x"].tolist() == [1125, 2250]
    upload(study.pool, "a.csv", b"id,x\na,1.125\nb,2.5\n")
    assert study.pool.table["x"].tolist() == [1.125, 2.5]
    study.pool.options["header"].value = "two"
    assert "whole number" in words(study)


def test_read_never_serves_an_old_upload(study, pool):
    upload(study.pool, "pool.csv", b"id,x\na,1\nb,2\n")
    study.pool.button.click()
    assert study.pool.table is None and "No file is in use" in words(study)
    study.pool.name.value = '"pool.csv"'
    pool[:50].to_csv("pool.csv", index=False)
    study.pool.button.click()
    assert len(study.pool.table) == 50


def test_a_worksheet_is_picked_from_a_menu(study, pool):
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        pool.to_excel(writer, sheet_name="All", index=False)
        pool[:9].to_excel(writer, sheet_name="Some", index=False)
    upload(study.pool, "two.xlsx", book.getvalue())
    study.pool.options["worksheet"].label = "'Some'"
    assert len(study.pool.table) == 9


def test_a_sheet_s_messages_advise_only_what_the_panel_offers(study):
    sheet, results = study.start.sheet, study.results
    come_back(study, sheet, ["1,250", "oops", "3x"] + [2] * 57)
    assert "row 3 ('oops'), row 4 ('3x')" in words(study)
    come_back(study, sheet, [None, *np.sin(range(59))])
    assert "partial=True" in words(study) and "row 2" in words(study)
    assert results.partial in shown(study.widget)
    results.partial.value = True
    assert "from 59 labels" in words(study) and "may bias the fit" in words(study)
    come_back(study, sheet, np.sin(range(60)))
    assert "from 60 labels" in words(study) and results.partial not in shown(study.widget)


def test_a_wrong_pool_is_named_and_the_sheet_alone_still_gives_a_fit(study, pool):
    come_back(study, study.start.sheet, np.sin(range(60)))
    upload(study.pool, "less.csv", pool[1:].to_csv(index=False).encode())
    assert "had 200 rows and now has 199" in words(study)
    come_back(alone := workbench.Study(), study.start.sheet, np.sin(range(60)))
    assert "from 60 labels" in words(alone) and alone.results.budget not in shown(alone.widget)


def test_more_labels_add_to_those_paid_for_and_every_result_saves(study, pool):
    results = study.results
    come_back(study, study.start.sheet, np.sin(range(60)))
    results.budget.value = 30
    assert "With 30 more labels, expect" in words(study)
    results.outs[0].button.click()
    come_back(study, rl.read_sheet("round-2.xlsx"), np.cos(range(30)))
    assert "from 90 labels" in words(study) and results.outs[0].name.value == "round-3.xlsx"
    upload(results.new_rows, "new.csv", pool[:3].to_csv(index=False).encode())
    for out in results.outs[1:]:
        out.button.click()
    assert rl.read_pool("coefficients.csv")["term"].tolist() == ["intercept", NAME]
    assert len(rl.read_pool("predictions.csv")) == 3
    with open("report.html", encoding="utf-8") as file:  # noqa: PTH123
        page = file.read()
    assert all(part in page for part in ("60 + 30", "Raj, D.", "data:image/png", "largest misses"))
    assert not re.search("<b>|<script|https?:", page)


def test_a_sheet_of_another_study_replaces_those_in_hand(study, pool):
    come_back(study, study.start.sheet, np.sin(range(60)))
    study.results.outs[0].button.click()
    come_back(study, rl.read_sheet("round-2.xlsx"), np.cos(range(60)))
    come_back(
        study, rl.choose_rows(pool, rl.Model("day", squares="day"), 20, rng=1), np.sin(range(20))
    )
    assert "from 20 labels" in words(study) and "years of day²" in words(study)
    assert study.results.form.dayfirst.label == "As the dates show"


def test_a_target_can_be_removed_and_a_mistyped_one_is_not_passed_over(study, pool):
    start, plain = study.start, study.start.sheet
    start.target.name.value = "no-such.csv"
    assert "press Remove" in words(study) and start.outs[0].button not in shown(study.widget)
    upload(start.target, "high.csv", pool[pool[NAME] > 5].to_csv(index=False).encode())
    start.question.index = 1
    assert start.form.numeric in shown(study.widget) and start.sheet[NAME].median() > 5.3
    come_back(study, start.sheet, np.sin(range(60)))
    assert "for the target table" in words(study)
    study.step.index = start.question.index = 0
    start.target.remove.click()
    assert start.sheet.equals(plain)


def test_mistyped_new_rows_do_not_save_the_pool_s_predictions(study):
    come_back(study, study.start.sheet, np.sin(range(60)))
    study.results.new_rows.name.value = "no-such.csv"
    study.results.outs[3].button.click()
    assert "Saved" not in words(study) and "could not be read" in words(study)


def test_only_remove_drops_the_rounds_in_hand(study):
    come_back(study, study.start.sheet, np.sin(range(60)))
    study.results.sheet.button.click()
    assert "In hand: round 1" in words(study)
    study.results.sheet.remove.click()
    assert "In hand" not in words(study)


def test_a_lone_word_may_mean_no_and_a_later_round_may_bring_the_other(study):
    study.start.form.label.value, results = "yes/no", study.results
    come_back(study, study.start.sheet, "well")
    results.yes.index = 2
    assert "The share of yes is 0.0%" in words(study)
    results.outs[0].button.click()
    come_back(study, rl.read_sheet("round-2.xlsx"), ["sick", "well"] * 30)
    results.yes.value = "sick"
    assert results.fit.y.sum() == 30 and re.search(r"margin is ±[\d.]+%", words(study))


def test_large_amounts_are_written_out(study):
    come_back(study, study.start.sheet, 250_000 + 9_000 * np.sin(range(60)))
    assert f"is {study.results.fit.mean['estimate']:,.0f} (" in words(study)
    assert "e+" not in words(study)


def test_dates_are_plotted_as_years(pool, monkeypatch):
    monkeypatch.setattr(_plots, "picture", lambda *_, x, **__: x)
    assert _plots.chosen_rows(pool, rl.Model("day"), None).between(2023.99, 2024.6).all()


def test_a_large_file_is_saved_but_not_put_in_a_link(study, monkeypatch):
    monkeypatch.setattr(_forms, "MAX_DOWNLOAD_BYTES", 10)
    study.start.outs[0].button.click()
    assert "Saved" in words(study) and "Download" not in words(study)


def test_rounds_stacked_in_one_file_are_held_apart(study, pool):
    a = study.start.sheet.assign(label=np.sin(range(60)))
    b = rl.choose_rows(pool, rl.Model(NAME), 20, after=a, rng=0).assign(label=np.cos(range(20)))
    come_back(study, a, a["label"])
    come_back(study, both := pd.concat([b, a], ignore_index=True), both["label"])
    assert "from 80 labels" in words(study) and study.results.outs[0].name.value == "round-3.xlsx"
    come_back(study, b, [99, *b["label"][1:]])
    assert "from 80 labels" in words(study) and "round 2, row 2 " in words(study)


def test_a_changed_model_does_not_carry_over_to_another_study(study, pool):
    come_back(study, study.start.sheet, np.sin(range(60)))
    study.results.form.terms.value = [f"{NAME}²"]
    come_back(study, rl.choose_rows(pool, rl.Model(NAME), 20, rng=1), np.sin(range(20)))
    assert study.results.fit.model == rl.Model(NAME)


def test_a_change_of_model_keeps_an_interaction_given_in_either_order(study, pool):
    model = rl.Model([NAME, "day"], interactions=[("day", NAME)])
    come_back(study, rl.choose_rows(pool, model, 20, rng=0), np.sin(range(20)))
    study.results.form.terms.value += ("day²",)
    assert study.results.fit.model.interactions == ((NAME, "day"),)


def test_partial_is_offered_for_labels_marked_na(study):
    study.start.form.label.value = "yes/no"
    come_back(study, study.start.sheet, ["yes", "no"] * 29 + ["NA"] * 2)
    assert "partial=True" in words(study) and study.results.partial in shown(study.widget)


def test_dates_with_the_month_first_are_offered(study, pool):
    pool["day"] = pd.date_range("2024-01-10", periods=200).strftime("%m/%d/%Y")
    upload(study.pool, "us.csv", pool.to_csv(index=False).encode())
    assert "day" in study.start.form.numeric.options


def test_the_report_says_which_word_was_yes(study, tmp_path):
    study.start.form.label.value = "yes/no"
    come_back(study, study.start.sheet, ["sick", "well"] * 30)
    study.results.yes.value = "well"
    study.results.outs[1].button.click()
    assert "“well” counted as yes" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_change_of_model_keeps_the_sheet_s_own_threshold_for_rare_levels(study, pool):
    sheet = rl.choose_rows(pool, rl.Model([NAME], ["soil"], rare=20), 60, rng=0)
    come_back(study, sheet, np.sin(range(60)))
    study.results.form.terms.value = [f"{NAME}²"]
    assert study.results.fit.model == rl.Model([NAME], ["soil"], [NAME], rare=20)
    assert "20 rows or fewer" in study.results.form.rare.description


def test_a_report_keeps_a_name_with_a_dot_in_it(study, tmp_path):
    come_back(study, study.start.sheet, np.sin(range(60)))
    (out := study.results.outs[1]).name.value = "report v1.2"
    out.button.click()
    assert [path.name for path in tmp_path.glob("*.html")] == ["report v1.2.html"]
