import os
import shutil

import jupyterlab_driver
import pytest
from playwright.sync_api import sync_playwright
from site_driver import serve, watched_page

from robal_lite._tooling.site.pdf import find_chromium

CHROMIUM_OPTIONS = [
    "--disable-gpu",  # an emulated one is slower than none
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",  # no way out
]


@pytest.fixture(scope="session")
def chromium():
    try:
        return find_chromium()
    except ValueError as error:
        if os.environ.get("ROBAL_REQUIRE_BROWSER"):
            raise
        pytest.skip(f"browser tests skipped: {error}")


@pytest.fixture(scope="session")
def npm():
    if not shutil.which("npm") and not os.environ.get("ROBAL_REQUIRE_BROWSER"):
        pytest.skip("without npm, the site has no Python to run code with")


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_OPTIONS)


@pytest.fixture(scope="module")
def address(site):
    """Where the `site` of the test's own module is served."""
    with serve(site) as address:
        yield address


@pytest.fixture
def page(browser, site, address):
    with watched_page(browser, site, address) as page:
        yield page


@pytest.fixture(scope="module")
def lab_home(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def lab_server(chromium, lab_home):
    with jupyterlab_driver.serve(lab_home) as server:
        yield server


@pytest.fixture
def lab_page(browser, lab_server):
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    yield page
    page.evaluate("window.jupyterapp?.serviceManager.sessions.shutdownAll()")
    page.close()
