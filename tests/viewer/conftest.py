import shutil
import threading

import pytest

from typed_evals import RunStore


@pytest.fixture
def viewer():
    """The address of a viewer on the test's own store."""
    from typed_evals.viewer.server import Viewer

    started = Viewer(RunStore(create=True), port=0)
    thread = threading.Thread(target=started.serve)
    thread.start()
    yield started.url
    started.stop()
    thread.join()


@pytest.fixture(scope="module")
def browser():
    """For one module at a time: Playwright keeps an event loop running on this thread, which other tests would see."""
    api = pytest.importorskip("playwright.sync_api", reason="browser tests need Playwright, from the `dev` extra")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("browser tests need `chromium` on the PATH")
    api.expect.set_options(timeout=30_000)
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def expect(browser):
    from playwright.sync_api import expect

    return expect


@pytest.fixture
def page(browser, request):
    """It notes what it requests, and fails the test on any error, such as a breach of the security policy."""
    if "viewer" in request.fixturenames:
        request.getfixturevalue("viewer")  # Started first, it stops last: the page polls it until it is closed.
    opened = browser.new_page(reduced_motion="reduce")
    opened.problems, opened.requested = [], []
    opened.on("pageerror", lambda error: opened.problems.append(str(error)))
    opened.on("console", lambda message: opened.problems.append(message.text))
    opened.on("request", lambda request: opened.requested.append(request.url))
    yield opened
    problems = list(opened.problems)  # Closing cuts off any request in flight, which the page reports.
    opened.close()
    assert problems == []
