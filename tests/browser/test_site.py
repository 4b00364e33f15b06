"""The whole website, in Chromium. It is built once, so every test that needs it is here."""

import json
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from bs4 import BeautifulSoup
from playwright.sync_api import expect
from pypdf import PdfReader
from site_driver import answer, visit, watched_page

from robal_lite._tooling import ROOT, notebook_paths
from robal_lite._tooling.site.build import build_site
from robal_lite._tooling.site.pdf import build_pdf

CHAPTERS = [f"notebooks/{path.stem}.html" for path in notebook_paths()]
PAGES = CHAPTERS + [f"book/{path.stem}.html" for path in sorted((ROOT / "book").glob("*.md"))]
PYTHON_BLOCK = re.compile(r"```python\n(.*?)```", re.S)


@pytest.fixture(scope="module")
def site(chromium, tmp_path_factory):
    build_site(out := tmp_path_factory.mktemp("www") / "sub-path")
    return out


@pytest.fixture(scope="module")
def equations():
    """Counts those of the pages visited, and allows one in twenty to scroll on a phone."""
    yield (counts := Counter())
    assert counts["scroll"] <= max(1, counts["all"] / 20), counts


@pytest.fixture(scope="module")
def soups(site):
    return {name: BeautifulSoup((site / name).read_bytes(), "html.parser") for name in PAGES}


def state(site, row):
    """The frame that a control's explorer shows, the control's text, and whether it is a slider."""
    source, *rest = row.evaluate(
        """async row => {
            const image = row.closest(".explorer").querySelector("img");
            await image.decode();
            return [image.getAttribute("src"), row.innerText, !!row.querySelector("[type=range]")];
        }"""
    )
    return (site / "notebooks" / source).read_bytes(), *rest


def move_every_control(site, page):
    # Handles, since a locator searches the whole chapter again at each use.
    for row in page.query_selector_all(".explorer .control"):
        first, text, is_slider = state(site, row)
        control = row.query_selector("input[type=range], input:checked")
        at_end = control.evaluate("input => input.value === input.max")
        control.press("ArrowLeft" if at_end else "ArrowRight")
        moved, new_text, _ = state(site, row)
        assert moved != first and (new_text != text or not is_slider), text
        page.keyboard.press("ArrowRight" if at_end else "ArrowLeft")
        assert state(site, row)[0] == first, text


def serious_findings(page):
    every_text = page.url.endswith(CHAPTERS[0])  # a sample would miss text that a box overlaps
    page.evaluate(Axe().axe_script)
    return page.evaluate(Path(__file__).with_name("audit.js").read_text("utf-8"), every_text)


def test_the_audit_finds_one_pale_text_among_many(page, address):
    visit(page, address + "book/contributing.html")
    page.locator("article td code").nth(5).evaluate("code => code.style.color = '#ccc'")
    assert [finding[0] for finding in serious_findings(page)] == ["color-contrast"]


@pytest.fixture(scope="module")
def tab(browser, site, address):
    """One tab for all the pages, as a reader has, so that the scripts are compiled once."""
    with watched_page(browser, site, address) as page:
        yield page


@pytest.mark.parametrize("name", PAGES)
def test_a_page_works_in_both_themes_and_on_a_phone(tab, site, address, name, equations):
    (page := tab).set_viewport_size({"width": 1280, "height": 800})
    visit(page, address + name)
    expect(page.locator("article details[open]")).to_have_count(0)
    move_every_control(site, page)

    page.evaluate(
        "document.querySelectorAll('article details:not(.hide)').forEach(d => d.open = 1)"
    )
    broken = "mjx-merror, mjx-mtext[style*=red], article .math:not(:has(mjx-container))"
    assert page.locator(broken).all_text_contents() == []
    assert not re.search(r"\$[^$\n]*[\\^_][^$\n]*\$", page.locator("article").inner_text())
    # Only colours differ between the themes, and these pages have every kind of element.
    if name in (CHAPTERS[0], CHAPTERS[5], "book/welcome.html", "book/api.html"):
        assert serious_findings(page) == []

    page.evaluate("Object.assign(document.documentElement.dataset, {theme: 'dark', mode: 'dark'})")
    page.set_viewport_size({"width": 375, "height": 700})
    page.wait_for_timeout(500)  # the theme animates both changes
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert serious_findings(page) == []

    page.set_viewport_size({"width": 390, "height": 700})
    page.evaluate("async () => { for (const _ of 'abc') await new Promise(requestAnimationFrame) }")
    equations.update(all=page.locator("div.math").count(), scroll=page.locator(".scrolls").count())


def exercises():
    """Each check's name and source, with the code of its solution."""
    for path in notebook_paths():
        cells = nbformat.read(path, as_version=4).cells
        for cell, after in pairwise(cells):
            if "check" in cell.metadata.get("tags", []):
                name = re.search(r"^grade\((\w+)\)", cell.source, re.M)[1]
                yield name, cell.source, "".join(PYTHON_BLOCK.findall(after.source)[:1])


@pytest.mark.usefixtures("npm")
def test_every_exercise_accepts_its_solution_and_rejects_a_wrong_answer(page, soups, address):
    # All the forms on one page, so that Python starts once.
    cells = [c for name in CHAPTERS for c in soups[name].select(".tag_exercise, .tag_check")]
    first = soups[CHAPTERS[0]]
    html = str(first).replace(first.article.decode_contents(), "".join(map(str, cells)))
    page.route(address + CHAPTERS[0], lambda r: r.fulfill(body=html, content_type="text/html"))
    page.set_viewport_size({"width": 390, "height": 800})
    visit(page, address + CHAPTERS[0])

    for name, checking, solution in exercises():
        form = page.locator(f"form#{name}")
        variable = form.get_attribute("data-name")
        if key := json.loads(form.get_attribute("data-key") or "null"):
            assert answer(form, key["expected"]).startswith("Correct."), name
            right = json.loads(key["expected"])
            wrong = str((1.3 * np.array(right) + 1).tolist())
            for typed in (key["expected"], wrong, *(value for _, value in key["mistakes"])):
                exec(checking, names := {variable: eval(typed, {"inf": np.inf})})
                assert answer(form, typed) == repr(names["grade"](names[name])), name
        else:
            assert answer(form, solution).startswith("Correct."), name
            spoiled = (
                f"{solution}\n{variable} = (lambda *_: -7.0) if callable({variable}) else -7.0"
            )
            assert answer(form, spoiled).startswith("Not yet."), name


def test_it_works_from_the_file_system_with_search(page, site):
    page.goto((site / "index.html").as_uri())
    page.wait_for_url("**/welcome.html")
    expect(page.locator(".explorer")).to_have_count(1)
    move_every_control(site, page)
    page.goto((site / "notebooks/06-minimax-imse.html").as_uri())
    expect(page.locator("mjx-container").first).to_be_visible(timeout=60_000)
    page.goto((site / "search.html").as_uri() + "?q=leverage")
    best = page.locator("#search-results li").first
    expect(best.locator("mjx-container").first).to_be_visible(timeout=60_000)
    assert re.match(r"notebooks/05-.*#.", best.locator("a").get_attribute("href"))
    assert "\\" not in page.locator("#search-results").inner_text()


def test_the_menu_opens_on_a_phone(page, address):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(address + CHAPTERS[0])
    page.locator(".primary-toggle:visible").click()
    expect(page.locator(".bd-sidebar-primary a", has_text="Notation")).to_be_visible()


def test_frames_load_on_demand_with_their_neighbours(page, site, address):
    loaded = set()
    page.on("request", lambda r: "/draw-lakes/" in r.url and loaded.add(int(Path(r.url).stem)))
    page.goto(address + "book/welcome.html")
    slider = page.locator(".explorer input")
    slider.scroll_into_view_if_needed()
    here = int(slider.input_value())
    with page.expect_request(f"**/{here + 3}.webp"):
        slider.press("ArrowRight")
    assert {here, here + 1, here + 2} <= loaded <= set(range(here - 2, here + 4))


def test_no_internal_link_is_broken_and_no_outside_one_is_dead(site, soups):
    pages = {(site / name).resolve(): soup for name, soup in soups.items()}
    anchors = {path: {tag["id"] for tag in soup(id=True)} for path, soup in pages.items()}
    for path, soup in pages.items():
        for link in soup("a", href=True):
            url = urlsplit(link["href"])
            if url.scheme:
                assert "executablebooks" not in url.path, link  # Jupyter Book's default repository
                continue
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            assert target.exists(), (path.name, link)
            assert not url.fragment or unquote(url.fragment) in anchors[target], (path.name, link)


def test_the_notebook_to_download_is_the_runnable_one(site, soups):
    for path, name in zip(notebook_paths(), CHAPTERS, strict=True):
        link = soups[name].find("a", class_="btn-download-source-button")["href"]
        assert (site / "notebooks" / link).read_bytes() == path.read_bytes()


def test_the_pdf_has_maths_figures_solutions_and_true_page_numbers(site, tmp_path):
    chapters = "[{file: notebooks/06-minimax-imse}, {file: book/bibliography}]"
    toc = f"{{format: jb-book, root: book/welcome, parts: [{{caption: A, chapters: {chapters}}}]}}"
    (tmp_path / "_toc.yml").write_text(toc)
    build_pdf(tmp_path / "book.pdf", root=tmp_path, site=site)
    pages = PdfReader(tmp_path / "book.pdf").pages
    texts = [" ".join(page.extract_text().split()) for page in pages]
    for listing, entry in [(1, "Takeaways"), (1, "Bibliography"), (2, "Theorem 6.1")]:
        number = int(re.search(rf"{entry}\D+(\d+)", texts[listing])[1])
        assert entry in texts[number - 1] and texts[number - 1].startswith(f"{number} ")
    text = " ".join(texts)
    assert text.count("Solution") >= 4 and "np.cumsum(q[order])" in text
    assert "\\frac" not in text and "\\mathbb" not in text
    assert sum(len(page.images) for page in pages) >= len(list(site.glob("_frames/06-*/*/")))
