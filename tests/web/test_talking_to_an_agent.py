"""The real Claude Code is answered, messaged, stopped and resumed from a phone."""

import pytest
from playwright.sync_api import expect

from support.pages import answer_dialog, button, centre_of, fits_a_phone, press, serious_findings
from support.scripted_model import Call, bash
from support.waiting import until
from support.web import Web, paired_page

COLOURS = [{"label": label, "description": ""} for label in ("Red", "Blue", "Green")]
MARKDOWN = """\
1. **Renamed** it to `title`.
2. See [the docs](https://example.com/x) <b>now</b> ![x](https://example.com/x.png) [run](javascript:alert(1))"""


@pytest.mark.thorough
def test_questions_are_answered_and_a_message_waits_for_that_through_an_abandon(project, model, browser):
    asked = {"question": "Which herons?", "header": "Birds", "multiSelect": True, "options": COLOURS}
    several, install = Call("AskUserQuestion", {"questions": [asked]}), bash("npm install left-pad")
    again = bash("npm install right-pad")
    login = project.spawn("login", model.cue(several, install, again), "--", "--permission-mode", "default")

    with paired_page(browser, Web(project), "phone") as page:
        expect(button(page, "Answer")).to_be_disabled()
        page.get_by_label("Red").check()
        page.get_by_label("Green").check()
        page.get_by_label("Filter").fill("nothing")
        expect(page.locator(".question")).to_have_count(0)
        page.get_by_label("Filter").fill("herons")
        expect(page.get_by_label("Green")).to_be_checked()
        page.get_by_label("Filter").fill("")
        fits_a_phone(page)
        assert serious_findings(page) == []
        press(page, "Answer")
        assert "Red, Green" in until(lambda: model.result_of(several))

        # Both taps of a double tap come from within the page, so that they are quick however busy this machine is.
        centre_of(button(page, "Allow"))
        press(page, "Deny, and say why")
        expect(page.get_by_role("dialog")).to_contain_text("npm install left-pad")
        centre_of(button(page, "Cancel"))
        page.evaluate("""async () => {
          const tap = (button) => button.dispatchEvent(new MouseEvent("click", { bubbles: true, detail: 1 }));
          tap([...document.querySelectorAll("dialog button")].find((button) => button.innerText === "Cancel"));
          await new Promise((resolve) => setTimeout(resolve));
          tap(document.querySelector(".question .allow"));
        }""")
        press(page, "Deny, and say why")
        page.get_by_label("Why not").fill("We have our own")
        answer_dialog(page, "Deny")
        expect(page.locator("#toasts")).to_contain_text("Denied login")
        assert "We have our own" in until(lambda: model.result_of(install))

        expect(page.locator(".question")).to_contain_text("right-pad")
        page.get_by_role("link", name="login").click()
        press(page, "Message login")
        page.get_by_label("Your message").fill("Mind the cranes")
        answer_dialog(page, "Send")
        expect(page.locator("#toasts")).to_contain_text("held until you answer")
        expect(page.locator(".unsent")).to_contain_text("Held until you answerMind the cranes")

        press(page, "Abandon login")
        answer_dialog(page, "Abandon")
        press(page, "Restore login")
        expect(page.locator(".unsent")).to_contain_text("Mind the cranes")
        press(page, "Resume login")
        until(lambda: model.times_received("Mind the cranes"), login.explain)


@pytest.mark.thorough
def test_a_stopped_agent_is_resumed_from_its_review_and_its_markdown_is_inert(project, model, browser):
    task = model.cue(bash("printf 'a\\nb\\n' > form.py && woodlot ready -m Form"), "Done.")
    login = project.spawn("login", task, "--unattended")
    login.wait_for(state="needs review", activity="idle")
    project.woodlot("comment", "login", "form.py:1", "Rename it")
    project.woodlot("comment", "login", "form.py:2", "Where is that from?")
    login.woodlot("revise", "-m", model.cue(bash("echo c >> form.py && woodlot ready"), MARKDOWN))
    until(
        lambda: login.show()["state"] == "needs review" and "Renamed" in login.request()["agentSaid"],
        login.explain,
    )
    web = Web(project)

    with paired_page(browser, web, "phone") as page:
        page.goto(f"{web.url}/feature?name=login")
        press(page, "Stop login")
        answer_dialog(page, "Stop")
        expect(page.get_by_text("agent stopped")).to_be_visible()
        press(page, "Review login")

        expect(page.locator(".overview .markdown strong")).to_have_text("Renamed")
        expect(page.locator(".overview .markdown a")).to_have_text("https://example.com/x")
        expect(page.locator(".overview")).to_contain_text("<b>now</b> ![x](https://example.com/x.png)")
        assert page.locator("main :is(b, img, a[href^='javascript'])").count() == 0
        replies = page.locator("article .reply")
        expect(replies.first).to_have_text("Renamed it to title.")
        expect(replies.last).not_to_contain_text("Renamed")

        expect(button(page, "Resume login")).to_be_visible()
        press(page, "Message login")
        page.get_by_label("Your message").fill("Mind the cranes")
        answer_dialog(page, "Send")
        until(lambda: model.times_received("Mind the cranes"), login.explain)
        expect(button(page, "Resume login")).to_have_count(0)
