"""Every screen follows the fleet, says only what is true, and says it in the page's own words."""

import pytest
from playwright.sync_api import expect

from support.pages import answer_dialog, button, press
from support.web import Web, paired_page
from support.workers import Workers


@pytest.mark.thorough
def test_an_update_a_round_without_change_and_ones_own_rewording_need_no_reload(project, browser):
    login = project.in_review("login", {"form.py": "v1\n"})
    login.request()
    login.woodlot("revise", "-m", "Again")
    login.woodlot("ready")
    project.commit({"upstream.py": "x\n"})

    with paired_page(browser, Web(project)) as page:
        press(page, "Review login")
        expect(page.get_by_text("no change since your last review")).to_be_visible()
        press(page, "More")
        answer_dialog(page, "Update from main")
        expect(page.locator("#toasts")).to_contain_text("login")

        press(page, "Edit the commit message")
        page.get_by_role("textbox", name="Commit message").fill("In my words")
        page.keyboard.press("Control+Enter")
        project.write("form.py", "mine, and in the way\n")
        press(page, "Approve and merge")
        answer_dialog(page, "Approve and merge")

        # The hint has a git command, which is for a terminal, and a woodlot command, which is a button.
        expect(page.get_by_role("alert")).to_contain_text("(in a terminal)")
        assert "`" not in page.get_by_role("alert").inner_text()
        expect(page.locator(".review .title").first).to_contain_text("approved")
        expect(page.get_by_role("button", name="Show it")).to_have_count(0)
        (project.root / "form.py").unlink()
        answer_dialog(page, "Merge login")
        answer_dialog(page, "Merge")
        expect(page.get_by_text("This request is no longer in review")).to_be_visible()
    assert "In my words" in project.git("log", "--format=%s") and project.has("form.py")


@pytest.mark.thorough
def test_failed_checks_are_said_on_every_screen_and_compare_follows_the_attempts(project, browser):
    project.configure(validation_command="! grep -qs broken try-1.txt", baseline_command="")
    workers = Workers(project)
    workers.spawn("try", "A task", "--attempts", "3")
    first, second, _ = (workers.submitted(f"try-{number}") for number in (1, 2, 3))
    first.woodlot("revise")
    first.write("try-1.txt", "broken\n" * 80)
    first.woodlot("ready", "--anyway")
    web = Web(project)

    with paired_page(browser, web) as page:
        page.goto(f"{web.url}/compare?name=try")
        expect(page.locator(".attempts > li").first).to_contain_text("checks failed")
        second.woodlot("revise")
        second.write("later.py", "written_meanwhile = 1\n")
        expect(page.locator(".diff")).to_contain_text("written_meanwhile")

        page.mouse.wheel(0, 250)
        page.wait_for_function("() => scrollY === 250")
        page.get_by_label("Diff to").focus()
        page.get_by_label("Diff to").select_option("try-3")
        expect(page.locator(".diff")).to_contain_text("try-3.txt")
        expect(page.get_by_label("Diff to")).to_be_focused()
        assert page.evaluate("scrollY") == 250

        page.get_by_label("Diff to").blur()
        page.keyboard.type("jP")
        expect(page.get_by_role("dialog", name="Pick try-1?")).to_contain_text("try-2 and try-3")
        page.keyboard.type("nr")
        press(page, "Approve")
        expect(page.get_by_role("dialog")).to_contain_text("Checks failed")
        answer_dialog(page, "Cancel")
        page.get_by_role("link", name="try-1", exact=True).click()
        expect(page.locator(".title:has(h1)")).to_contain_text("checks failed")


@pytest.mark.thorough
def test_a_failed_step_offers_no_way_forward_and_ages_tasks_and_errors_keep_up(project, browser):
    project.configure(validation_command="false")
    project.woodlot("new", "red", code=1)
    Workers(project).spawn("later", "The **task**", "--after", "red")
    web = Web(project)

    with paired_page(browser, web) as page:
        retry = button(page, "Run the check again red")
        expect(retry).not_to_have_class("primary")
        page.clock.install()
        page.reload()
        expect(page.locator(".card.waiting .when")).to_have_text("just now")
        page.clock.fast_forward("02:10")
        expect(page.locator(".card.waiting .when")).to_have_text("2 min ago")

        page.get_by_role("link", name="later").click()
        expect(page.locator(".panel strong")).to_have_text("task")
        page.locator(".panel strong").dblclick()
        project.woodlot("send", "later", "And a test")
        expect(page.locator(".panel")).to_contain_text("And a test")
        assert page.evaluate("getSelection().toString()") == "task"

        web.stop()
        press(page, "Start now later")
        expect(page.get_by_role("dialog")).to_contain_text("cannot be reached")
        Web(project, port=web.port)
        expect(page.get_by_role("dialog")).to_have_count(0)

        page.goto(f"{web.url}/feature?name=nothing")
        assert "woodlot list" not in page.get_by_role("alert").inner_text()
        press(page, "See all features")
        page.get_by_role("heading", name="Inbox").wait_for()


@pytest.mark.thorough
def test_going_past_a_failed_check_is_said_without_the_phases_stored_name(project, browser):
    script = "echo x > broken; woodlot ready; woodlot ready; woodlot ready; sleep 600"
    login = project.agent("login", script, settings={"validation_command": "test ! -e broken"})
    login.wait_for(state="checks failed")
    web = Web(project)

    with paired_page(browser, web) as page:
        page.goto(f"{web.url}/feature?name=login")
        press(page, "Go on anyway login")
        answer_dialog(page, "Go on")
        expect(page.locator("#toasts")).to_contain_text("login is ready for review")
