"""The dashboard and the web page start, review and land a feature across repositories."""

import pytest
from playwright.sync_api import expect

from support.dashboard import pilot_dashboard
from support.project import CONFIG
from support.web import Web, chromium, paired_page

AGENT = "echo 2 > wants; echo 2 > ../api/version; woodlot ready -m 'Add paging'"


@pytest.fixture(autouse=True)
def agent(pair):
    pair.shop.configure(agent="writer", agents={"writer": {"command": ["sh", "-c", AGENT]}})


@pytest.mark.thorough
def test_in_the_dashboard(pair):
    pair.api.commit({CONFIG: 'validation_command = "true"\nevidence = false\n'})

    async def story(ui):
        await ui.press("S", then="New feature in shop")
        await ui.press(
            *"paging", "enter", *"Page", *["tab"] * 6, *"../api", "ctrl+s", then="commands of api?"
        )
        await ui.press("y", then="needs review")
        await ui.sees("shop+api")
        await ui.press("r", then="../api/version")
        await ui.press("l", then="Approve paging and merge it")
        await ui.press("y", then="merged")

    pilot_dashboard(pair.shop, story, size=(100, 40))
    assert [pair.shop.read("wants"), pair.api.read("version")] == ["2\n", "2\n"]


@pytest.mark.browser
@pytest.mark.thorough
def test_on_the_web_page(pair, tmp_path):
    pair.api.new("earlier")  # the page offers the repositories that the fleet knows

    with chromium(tmp_path / "browser") as browser, paired_page(browser, Web(pair.shop), "phone") as page:
        page.get_by_role("link", name="New task").click()
        page.get_by_role("combobox", name="Repository").select_option(label="shop")
        page.get_by_label("What should the agent do?").fill("Page")
        page.get_by_label("Name").fill("paging")
        page.get_by_role("group", name="Also in").get_by_label("api").check()
        page.get_by_role("button", name="Start").click()

        page.get_by_role("button", name="Review paging").click()
        expect(page.locator(".file")).to_contain_text(["wants", "../api/version"])
        page.get_by_role("button", name="Approve and merge").click()
        page.get_by_role("dialog").get_by_role("button", name="Approve and merge").click()
        expect(page.get_by_role("button", name="Clean up paging")).to_be_visible()

    assert [pair.shop.read("wants"), pair.api.read("version")] == ["2\n", "2\n"]
