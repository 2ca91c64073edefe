"""A real browser for the viewer's tests."""

import os
import shutil
from urllib.parse import urlsplit

import pytest

FLAGS = ["--disable-3d-apis", "--disable-gpu", "--disable-background-networking", "--no-proxy-server"]
LOOPBACK = {"127.0.0.1", "::1", "localhost"}


def leaves_the_machine(url):
    parts = urlsplit(url)
    return parts.scheme in {"http", "https", "ws", "wss"} and parts.hostname not in LOOPBACK


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium without WebGL.

    It lasts for one module only: Playwright keeps an event loop running in the main thread and pipes to a
    child process, which would disturb later tests that use asyncio or fork.
    """
    playwright = pytest.importorskip("playwright.sync_api")
    program = (
        os.environ.get("VEDUTA_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    )
    if not program:
        pytest.skip("no Chromium on PATH; set VEDUTA_CHROMIUM")
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=program, args=FLAGS)
        yield chromium
        chromium.close()


@pytest.fixture
def console_errors():
    """What the test's pages logged as errors. A test that expects some clears the list."""
    return []


@pytest.fixture
def new_page(browser, console_errors):
    """Opens pages with the options of `Browser.new_context`. Errors and outside requests fail the test."""
    contexts, outside = [], []

    def note_message(message):
        if message.type == "error":
            console_errors.append(message.text)

    def note_socket(socket):
        if leaves_the_machine(socket.url):
            outside.append(socket.url)

    def refuse(route):
        outside.append(route.request.url)
        route.abort()

    def open_page(**options):
        context = browser.new_context(**{"viewport": {"width": 900, "height": 600}, **options})
        contexts.append(context)
        context.set_default_timeout(60_000)  # The first picture may have to compile kernels.
        context.route(leaves_the_machine, refuse)
        page = context.new_page()
        page.on("console", note_message)
        page.on("pageerror", lambda error: console_errors.append(str(error)))
        page.on("websocket", note_socket)
        return page

    yield open_page
    # Read first: closing runs the pages on, and by now their server may be gone.
    errors = list(console_errors)
    for context in contexts:
        context.close()
    assert not outside, f"requests left the machine: {outside}"
    assert not errors, f"the page logged errors: {errors}"


@pytest.fixture
def page(new_page):
    return new_page()
