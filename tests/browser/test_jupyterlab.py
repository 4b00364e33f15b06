"""The notebooks in a real JupyterLab, started by `robal lab`."""

import sys
import urllib.error
import urllib.request
from itertools import cycle
from pathlib import Path
from urllib.parse import urlsplit

import jupyterlab_driver as lab
import pytest
from playwright.sync_api import expect

from robal_lite._tooling import notebook_paths
from robal_lite._tooling.delivery import Record
from robal_lite._tooling.handout import RECORD, hand_out

expect.set_options(timeout=30_000)
FORWARD = ["Space", "ArrowRight", "PageDown", "ArrowDown"]
BACK = ["Shift+Space", "ArrowLeft", "PageUp", "ArrowUp"]
READOUT = "widget-readout"
SOURCES = "jupyterapp.shell.currentWidget.model.toJSON().cells.map(cell => cell.source)"
UNFOLD_AND_COUNT_EXPLORERS = """() => {
    document.querySelector(".robal-slide details")?.toggleAttribute("open");
    return document.querySelectorAll(".robal-slide .robal-explorer").length;
}"""


def test_the_server_keeps_its_token_and_opens_at_the_start(lab_server, lab_page):
    url = urlsplit(lab_server["url"])
    assert url.hostname in ("localhost", "127.0.0.1") and len(lab_server["token"]) >= 32
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(f"http://{url.netloc}/api/contents")
    lab_page.goto(f"http://{url.netloc}/?token={lab_server['token']}")
    expect(lab_page.locator(".jp-Notebook h1")).to_contain_text("1. Why choose?")


@pytest.fixture(scope="module")
def window(browser, lab_server):
    """One JupyterLab for many tests, as a learner has. It is slow to load."""
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.set_default_timeout(240_000)
    page.goto(f"{lab_server['url']}lab/workspaces/chapters?token={lab_server['token']}")
    page.wait_for_function("window.jupyterapp?.restored.then(() => true)")
    yield page
    page.close()


@pytest.fixture
def opened(window):
    """Opens a chapter there, and afterwards closes it and any other."""

    def opening(name):
        lab.command(window, "docmanager:open", path=f"notebooks/{name}.ipynb")
        lab.wait_for_kernel(window)
        return window

    yield opening
    lab.close_all(window)


@pytest.mark.parametrize("name", [p.stem for p in notebook_paths() if p.name[0].isdigit()])
def test_a_chapter_runs_its_sliders_work_and_its_slides_fit(opened, name):
    lab.run_all(window := opened(name))
    window.keyboard.press("Alt+r")
    too_tall, explorers = [], 0
    for start, key in zip(lab.slide_starts(window), cycle(FORWARD), strict=False):
        for place in range(window.evaluate(UNFOLD_AND_COUNT_EXPLORERS)):
            explorers += 1
            explorer = window.locator(".robal-slide .robal-explorer").nth(place)
            image = explorer.locator("img")
            before = image.get_attribute("src")
            window.keyboard.press("Tab")  # or the arrow would go to the next slide
            lab.nudge(explorer)
            expect(image).not_to_have_attribute("src", before)
            image.click()  # which gives the arrows back to the slides
        slide = lab.on_screen(window)
        assert slide["start"] == start and slide["text"] and not slide["faults"], slide
        too_tall += [(start, slide["overflow"])] * (slide["overflow"] > 0)
        window.keyboard.press(key)
    assert not too_tall and explorers >= 4


def test_a_lecture_by_keyboard_clicker_and_mouse(opened):
    def press(*keys):
        for key in keys:
            lab_page.keyboard.press(key)
        return starts.index(lab.on_screen(lab_page)["start"])

    lab_page = opened("05-misspecification")
    starts, cells = lab.slide_starts(lab_page), lab_page.evaluate(SOURCES)
    lab_page.get_by_role("button", name="Present").click()  # which runs the chapter
    lab_page.locator(".robal-slide h1").dblclick()
    expect(lab_page.locator(".robal-slide h1")).to_be_visible()
    assert press() == 0 and press("PageUp") == 0 and press("End", "Space") == len(starts) - 1
    for slide, key in zip(range(len(starts) - 2, -1, -1), cycle(BACK), strict=False):
        assert press(key) == slide
    assert press("F5", "a", "d", "d", "x", "b", "b", *FORWARD) == 4

    handle, readout = (lab_page.locator(f".robal-slide .{c}") for c in ("noUi-handle", READOUT))
    handle.hover()
    lab_page.mouse.down()
    lab_page.mouse.move(1200, 300, steps=3)
    lab_page.mouse.up()
    dragged = readout.inner_text()
    assert [press(key) for key in ("ArrowRight", "ArrowLeft")] == [5, 4]
    assert press("Shift+Tab", "ArrowLeft") == 4  # reached by Tab, a slider has the arrows
    expect(readout).not_to_have_text(dragged)
    assert press("Tab", "Tab", "Enter") == 4
    expect(lab_page.locator(".robal-slide .mod-active")).to_have_text("plateau")
    assert press("Space") == 5

    lab_page.keyboard.press("Escape")
    expect(lab_page.get_by_role("button", name="Present")).to_be_in_viewport()
    expect(lab_page.locator(".jp-Cell.jp-mod-active")).to_be_in_viewport()
    assert lab_page.evaluate(SOURCES) == cells

    press("Alt+r", "Home", "Space")
    lab_page.locator(".robal-slide").get_by_role("link", name="Nie (2015)").click()
    expect(lab_page.locator(".robal-deck")).to_have_count(0)
    expect(lab_page.locator("h2:visible", has_text="Robust design")).to_be_in_viewport()


def test_dragging_never_blanks_the_figure_and_leaves_no_backlog(opened):
    lab.run_all(lab_page := opened("06-minimax-imse"))
    explorer = lab.scroll_to(lab_page, "def draw_minimax").locator(".robal-explorer")
    lab.settle(explorer)
    track = explorer.locator(".noUi-base").bounding_box()
    explorer.evaluate(
        """box => {
            const image = box.querySelector("img");
            window.seen = {frames: 0, heights: new Set()};
            image.addEventListener("load", () => seen.frames++);
            const watch = () => seen.heights.add(box.offsetHeight) && requestAnimationFrame(watch);
            watch();
        }"""
    )
    explorer.locator(".noUi-handle").hover()
    lab_page.mouse.down()
    lab_page.mouse.move(track["x"] + track["width"] + 20, track["y"], steps=8)
    lab_page.mouse.up()
    expect(explorer.locator(".widget-readout")).to_have_text("1.00")
    lab.wait_for_kernel(lab_page)

    # A hundred moves in one instant, faster than any hand: only the first and last are drawn.
    lab_page.wait_for_timeout(1000)
    before = lab_page.evaluate("seen.frames")
    explorer.locator(".noUi-handle").evaluate(
        """handle => { for (let i = 0; i < 100; i++)
            handle.dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowLeft"})) }"""
    )
    expect(explorer.locator(".widget-readout")).to_have_text("0.00")
    lab_page.wait_for_function(f"seen.frames > {before}")
    lab.wait_for_kernel(lab_page)
    lab_page.wait_for_timeout(1000)
    assert lab_page.evaluate("seen.frames") - before <= 3
    assert lab_page.evaluate("seen.heights.size") == 1


def test_solutions_start_folded_and_links_open_their_targets(opened):
    lab_page = opened("01-why-choose")
    solution = lab.scroll_to(lab_page, "<summary>Solution</summary>\n\nAveraging")
    expect(solution.locator("details p").first).to_be_hidden()
    solution.locator("summary").click()
    expect(solution.locator("details mjx-container").first).to_be_visible()
    for text, heading in [("Nie (2015)", "Robust design"), ("Chapter 5", "5. When the model")]:
        lab.command(lab_page, "docmanager:open", path="notebooks/01-why-choose.ipynb")
        lab.scroll_to(lab_page, "## Further reading").get_by_role("link", name=text).click()
        expect(lab_page.locator(":is(h1, h2):visible", has_text=heading)).to_be_in_viewport()


def test_a_saved_notebook_shows_its_figures_when_reopened(lab_server, lab_page):
    lab.open_notebook(lab_page, lab_server, "05-misspecification")
    lab.run_all(lab_page)
    expect(lab.scroll_to(lab_page, "def draw_best_line").locator("img")).to_be_visible()
    for _ in range(2):  # the second time, it is saved without having been run
        lab.command(lab_page, "docmanager:save")
        lab_page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
        lab.open_notebook(lab_page, lab_server, "05-misspecification")
        image = lab.scroll_to(lab_page, "def draw_best_line").locator("img")
        expect(image).to_have_js_property("naturalWidth", 960)
        expect(lab_page.get_by_text("model not found")).to_have_count(0)


def test_a_second_start_returns_to_the_open_chapter_and_tells_of_an_upgrade(browser, tmp_path):
    page, course = browser.new_page(), tmp_path / "course"
    with lab.serve(tmp_path) as server:
        lab.open_notebook(page, server, "01-why-choose")
        with page.expect_request(
            lambda request: "03-equiv" in (request.post_data or "") and "workspaces" in request.url
        ) as saving:
            lab.command(page, "docmanager:open", path="notebooks/03-equivalence.ipynb")
        saving.value.response()
        lab.wait_for_kernel(page)
        lab.command(page, "docmanager:save")
        page.goto("about:blank")
    assert hand_out(course) == [] and not Record.read(course / RECORD).foreign(
        {f"notebooks/{path.name}": b"newer" for path in notebook_paths()}
    )
    (course / RECORD).unlink()
    (course / "book/welcome.md").write_text("mine")
    with lab.serve(tmp_path) as server:
        page.goto(f"{server['url']}?token={server['token']}")
        expect(page.locator(".jp-Notebook:visible h1")).to_contain_text("3. ")
        expect(page.get_by_text("A newer version exists")).to_be_visible()
    page.close()


def test_our_settings_reach_no_other_server():
    shared = [Path(sys.prefix, top, "jupyter") for top in ("share", "etc")]
    assert not [path for top in shared for path in top.rglob("*robal*")]
