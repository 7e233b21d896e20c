"""A request can be repeated safely, and nothing that was typed or chosen is lost."""

import json

import pytest
from playwright.sync_api import expect

from support.pages import answer_dialog, button, hold_calls, lose_the_reply, press, tap_line
from support.waiting import until
from support.web import Web, paired_page
from support.workers import Workers

TASK = "What should the agent do?"


def names(project):
    return sorted(row["name"] for row in project.json("list"))


def test_a_call_with_a_key_is_made_once_and_the_key_is_for_that_call_alone(project):
    project.in_review("login", {"form.py": "v1\n"})
    web = Web(project).paired()

    def comment(text):
        body = json.dumps({"name": "login", "text": text})
        response = web.call("POST", "/api/comment", body, **{"Idempotency-Key": "one"})
        return response.status, json.load(response)

    assert comment("Why?") == comment("Why?")
    assert comment("Something else")[0] == 400
    assert [one["text"] for one in project.json("comment", "login")] == ["Why?"]


@pytest.mark.thorough
def test_a_new_task_keeps_its_whole_form_and_starts_once_through_reloads_and_a_dying_server(
    project, world, browser
):
    Workers(project, held=True)
    project.configure(
        agents={"other": {"command": ["sleep", "600"]}},
        hooks={"pre_created": "touch ~/creating; while [ -e ~/slow ]; do sleep 0.1; done"},
    )
    project.new("first")
    web = Web(project)
    with paired_page(browser, web, "phone") as page:
        page.get_by_role("link", name="New task").click()
        press(page, "Start")
        expect(page.get_by_role("alert")).to_have_text("Say what the agent should do.")
        page.get_by_label(TASK).fill("Plan the form")
        page.get_by_label("Attempts").fill("0")
        expect(page.get_by_role("alert")).to_have_text("Attempts must be a number from 1 to 20.")
        page.get_by_label("Attempts").fill("1")
        page.get_by_role("combobox", name="Agent").select_option("worker")
        page.get_by_label("Name").fill("planned")
        page.get_by_label("After").fill("first")
        page.get_by_label("Plan first").check()
        page.reload()

        # A second task is typed while the first one's reply is slow and then lost, and its repeat is cut off.
        held = hold_calls(page, "spawn")
        press(page, "Start")
        expect(page.get_by_text("Starting: Plan the form")).to_be_visible()
        expect(page.get_by_label(TASK)).to_have_value("")
        page.get_by_label(TASK).fill("Mend the footer")
        held[0].fetch()
        held[0].abort()
        expect(page.get_by_role("alert")).to_contain_text("Plan the form")
        held = hold_calls(page, "spawn")
        press(page, "Try again")
        expect(page.get_by_text("Starting: Plan the form")).to_be_visible()
        page.reload()
        expect(page.locator("#toasts")).to_contain_text("planned")
        expect(page.get_by_label(TASK)).to_have_value("Mend the footer")
        planned = project.json("show", "planned")
        assert (planned["agent"]["kind"], planned["mode"], planned["waitsFor"]) == (
            "worker",
            "phased",
            ["first"],
        )

        (world.home / "creating").unlink()
        (world.home / "slow").touch()
        press(page, "Start")
        until((world.home / "creating").exists)
        web.process.kill()
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
        expect(page.get_by_label(TASK)).to_have_value("Mend the footer")
        Web(project, port=web.port)
        expect(page.get_by_role("alert")).to_have_count(0)
        press(page, "Start")
        (world.home / "slow").unlink()
        expect(page.get_by_role("link", name="mend-footer")).to_be_in_viewport()
    assert names(project) == ["first", "mend-footer", "planned"]


@pytest.mark.thorough
def test_a_comment_is_saved_once_and_a_draft_stays_in_view_with_its_line_and_its_feature(project, browser):
    lines = [f"value_{number} = {number}\n" for number in range(1, 121)]
    project.commit({"a.py": "".join(lines)})
    first_round = ["changed = 0\n" if number % 5 == 0 else line for number, line in enumerate(lines)]
    first_round[110] = "far_down = 1\n"
    login = project.in_review("login", {"a.py": "".join(first_round)})
    web = Web(project)

    with paired_page(browser, web, "phone") as page:
        press(page, "Review login")
        tap_line(page, "value_6 = 6")
        press(page, "Comment")
        page.get_by_role("textbox").fill("Keep this")
        lose_the_reply(page, "comment")
        press(page, "Add comment")
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
        press(page, "Add comment")
        expect(page.get_by_role("textbox")).to_have_count(0)
        assert len(project.json("comment", "login")) == 1

        # The same action, meant anew after another one, is no repeat.
        lose_the_reply(page, "comment")
        press(page, "Hold back")
        answer_dialog(page, "Close")
        press(page, "Choose")
        press(page, "Hold back")
        expect(page.get_by_role("article")).to_contain_text("not chosen")

        tap_line(page, "far_down")
        press(page, "Comment")
        page.keyboard.type("Half a thought")
        page.reload()
        expect(page.get_by_role("textbox")).to_be_in_viewport()
        expect(page.get_by_role("textbox")).to_be_focused()

        # In the next round, lines are added above both, and what stood at their numbers is removed.
        login.woodlot("revise")
        login.write(
            "a.py", "".join(["new = 1\n"] * 3 + first_round[:5] + first_round[6:110] + first_round[110:111])
        )
        login.woodlot("ready")
        press(page, "Show it")
        expect(button(page, "All (1)")).to_have_attribute("aria-pressed", "false")
        expect(page.locator(".row:has(textarea) .cell")).to_contain_text("far_down")
        expect(page.locator(".row:has(article)")).to_have_count(0)
        expect(page.get_by_role("article")).to_contain_text("value_6 = 6")
        press(page, "All (1)")
        expect(page.locator(".row:has(article) .cell")).to_contain_text("value_6 = 6")

        project.woodlot("abandon", "login")
        project.in_review("login", {"a.py": "".join(first_round)})
        page.reload()
        expect(page.locator(".cell", has_text="far_down")).to_be_attached()
        expect(page.get_by_role("textbox")).to_have_count(0)


@pytest.mark.thorough
def test_back_returns_to_the_same_place_filter_and_focus(project, browser):
    workers = Workers(project)
    project.new("first")
    project.write("TASKS.md", "".join(f"- task-{number}: Do thing {number}\n" for number in range(1, 31)))
    workers.spawn("--from", "TASKS.md", "--after", "first")
    project.woodlot("abandon", "task-30")

    with paired_page(browser, Web(project)) as page:
        page.get_by_label("Filter").fill("thing")
        link = page.get_by_role("link", name="task-20")
        link.scroll_into_view_if_needed()
        top = page.evaluate("scrollY")
        link.click()
        page.get_by_role("heading", name="task-20").wait_for()
        page.go_back()
        expect(link).to_be_focused()
        expect(page.get_by_label("Filter")).to_have_value("thing")
        assert page.evaluate("scrollY") == top > 0

        button(page, "Show finished").scroll_into_view_if_needed()
        top = page.evaluate("scrollY")
        press(page, "Show finished")
        expect(page.get_by_role("link", name="task-30")).to_be_attached()
        expect(button(page, "Hide finished")).to_be_focused()
        assert page.evaluate("scrollY") >= top

        page.get_by_label("Filter").fill("thing 29")
        expect(page.locator(".cards .name")).to_have_text(["task-29"])
        page.get_by_label("Filter").fill("thing 30")
        press(page, "Restore task-30")
        expect(page.locator("section", has_text="Queued in shop")).to_contain_text("task-30")

        press(page, "Hide finished")
        page.get_by_role("link", name="task-30").click()
        press(page, "Message task-30")
        page.get_by_label("Your message").fill("Not yet sent")
        page.reload()
        press(page, "Message task-30")
        expect(page.get_by_label("Your message")).to_have_value("Not yet sent")
        answer_dialog(page, "Cancel")
