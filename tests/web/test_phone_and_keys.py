"""Every screen fits a phone and a keyboard, and axe-core finds nothing serious on it."""

import re

import pytest
from playwright.sync_api import expect

from support.evidence import PRICES, TAX, shop
from support.pages import answer_dialog, fits_a_phone, press, serious_findings, tap_line
from support.thorough import cases
from support.web import Web, paired_page
from support.workers import Workers
from support.world import CHECKOUT
from woodlot.dashboard.keys import KEYS

PAGE = CHECKOUT / "src/woodlot/web/page"
# The page has no editor, and the browser's own Tab goes from part to part.
ONLY_IN_THE_TERMINAL = {"edit", "pane"}
SCREENS = {
    "/?all": "text=Finished",
    "/new": "textarea",
    "/compare?name=try": ".cell",
    "/feature?name=tax&tab=History": ".history",
    "/feature?name=tax&tab=Log": ".terminal",
    "/feature?name=nothing": ".failure",
    "/review?name=tax": ".cell .keyword",
}


@pytest.mark.parametrize("size", cases("phone", also=["desktop"]))
@pytest.mark.thorough
def test_every_screen_fits_and_has_no_serious_finding_and_the_keys_are_the_terminals(project, browser, size):
    workers = Workers(project)
    workers.spawn("try", "A task", "--attempts", "2")
    workers.submitted("try-1"), workers.submitted("try-2")
    shop(project, evidence=False)
    project.in_review("tax", {"prices.py": PRICES.replace("sum(prices)", "sum(prices, 0)") + TAX})
    project.woodlot("comment", "tax", "prices.py:2", "Why?")
    project.new("old").woodlot("abandon")
    web = Web(project)

    def check():
        fits_a_phone(page)
        assert serious_findings(page) == []

    with paired_page(browser, web, size) as page:
        listed_keys = set()
        for path, content in SCREENS.items():
            page.goto(web.url + path)
            page.locator(content).first.wait_for()
            check()
            if content == ".history":
                edges = page.locator(".history time").evaluate_all(
                    "(all) => all.map((one) => one.getBoundingClientRect().right)"
                )
                assert len(edges) > 1 and len({round(edge) for edge in edges}) == 1

            page.locator("main").focus()
            page.keyboard.type("?")
            page.get_by_role("dialog", name="Keys").wait_for()
            listed_keys.update(" ".join(page.locator(".keys kbd").all_inner_texts()).split())
            page.keyboard.press("Escape")

        tap_line(page, "sum(prices, 0)")
        check()
        press(page, "Comment")
        page.keyboard.type("One line\nand another")
        expect(page.get_by_role("textbox")).to_have_value("One line\nand another")
        press(page, "Approve")
        check()
        answer_dialog(page, "Cancel")

        project.woodlot("web", "--forget")
        page.get_by_label("Code").wait_for()
        check()

        # Both checks notice a button that is tiny and has no name.
        page.evaluate(
            "document.body.appendChild(document.createElement('button')).style.cssText = 'min-height: 0'"
        )
        assert "button-name" in serious_findings(page)[0]
        if size == "phone":
            with pytest.raises(AssertionError):
                fits_a_phone(page)

    wanted = {key.shown for name, key in KEYS.items() if name not in ONLY_IN_THE_TERMINAL} - {"Del"}
    assert (wanted | {"Delete", "y", "Ctrl-Enter"}) - listed_keys == set()


@pytest.mark.quick
def test_each_key_has_the_name_that_it_has_in_the_terminal():
    table = dict(re.findall(r'^  (\w+): \["(\S+)[^"]*", ', (PAGE / "core/keys.js").read_text(), re.MULTILINE))
    shared = KEYS.keys() - ONLY_IN_THE_TERMINAL - {"delete"}
    assert {name: table[name] for name in shared} == {name: KEYS[name].shown for name in shared}


@pytest.mark.quick
def test_the_libraries_are_unchanged_copies_of_the_pinned_packages():
    copies = re.findall(r"\| `(.+)` \| `(.+)` \|", (PAGE / "vendor/README.md").read_text())
    assert {name for name, _ in copies} == {file.name for file in PAGE.glob("vendor/*.js")} != set()
    for name, source in copies:
        assert (PAGE / "vendor" / name).read_bytes() == (
            CHECKOUT / ".clients/node_modules" / source
        ).read_bytes()


@pytest.mark.quick
def test_the_pages_folders_import_only_from_those_below_them():
    layers = ["screens", "review", "diff", "actions", "widgets", "core"]
    imports = [
        (file.parent.name, folder)
        for file in PAGE.glob("*/*.js")
        for folder in re.findall(r'from "\.\./(\w+)/', file.read_text())
    ]
    assert imports and [pair for pair in imports if layers.index(pair[0]) >= layers.index(pair[1])] == []
