"""Whole studies in a real browser, with a new server for each visit."""

import os
import subprocess
from contextlib import contextmanager

import jupyterlab_driver as lab
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import robal_lite as rl

PRICE = "$x^2$ <b>price</b>"
PATIENCE = 25_000  # ms; a first import is slow on a busy machine


class Visit:
    """The panel, as a person uses it."""

    def __init__(self, page, downloads):
        self.page, self.downloads = page, downloads
        self.panel = page.locator(".robal-workbench")

    def says(self, text):
        expect(self.panel).to_contain_text(text, timeout=PATIENCE, use_inner_text=True)

    def upload(self, box, path):
        with self.page.expect_file_chooser() as dialog:
            self.panel.locator(f".robal-{box}").get_by_role("button", name="Upload").click()
        dialog.value.set_files(path)

    def field(self, label):
        return self.panel.get_by_label(label, exact=True).filter(visible=True)

    def type(self, label, text):
        self.field(label).fill(text)
        self.field(label).press("Enter")

    def pick(self, label, *options):
        self.field(label).select_option(label=[text.replace(" ", "\xa0") for text in options])

    def come_back(self, pool, *sheets):
        self.panel.get_by_role("button", name="Come back with labels").click()
        self.type("Pool", pool)
        self.says(f"Read {pool}")
        for path in sheets:
            self.upload("labelled-sheet", path)
            self.says(f"Read {path.name}")

    def save(self, what):
        box = self.panel.locator(f".robal-save-{what}")
        box.get_by_role("button", name="Save").dblclick()
        lab.wait_for_kernel(self.page)
        with self.page.expect_download() as download:
            box.get_by_role("link", name="Download").click()
        download.value.save_as(path := self.downloads / download.value.suggested_filename)
        return path


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "course").mkdir()
    return tmp_path / "course"


@pytest.fixture
def visit(browser, folder):
    @contextmanager
    def visiting():
        with lab.serve(folder.parent, subcommand="study") as server:
            page = browser.new_page(viewport={"width": 1100, "height": 900})
            page.goto(f"{server['url']}?token={server['token']}")
            (person := Visit(page, folder.parent)).says("Your table")
            yield person
            page.close()

    return visiting


def filled(path, labels):
    """The sheet as it comes back: labelled, sorted, and in another format."""
    sheet = pd.read_excel(path).sort_values("pool_row")
    sheet["label"] = np.asarray(labels)[sheet["pool_row"]]
    sheet.to_csv(back := path.with_name(f"{path.stem}-labelled.csv"), sep="\t", index=False)
    return back


def test_a_numeric_study_with_gaps_and_a_slip(visit, folder, tmp_path):
    rng = np.random.default_rng(0)
    pool = pd.DataFrame({"plot": [f"{i:04d}" for i in range(300)]})
    pool[PRICE], pool["soil"] = rng.normal(20, 5, 300).round(2), ["=1+1", "<i>clay</i>"] * 150
    labels = (pool[PRICE] ** 2 / 10 + rng.normal(size=300)).round(1)
    pool.loc[[3, 40], PRICE] = np.nan
    pool.to_csv(folder / "plots.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    (big := tmp_path / "padded.csv").write_bytes(  # past Jupyter's default limit of 10 MiB
        (folder / "plots.csv").read_bytes() + (b" " * 999 + b"\n") * 12_000
    )
    with visit() as person:
        person.upload("pool", big)
        person.says("300 rows and 3 columns.")
        person.pick("Numbers and dates", PRICE)
        person.says(f"for the model: {PRICE}.")
        person.pick("Categories", "soil")
        person.says(f"for the model: {PRICE} + soil.")
        person.field("Categories").press("x")  # in a notebook, this key cuts the cell
        person.type("Labels to buy now", "24")
        person.says("Chose 24 of 300 rows")
        expect(person.panel.locator("img")).to_be_visible()
        expect(person.panel.locator("table b, table i, mjx-container")).to_have_count(0)
        sent = person.save("sheet")
    assert sorted(path.name for path in folder.iterdir()) == ["plots.csv", "round-1.xlsx"]

    slip = sorted(set(pd.read_excel(sent)["pool_row"]) - {3, 40})[4]
    with visit() as person:
        person.come_back("plots.csv", filled(sent, labels * (1 + 9 * (pool.index == slip))))
        expect(person.panel.locator("table").last.locator("td").nth(1)).to_have_text(str(slip))
        person.upload("labelled-sheet", back := filled(sent, labels))
        person.says("bend away from the model")
        person.says("2 rows of the pool have an empty cell")
        person.panel.get_by_text("Change the model").click()
        person.pick("More terms", f"{PRICE}²")
        person.says("found none")
        predictions, report = rl.read_pool(person.save("predictions")), person.save("report")
    fit = rl.fit_sheet(rl.read_sheet(back), pool, model=rl.Model([PRICE], ["soil"], [PRICE]))
    assert predictions["plot"].equals(pool["plot"])
    np.testing.assert_allclose(predictions[["prediction", "standard_error"]], fit.predict(pool))
    text = report.read_text("utf-8")
    assert f"{fit.mean['estimate']:.5g}" in text and "Nie, R." in text and "<b>price" not in text


def test_a_yes_or_no_study_over_two_rounds(visit, folder):
    rng = np.random.default_rng(1)
    pool = pd.DataFrame({"age": rng.integers(20, 80, 500)})
    truth = rng.random(500) < 1 / (1 + np.exp((50 - pool["age"]) / 8))
    words = np.where(truth, rng.choice(["Sick", "sick"], 500), "WELL")
    pool.to_excel(folder / "people.xlsx", index=False)
    with visit() as person:
        person.type("Pool", "people.xlsx")
        person.pick("Each label is", "Yes or no")
        person.pick("Numbers and dates", "age")
        person.says("Chose 60 of 500")
        sheets = [filled(person.save("sheet"), words)]
    for count in (60, 120):
        with visit() as person:
            person.come_back("people.xlsx", *sheets)
            person.says("say which means yes")
            person.pick("Which means yes=", "sick")
            person.says(f"from {count} labels")
            fit = rl.fit_sheet([rl.read_sheet(path) for path in sheets], pool, yes="sick")
            person.says(f"The share of yes is {fit.mean['estimate']:.1%}")
            sheets.append(filled(person.save("next-sheet"), words))
    assert pd.concat(map(rl.read_sheet, sheets))["pool_row"].nunique() == 180


@pytest.mark.skipif(not os.environ.get("ROBAL_OFFICE"), reason="ROBAL_OFFICE names no LibreOffice")
def test_an_audit_of_a_classifier_whose_sheet_passes_through_libreoffice(visit, folder, tmp_path):
    office = os.environ["ROBAL_OFFICE"]
    rng = np.random.default_rng(2)
    pool = pd.DataFrame({"length": rng.normal(5, 1, 800).round(2), "sure": rng.beta(5, 1, 800)})
    right = rng.random(800) < pool["sure"]
    pool.to_csv(folder / "texts.csv", index=False)
    with visit() as person:
        person.type("Pool", "texts.csv")
        person.pick("I want to know", "One number: a mean or a share")
        person.pick("Each label is", "Yes or no")
        person.panel.get_by_text("I also have").click()
        person.pick("Machine's prediction", "sure")
        person.type("Labels to buy now", "80")
        person.says("Chose 80 of 800")
        sheet = pd.read_excel(person.save("sheet"))
    assert "sure" not in sheet
    sheet["label"] = np.where(right[sheet["pool_row"]], "Yes", "no")
    sheet.to_excel(tmp_path / "audit.xlsx", index=False)
    command = [office, f"-env:UserInstallation={(tmp_path / 'office').as_uri()}", "--headless"]
    command += ["--convert-to", "csv:Text - txt - csv (StarCalc):59,34,76", "audit.xlsx"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"LC_ALL": "de_DE.UTF-8"}, check=True)
    assert ";0,0" in (tmp_path / "audit.csv").read_text("utf-8")
    mean = rl.fit_sheet(sheet, pool).mean
    assert mean["low"] < right.mean() < mean["high"]
    with visit() as person:
        person.come_back("texts.csv", tmp_path / "audit.csv")
        person.says("{estimate:.1%} (95%: {low:.1%} to {high:.1%})".format(**mean))


def test_private_rows_never_reach_the_notebook(lab_page, lab_server, lab_home, tmp_path):
    settings = lab_home / "config/lab/user-settings/@jupyter-widgets/jupyterlab-manager"
    settings.mkdir(parents=True)
    (settings / "plugin.jupyterlab-settings").write_text('{"saveState": true}')
    (tmp_path / "pool.csv").write_text("name,age\n" + "".join(f"Secret,{i}\n" for i in range(99)))
    lab.open_notebook(lab_page, lab_server, "16-your-data")
    lab.scroll_to(lab_page, "workbench.Study()").locator(".cm-content").click()
    lab.command(lab_page, "notebook:run-cell")
    person = Visit(lab_page, tmp_path)
    person.upload("pool", tmp_path / "pool.csv")
    person.says("Secret")
    lab.command(lab_page, "docmanager:save")
    saved = (lab_home / "course/notebooks/16-your-data.ipynb").read_text("utf-8")
    assert "nbconvert_exporter" in saved and "Secret" not in saved
