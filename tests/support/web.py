"""The real `woodlot web`, called over HTTP or driven in a real browser."""

import http.client
import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from urllib.parse import urlencode, urlsplit

from support.requirements import find_or_skip, require_marker

SIZES = {"desktop": {"width": 1400, "height": 900}, "phone": {"width": 390, "height": 844}}
_PATIENCE = int(os.environ.get("WOODLOT_TEST_PAGE_PATIENCE", 60_000))  # ms
# Left to itself, Chromium calls home.
_OFFLINE_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]

# Without these, it emulates a graphics card, and starts processes for parts of its window that nobody sees.
_LEAN_FLAGS = [
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-smooth-scrolling",
    "--disable-features=SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,InitialWebUI",
]


class Web:
    """A running `woodlot web`, and a client of its API."""

    def __init__(self, folder, *flags, port=0):
        self.process = folder.start("web", "--json", "--port", port, *flags, stdin=subprocess.PIPE)
        self.started = self._read_pairing_offer()
        self.url = self.started["url"]
        self.token = None
        self.port = urlsplit(self.url).port

    def _read_pairing_offer(self):
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        return json.loads(line)

    def another_code(self):
        """Ask for a new pairing code, as pressing Enter does, and return the offer."""
        print(file=self.process.stdin, flush=True)
        return self._read_pairing_offer()

    def paired(self):
        """Pair with the server, so that later calls carry a token. Return this client."""
        self.token = self.post("pair", code=self.another_code()["pairing"])["token"]
        return self

    def call(self, method, path, body=None, *, timeout=120, **headers):
        """Send an HTTP request, and return the response."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=timeout)
        bearer = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        connection.request(method, path, body, bearer | headers)
        return connection.getresponse()

    def get(self, route, status=200, **query):
        return self._body(self.call("GET", f"/api/{route}?{urlencode(query)}"), status)

    def post(self, route, status=200, **body):
        return self._body(self.call("POST", f"/api/{route}", json.dumps(body)), status)

    def _body(self, response, status):
        """Check a response's status, and return its JSON."""
        body = json.load(response)
        assert response.status == status, body
        return body

    def stop(self):
        """End the server, and fail unless it ends cleanly."""
        self.process.terminate()
        assert self.process.wait(30) == 0 and "Traceback" not in self.process.stderr.read()


@contextmanager
def chromium(home):
    """Run a headless Chromium with this HOME, and yield Playwright's browser."""
    from playwright.sync_api import expect, sync_playwright  # slow to import

    expect.set_options(timeout=_PATIENCE)
    require_marker("browser")
    path = shutil.which("chromium-headless-shell") or find_or_skip("chromium")  # the first is lighter
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=path,
            args=[*_OFFLINE_FLAGS, *_LEAN_FLAGS],
            env={"HOME": str(home), "PATH": "/usr/bin:/bin"},
        )
        yield browser
        browser.close()


@contextmanager
def paired_page(browser, web, size="desktop", scheme="light"):
    """Yield a page that is paired with `web` and shows the inbox.

    The test fails on any error in the page's scripts, breach of its security policy, or request to another site.
    """
    touch = size == "phone"
    context = browser.new_context(viewport=SIZES[size], is_mobile=touch, has_touch=touch, color_scheme=scheme)
    context.set_default_timeout(_PATIENCE)
    faults = []

    def note_policy_breach(message):
        if "Content Security" in message.text:
            faults.append(message.text)

    def note_other_site(request):
        if not request.url.startswith((web.url, "data:")):
            faults.append(request.url)

    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", note_policy_breach)
    page.on("request", note_other_site)

    page.goto(web.another_code()["link"])
    page.get_by_role("heading", name="Inbox").wait_for()
    try:
        yield page
    finally:
        context.close()
        assert faults == []
