"""Whatever happens behind the screen, and however fast the keys come, a person answers only what they saw."""

import asyncio
import json
import subprocess
import threading
from unittest import mock

from support.dashboard import pilot_dashboard
from support.hook import HookSession
from woodlot.operations.review.approve import approve


def resubmit(feature, files):
    feature.woodlot("revise")
    for path, text in files.items():
        feature.write(path, text)
    feature.woodlot("ready")


def test_a_request_that_was_replaced_is_not_edited_undone_or_taken_for_read(project):
    login = project.in_review("login", {"form.py": "v1\n", "a.txt": "stray\n"})

    async def story(ui):
        await ui.sees("r Review")
        await ui.press("r", then="+ stray")
        await ui.press("}", "D", then="Drop all")
        await ui.press("y")
        await ui.told("Dropped a.txt")
        await ui.lacks("stray")
        resubmit(login, {"unseen.py": "later\n"})
        await ui.sees("HAS BEEN REPLACED")
        for key in "ue":
            ui.app.clear_notifications()
            await ui.press("G", key)
            await ui.told("has changed since you looked")
        assert login.has("unseen.py") and "unseen.py" not in ui.text()
        await ui.press("m", then="What should change?")
        await ui.press(*"More", "enter", then="in progress")

    pilot_dashboard(project, story, env={"EDITOR": "true"})
    login.woodlot("ready")
    assert [file["path"] for file in login.request()["sinceLastReview"]] == ["unseen.py"]


def test_an_approval_in_other_words_is_not_taken_for_a_newer_request(project):
    login, go_on = project.in_review("login", {"form.py": "v1\n"}), threading.Event()

    def slowly(*args, **keywords):
        done = approve(*args, **keywords)
        go_on.wait(60)
        return done

    async def story(ui):
        await ui.sees("r Review")
        await ui.press("r", then="+ v1")
        await ui.press("M", "!", "enter", "a", then="Approve login?")
        await ui.press("y")
        await ui.until(lambda: login.record["approval"])
        await asyncio.sleep(2)  # several of its looks
        meanwhile = ui.text()
        go_on.set()
        assert "+ v1" in meanwhile and "REPLACED" not in meanwhile
        await ui.sees("q Quit")

    with mock.patch("woodlot.dashboard.review_screen.approve", slowly):
        pilot_dashboard(project, story)


def test_quitting_at_once_still_says_what_was_approved(project, world):
    project.in_review("login", {"form.py": "v1\n"})
    project.in_review("cart", {"cart.py": "items\n"})
    terminal = world.terminal("woodlot review login", project.root)
    terminal.shows("+ v1")
    terminal.press("a", "y")
    terminal.shows("+ items")
    terminal.press("C-q")
    terminal.shows("[exit 0]")
    assert "Approved login" in terminal.screen() and "as it is" not in terminal.screen()


def test_keys_that_arrive_together_each_reach_the_screen_that_they_were_meant_for(project, world):
    login = project.in_review("login", {"form.py": "v1\n"})
    terminal = world.terminal("woodlot", project.root)
    terminal.shows("r Review")
    terminal.press("-l", "xnnr")
    terminal.shows("+ v1")
    terminal.press("-l", "ann]cany day\r")
    terminal.shows("1 to send")
    assert [(one["line"], one["text"]) for one in project.json("comment", "login")] == [(1, "any day")]
    terminal.press("-l", "qq")
    terminal.shows("[exit 0]")
    assert not login.record["approval"]


def test_a_command_is_not_allowed_before_its_end_has_been_shown(project, world):
    project.new("login", env={"CLAUDE_CODE_SESSION_ID": "session-1"})
    wish = {"tool_name": "Bash", "tool_input": {"command": "ls" + "\n" * 40 + "rm -r data"}}
    hook = world.start(
        "sh", "-c", HookSession(project).command, env={"CLAUDE_CODE_ENTRYPOINT": "cli"}, stdin=subprocess.PIPE
    )
    hook.stdin.write(json.dumps({"session_id": "session-1", "hook_event_name": "PermissionRequest"} | wish))
    hook.stdin.close()

    async def story(ui):
        await ui.sees("Enter Answer")
        await ui.press("enter", then="41 lines")
        await ui.press("y")
        await ui.told("more below")
        assert hook.poll() is None
        await ui.press("G", then="rm -r data")
        await ui.settled()
        await ui.press("y")
        await ui.lacks("Enter Answer")
        await ui.until(lambda: hook.poll() is not None)

    pilot_dashboard(project, story)
    assert '"allow"' in hook.stdout.read()
