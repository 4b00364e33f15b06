"""Serves a built site, watches a page of it for faults, and answers its exercises."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

PATIENCE = 120_000  # milliseconds, for a busy machine


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serve(site):
    """The site's address, which has a sub-path."""
    handler = partial(QuietHandler, directory=site.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{site.name}/"
        finally:
            server.shutdown()


@contextmanager
def watched_page(browser, site, address):
    """A page that fails the test on a script error, a failed request or an outside one."""
    size, faults = {"width": 1280, "height": 800}, []
    context = browser.new_context(viewport=size, reduced_motion="reduce")
    context.set_default_timeout(PATIENCE)
    inside = (address.removesuffix(f"{site.name}/"), site.as_uri(), "data:", "blob:")
    context.on("request", lambda r: r.url.startswith(inside) or faults.append(r.url))
    context.on("response", lambda r: r.status >= 400 and faults.append(r.url))
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(f"{page.url}: {error}"))
    yield page
    context.close()
    assert not faults


def visit(page, url):
    page.goto(url)
    page.evaluate("async () => { await window.MathJax?.startup?.promise }")


def submit(form, text):
    form.locator("input, textarea").fill(text)
    form.get_by_role("button", name="Check").click()


def verdict(form):
    form.locator(":scope:not([data-status=busy])").wait_for()
    return form.get_by_role("status").inner_text()


def answer(form, text):
    submit(form, text)
    return verdict(form)
