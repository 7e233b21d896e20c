"""What a person does on the web page, and what must hold on every one of its screens."""

from support.world import CHECKOUT

_AXE = CHECKOUT / ".clients/node_modules/axe-core/axe.min.js"
_SERIOUS_FINDINGS = """async () => (await axe.run()).violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`))"""
# A link within a sentence is as high as its line, which the guidelines allow.
_SMALL_TARGETS = """[...document.querySelectorAll("button, a, summary, select, textarea, input")]
    .filter((one) => one.checkVisibility() && !one.closest(".markdown"))
    .map((one) => (one.type === "checkbox" ? one.closest("label") : one))
    .filter((one) => Math.min(one.offsetWidth, one.offsetHeight) < 44)
    .map((one) => `${one.offsetWidth} by ${one.offsetHeight}: ${one.outerHTML}`)"""
# Only what may hold a path or a command may break within a word.
_BROKEN_WORDS = """[...document.querySelectorAll("#bar a, button:not(.fold, .gap, .wraps, .option, .inline, .index *)")]
    .filter((one) => one.checkVisibility() && one.innerText.split(/\\s+/).length === 1 && one.lastChild?.data)
    .filter((one) => {
      const range = new Range();
      range.selectNode(one.lastChild);
      return range.getClientRects().length > 1;
    })
    .map((one) => one.outerHTML)"""


def button(page, name):
    """Return the button with this name: in the dialog, if one is open."""
    within = page.get_by_role("dialog") if page.get_by_role("dialog").count() else page
    return within.get_by_role("button", name=name, exact=True)


def press(page, name):
    button(page, name).click()


def answer_dialog(page, name):
    page.get_by_role("dialog").get_by_role("button", name=name, exact=True).click()


def tap_line(page, text):
    """Select the last line of the diff that has this text."""
    page.locator(".cell code", has_text=text).last.click()


def centre_of(locator):
    """Wait until a button takes taps, and return the point at which a finger would tap it."""
    locator.click(trial=True)
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def fits_a_phone(page):
    """Fail if the page scrolls sideways or, on a phone, has a target under 44 px or a button with a broken word."""
    width = page.viewport_size["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    if width < 640:
        assert page.evaluate(_SMALL_TARGETS) == []
        assert page.evaluate(_BROKEN_WORDS) == []


def serious_findings(page):
    """Return what axe-core finds seriously wrong with the screen, in the light theme and in the dark."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(_AXE.read_text())
    findings = []
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        findings += page.evaluate(_SERIOUS_FINDINGS)
    return findings


def lose_the_reply(page, route):
    """Let the next call of a route reach the server, and its reply not reach the page."""

    def lose(call):
        call.fetch()
        call.abort()

    page.route(f"**/api/{route}", lose, times=1)


def hold_calls(page, route):
    """Hold the next call of a route back, and return the list in which it will be."""
    held = []
    page.route(f"**/api/{route}", lambda call: held.append(call), times=1)
    return held
