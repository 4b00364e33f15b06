"""Starts `robal lab` and drives it as a learner would. Shared by tests and benchmarks."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

WIDGET_IMAGE = ".jp-OutputArea img.widget-image"


@contextmanager
def serve(home, python=sys.executable, subcommand="lab"):
    """Run `robal lab` with Jupyter's settings kept inside `home`; yield its server's details."""
    runtime = home / "runtime"
    for stale in runtime.glob("jpserver-*"):
        stale.unlink()
    environment = os.environ | {
        "JUPYTER_RUNTIME_DIR": str(runtime),
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "JUPYTER_DATA_DIR": str(home / "data"),
    }
    settings = home / "config/lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True, exist_ok=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    command = [python, "-m", "robal_lite", subcommand, str(home / "course"), "--no-browser"]
    command += ["--allow-root", "--LabApp.expose_app_in_browser=True", "--LabApp.news_url=None"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    command += ["--LabApp.extension_manager=readonly"]
    with socket.create_server(("127.0.0.1", 0)) as spare:  # two servers would race for 8888
        port = spare.getsockname()[1]
    command += [f"--port={port}"]
    with (home / "log").open("w") as log:
        process = subprocess.Popen(command, env=environment, cwd=home, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 180
        while not is_listening(port):  # Jupyter writes its details a moment before it listens
            assert process.poll() is None and time.monotonic() < deadline, (
                home / "log"
            ).read_text()
            time.sleep(0.2)
        yield json.loads(next(runtime.glob("jpserver-*.json")).read_text())
    finally:
        process.terminate()
        process.wait(60)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def command(page, name, **arguments):
    script = "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }"
    page.evaluate(script, [name, arguments])


def open_notebook(page, server, name):
    """Load JupyterLab afresh, with this notebook alone."""
    page.set_default_timeout(240_000)
    origin = "{0.scheme}://{0.netloc}".format(urlsplit(server["url"]))
    page.goto(f"{origin}/lab/tree/notebooks/{name}.ipynb?reset&token={server['token']}")
    wait_for_kernel(page)


def close_all(page):
    """Stop the kernels and close the tabs, with nothing saved."""
    page.keyboard.press("Escape")
    page.evaluate(
        """async () => {
            for (const tab of [...jupyterapp.shell.widgets("main")]) {
                await tab.sessionContext?.shutdown();
                tab.dispose();
            }
        }"""
    )


def wait_for_kernel(page):
    page.wait_for_function(
        """() => {
            const kernel = window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel;
            return kernel?.status === "idle" && kernel.connectionStatus === "connected";
        }""",
        polling=100,
    )


def run_all(page):
    command(page, "notebook:run-all-cells")
    wait_for_kernel(page)
    outputs = page.evaluate(
        "jupyterapp.shell.currentWidget.model.toJSON().cells.flatMap(c => c.outputs ?? [])"
    )
    errors = [output for output in outputs if output["output_type"] == "error"]
    assert not errors, errors


def scroll_to(page, text):
    """Bring the first cell whose source holds `text` into view, and return it."""
    index = page.evaluate(
        """async text => {
            const notebook = jupyterapp.shell.currentWidget.content;
            const index = notebook.widgets.findIndex(
                cell => cell.model.sharedModel.source.includes(text));
            await notebook.scrollToItem(index, "start");
            return index;
        }""",
        text,
    )
    return page.locator(f".jp-Notebook:visible .jp-Cell[data-windowed-list-index='{index}']")


def settle(element):
    """Hold an element in view until it is still: the cells around it lay out only as they near."""
    element.evaluate(
        """async element => {
            for (let still = 0, last; still < 30; ) {
                element.scrollIntoView({block: "nearest"});
                await new Promise(requestAnimationFrame);
                const {y} = element.getBoundingClientRect();
                [still, last] = [y === last ? still + 1 : 0, y];
            }
        }"""
    )


def slide_starts(page):
    """The position in the open notebook of each slide's first cell."""
    return page.evaluate(
        """() => jupyterapp.shell.currentWidget.model.toJSON().cells.flatMap(
            (cell, i) => cell.metadata.slideshow?.slide_type === "slide" ? [i] : [])"""
    )


def on_screen(page):
    """What the slide shows. `start` is its first cell's position, and `overflow` is in pixels."""
    return page.evaluate(
        """async () => {
            await new Promise(requestAnimationFrame);
            const cells = jupyterapp.shell.currentWidget.content.widgets.map(cell => cell.node);
            const shown = cells.filter(cell => cell.checkVisibility());
            const all = selector => shown.flatMap(cell => [...cell.querySelectorAll(selector)]);
            const [first, last] = [shown[0], shown.at(-1)].map(c => c.getBoundingClientRect());
            const overflow = Math.max(0, -first.top) + Math.max(0, last.bottom - innerHeight);
            const labels = all(".robal-explorer .widget-html-content");
            const cut = labels.filter(label => label.scrollWidth > label.clientWidth + 1);
            const errors = all("mjx-merror, mjx-mtext[style*=red], .jupyter-widgets-error-widget");
            return {
                start: cells.indexOf(shown[0]),
                overflow: Math.floor(overflow),
                text: shown.map(cell => cell.innerText).join("").trim(),
                faults: [...cut, ...errors].map(each => each.outerHTML),
            };
        }"""
    )


def nudge(explorer):
    """Move an explorer's first slider by one position, or else press another of its buttons."""
    handles = explorer.locator(".noUi-handle")
    if handles.count() == 0:
        explorer.locator("button:not(.mod-active)").first.click()
        return
    position, end = (handles.first.get_attribute(f"aria-value{k}") for k in ("now", "max"))
    handles.first.press("ArrowLeft" if position == end else "ArrowRight")
