import contextvars
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# A shell starts background jobs with Ctrl-C ignored, and the tests of interrupts need it.
signal.signal(signal.SIGINT, signal.default_int_handler)

BROKEN_PARTS = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const leadsSomewhere = (to) =>
    to[0] == "#" ? document.getElementById(to.slice(1)) : /^https?:/.test(to);
  return [
    ...all("a[href]").filter((link) => !leadsSomewhere(link.getAttribute("href"))),
    ...all("[id]").filter((element) => document.getElementById(element.id) != element),
    ...all("img[src]").filter((image) => !image.naturalWidth),
    ...all("mi, mo").filter((symbol) => /^\\\\[a-z]/i.test(symbol.textContent)),
    ...all("script, merror, .math code"),
  ].map((element) => element.outerHTML.slice(0, 200));
}"""

# With every fold open: what reaches past the page, or past its box with no sign that it scrolls.
# Only formulas and tables that we did not lay out may scroll, and on paper no table may.
HIDDEN_PARTS = """(medium) => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const folded = all("details:not([open])");
  folded.forEach((fold) => (fold.open = true));
  const rules = [...document.styleSheets[0].cssRules].filter((rule) => rule.media);
  const queries = rules.map((rule) => rule.media.mediaText);
  if (medium == "print")
    rules.forEach((rule, i) => (rule.media.mediaText = queries[i] == "print" ? "all" : "not all"));
  const width = document.documentElement.clientWidth;
  const overflows = (box) => box.scrollWidth > box.clientWidth + 1;
  const hasSign = (box) => getComputedStyle(box).backgroundImage.includes("svg");
  const mayScroll = (box) => hasSign(box) && !box.querySelector(".wide, .widest");
  const found = [
    ...all("html, td, th, pre").filter(overflows),
    ...all(".scroll").filter((box) => overflows(box) && !mayScroll(box)),
    ...all("caption, figcaption, img").filter((it) => it.getBoundingClientRect().right > width + 1),
  ].map((element) => element.outerHTML.slice(0, 200));
  rules.forEach((rule, i) => (rule.media.mediaText = queries[i]));
  folded.forEach((fold) => (fold.open = false));
  return found;
}"""
# A4 within our margins is 673 pixels wide.
LAYOUTS = [(360, "screen"), (390, "screen"), (673, "print"), (900, "screen"), (1200, "screen")]
MARKS_BY_FIXTURE = {
    "browser": "browser",
    "firefox": "browser",
    "on_spark": "spark",
    "outside_data": "study",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that needs more than Python is marked by that need, and `make test-slow` runs it."""
    for item in items:
        for fixture, mark in MARKS_BY_FIXTURE.items():
            if fixture in getattr(item, "fixturenames", ()):
                item.add_marker(mark)


@pytest.fixture(scope="session")
def outside_data():
    """The folder of public data with known answers, which is not part of the project."""
    folder = os.environ.get("MATCHGAUGE_TEST_DATA")
    if not folder:
        pytest.skip("set MATCHGAUGE_TEST_DATA to the folder of outside data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def matchgauge():
    """Run the command in a process of its own: matchgauge("verify", path, cwd=folder)."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "matchgauge", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)

    return run


@pytest.fixture
def command(monkeypatch, capsys):
    """Run the command in this process, which is quicker: command("linkage", path).stdout."""
    from matchgauge.cli import main

    def run(*arguments, cwd="."):
        capsys.readouterr()
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as stop:
            patch.setattr(sys, "argv", ["matchgauge", *map(str, arguments)])
            patch.chdir(cwd)
            contextvars.copy_context().run(main)
        return subprocess.CompletedProcess(arguments, stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        pytest.skip("needs chromium on PATH")
    api = pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


class Firefox:
    """One tab, driven by WebDriver BiDi, since Playwright needs a build of its own."""

    def __init__(self, connection):
        self.connection = connection
        self.call("session.new", capabilities={})
        self.tab = self.call("browsingContext.create", type="tab")["context"]

    def call(self, method, **parameters):
        self.connection.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        reply = json.loads(self.connection.recv())
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, address):
        self.call("browsingContext.navigate", context=self.tab, url=address, wait="complete")

    def resize(self, width):
        size = {"width": width, "height": 800}
        self.call("browsingContext.setViewport", context=self.tab, viewport=size)

    def evaluate(self, function, argument=None):
        script = f"JSON.stringify(({function})({json.dumps(argument)}) ?? null)"
        target = {"context": self.tab}
        reply = self.call("script.evaluate", expression=script, target=target, awaitPromise=False)
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    executable = shutil.which("firefox-esr") or shutil.which("firefox")
    if not executable:
        pytest.skip("needs firefox on PATH")
    websocket = pytest.importorskip("websocket")
    profile = tmp_path_factory.mktemp("firefox")
    options = ["--headless", "--offline", "--remote-debugging-port", "0", "--profile", profile]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([executable, *options], **quiet) as process:
        try:
            announced, deadline = profile / "WebDriverBiDiServer.json", time.monotonic() + 120
            while not (announced.exists() and announced.stat().st_size):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            address = "ws://{ws_host}:{ws_port}/session".format(**json.loads(announced.read_text()))
            yield Firefox(websocket.create_connection(address, 120, suppress_origin=True))
        finally:
            process.terminate()


@pytest.fixture
def open_in_firefox(firefox):
    """Open a report, check what every report must hold, and give the tab."""

    def check(path):
        firefox.open(path.as_uri())
        assert firefox.evaluate(BROKEN_PARTS) == []
        for width, medium in LAYOUTS:
            firefox.resize(width)
            assert firefox.evaluate(HIDDEN_PARTS, medium) == [], (width, medium)
        return firefox

    return check


@pytest.fixture
def open_report(browser, tmp_path):
    """Open a copy of a report on its own, check what every report must hold, and give the page."""

    def open_alone(path):
        alone = Path(shutil.copy(path, tempfile.mkdtemp(dir=tmp_path))).as_uri()
        page, trouble = browser.new_page(offline=True), []
        page.on("request", lambda request: request.url == alone or trouble.append(request.url))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.goto(alone)
        assert trouble == []
        assert page.evaluate(BROKEN_PARTS) == []
        for width, medium in LAYOUTS:
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(HIDDEN_PARTS, medium) == [], (width, medium)
        return page

    return open_alone
