"""An action names what the person saw, says what it will do, and can be undone."""

import pytest
from playwright.sync_api import expect

from support.pages import answer_dialog, button, centre_of, hold_calls, lose_the_reply, press, tap_line
from support.waiting import until
from support.web import Web, paired_page
from support.workers import Workers

FORM = "".join(f"line_{number} = {number}\n" for number in range(1, 21))


@pytest.mark.thorough
def test_a_drop_takes_out_the_lines_on_the_screen_and_is_undone_after_a_reload(project, browser):
    login = project.in_review("login", {"form.py": FORM, "other.py": "x\n", "third.py": "y\n"})
    login.request()
    login.woodlot("revise", "-m", "Again")
    round_two = FORM.replace("= 2\n", "= 'two'\n").replace("= 19", "= 'nineteen'")
    login.write("form.py", round_two)
    login.woodlot("ready")

    with paired_page(browser, Web(project)) as page:
        press(page, "Review login")
        tap_line(page, "'two'")
        press(page, "Drop this hunk")
        expect(page.get_by_role("dialog")).to_contain_text("go back to how it was at your last review")
        lose_the_reply(page, "drop")
        answer_dialog(page, "Drop")
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
        assert login.read("form.py") == FORM.replace("= 19", "= 'nineteen'")

        page.reload()
        press(page, "Undo the drop in form.py")
        expect(page.locator(".cell", has_text="'two'")).to_have_count(1)
        assert login.read("form.py") == round_two

        press(page, "All (3)")
        expect(page.locator(".file")).to_have_count(3)
        tap_line(page, "'two'")
        press(page, "Drop this hunk")
        expect(page.get_by_role("dialog")).to_contain_text("deletes the whole file")
        answer_dialog(page, "Cancel")

        # The keys act on the file that Tab has reached, and the focus stays in the diff afterwards.
        page.get_by_label("Viewed form.py").focus()
        page.keyboard.press("Tab")
        page.keyboard.type("D")
        expect(page.get_by_role("dialog", name="Delete other.py?")).to_be_visible()
        page.keyboard.type("y")
        expect(page.locator(".file")).to_have_count(2)
        expect(page.locator(".heading.here")).to_contain_text("third.py")
        assert page.evaluate("document.activeElement.closest('.file').ariaLabel") == "third.py"


@pytest.mark.thorough
def test_work_that_arrives_during_a_drop_is_shown_as_new_and_is_not_undone_with_it(project, browser):
    login = project.in_review("login", {"a.py": "seen\n", "b.py": "unwanted\n"})
    with paired_page(browser, Web(project)) as page:
        press(page, "Review login")
        page.get_by_label("Viewed a.py").click()
        expect(page.locator(".cell", has_text="seen")).to_have_count(0)

        held = hold_calls(page, "drop")
        press(page, "Drop b.py")
        answer_dialog(page, "Drop")
        until(lambda: page.wait_for_timeout(50) or held)
        reply = held[0].fetch()
        login.write("a.py", "never seen\n")
        held[0].fulfill(response=reply)

        expect(page.locator(".cell.added", has_text="never seen")).to_be_in_viewport()
        expect(page.get_by_role("button", name="Undo the drop")).to_have_count(0)


def test_what_is_sent_and_approved_is_what_was_last_written_and_shown(project, browser):
    login = project.in_review("login", {"a.py": FORM * 5, "z.py": "old\n"})
    project.woodlot("comment", "login", "a.py:1", "The old text")
    project.woodlot("comment", "login", "a.py:2", "To be deleted")

    with paired_page(browser, Web(project)) as page:
        press(page, "Review login")
        press(page, "Edit the commit message")
        page.get_by_role("textbox", name="Commit message").fill("Cancelled")
        page.keyboard.press("Escape")
        press(page, "Edit the commit message")
        expect(page.get_by_role("textbox", name="Commit message")).to_have_value("Add login")
        answer_dialog(page, "Cancel")

        page.get_by_role("article").last.get_by_role("button", name="Delete").click()
        expect(page.get_by_role("article")).to_have_count(1)
        page.reload()
        press(page, "Bring comment #2 back")
        expect(page.get_by_role("article").last).to_contain_text("To be deleted")

        login.write("z.py", "new, and far below\n")
        press(page, "Check and show them")
        expect(page.locator(".cell.added", has_text="far below")).to_be_in_viewport()
        press(page, "All (2)")
        expect(page.get_by_role("group", name="z.py")).to_contain_text("changed since you looked")

        page.get_by_role("article").first.get_by_role("button", name="Edit").click()
        page.get_by_role("textbox", name="Comment 1").fill("The new text")
        press(page, "Send back (2)")
        answer_dialog(page, "Save and go on")
        answer_dialog(page, "Send")
        page.get_by_role("heading", name="Inbox").wait_for()

    [message] = login.unsent_messages()
    assert "The new text" in message and "The old text" not in message


def test_a_second_tap_does_not_reach_the_card_that_has_slid_under_it(project, browser):
    workers = Workers(project, held=True)
    project.new("first")
    for name in ("one", "two"):
        workers.spawn(name, "A task", "--after", "first")
    project.woodlot("abandon", "first")

    with paired_page(browser, Web(project), "phone") as page:
        finger = centre_of(button(page, "Start now one"))
        # The second tap comes from within the page, so that it is as quick as a finger however busy this machine is.
        page.evaluate(
            """([x, y]) => {
              const observer = new MutationObserver(() => {
                const target = document.elementFromPoint(x, y);
                if (target.ariaLabel !== "Start now two") return;
                observer.disconnect();
                window.hasTappedAgain = true;
                target.dispatchEvent(new MouseEvent("click", { bubbles: true, detail: 1 }));
              });
              observer.observe(document.body, { childList: true, subtree: true });
            }""",
            finger,
        )
        page.touchscreen.tap(*finger)
        until(lambda: page.evaluate("window.hasTappedAgain"))
        centre_of(button(page, "Start now two"))
        until(workers.begun)
        assert workers.begun() == ["one"] and project.json("show", "two")["state"] == "blocked"


def test_an_action_is_refused_if_its_feature_has_changed_or_been_replaced_since_it_was_shown(
    project, browser
):
    login = project.new("login", {"form.py": "v1\n"})
    web = Web(project)
    with paired_page(browser, web) as page:
        page.goto(f"{web.url}/feature?name=login")
        press(page, "Abandon login")
        expect(page.get_by_role("dialog")).to_contain_text("go to the trash")
        login.woodlot("ready")
        answer_dialog(page, "Abandon")
        expect(page.get_by_role("alert")).to_contain_text("has changed since you looked")
        answer_dialog(page, "Close")

        press(page, "Abandon login")
        project.woodlot("abandon", "login")
        project.new("login", {"form.py": "another\n"})
        answer_dialog(page, "Abandon")
        expect(page.get_by_role("alert")).to_contain_text("is another feature by now")
    assert login.read("form.py") == "another\n"
