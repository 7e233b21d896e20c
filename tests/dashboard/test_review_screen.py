"""Reading a request on the review screen."""

import re
from unittest import mock

import pytest

from support.counting import feature_with_flaky_check
from support.dashboard import pilot_dashboard
from support.evidence import PRICES, TAX, shop
from woodlot.dashboard import keys
from woodlot.dashboard.diff_view import DiffView
from woodlot.dashboard.fleet_screen import FleetScreen
from woodlot.dashboard.review_screen import ReviewScreen
from woodlot.model.errors import Busy

BASE = "".join(f"value_{number} = compute({number}, fast)\n" for number in range(1, 101))


@pytest.fixture
def login(project):
    project.commit(
        {"app.py": BASE, "old.py": BASE.upper(), "spaces.py": "if x:\n  y\n", "dos.txt": "one\r\ntwo\r\n"}
    )
    changed = BASE.replace("(10, fast)", "(10, slow)").replace("value_90 = compute(90, fast)\n", "")
    files = {
        "app.py": changed,
        "spaces.py": "if x:\n    y\n",
        "uv.lock": "heron\n",
        "dos.txt": "one\r\n2\r\n",
    }
    login = project.new("login", files)
    login.git("mv", "old.py", "new.py")
    login.woodlot("ready")
    return login


async def opened(ui):
    await ui.sees("r Review")
    await ui.press("r", then="▾ app.py")


def test_words_hunks_context_search_whitespace_and_folds(project, login):
    async def story(ui):
        await opened(ui)
        await ui.press("]", then="1/5 app.py")
        assert ui.styled(lambda style: style.underline) == ["fast", "slow"]
        await ui.press("]")
        await ui.until(lambda: re.search("▌ *90 - value_90", ui.text()))
        assert "value_75 " not in ui.text()
        await ui.press("+", *"k" * 15, then="value_75 ")
        await ui.press("-")
        await ui.lacks("value_75 ")
        await ui.press("G", then="▸ uv.lock  +1 added, lock file")
        await ui.sees("old.py → new.py  renamed", "+     y")
        assert "heron" not in ui.text() and "\\r" not in ui.text()
        await ui.press("w", then="only whitespace")
        await ui.lacks("+     y")
        with mock.patch("woodlot.dashboard.reading_screen.file_diffs", side_effect=Busy("not now")):
            await ui.press("w")
            await ui.told("not now")
        assert not ui.app.screen.whitespace  # so an approval still warns of it
        await ui.press("g", "/", then="Search for")
        await ui.press(*"HERON", "enter", then="+ heron")
        await ui.press("/", then="Search for")
        await ui.press(*"value_9", "enter", then="1/5 app.py")
        await ui.press("n", "n", "N", "c", then="Comment on app.py:90 (removed)")
        await ui.press("escape", "tab", "j", then="2/5 dos.txt")
        await ui.press("enter", "v", then="1 viewed")
        await ui.sees("3/5 new.py")

    pilot_dashboard(project, story, env={"NO_COLOR": "1"})
    assert login.request()["viewed"] == ["dos.txt"]


def test_side_by_side_when_it_is_wide_and_the_file_list_follows(project, login):
    def beside(ui):
        return any("(10, fast)" in line and "(10, slow)" in line for line in ui.text().split("\n"))

    async def story(ui):
        await opened(ui)
        assert beside(ui)
        await ui.press("]", "left", "c", then="Comment on app.py:10 (removed)")
        await ui.press("escape", "}", "}", then="3/5")
        assert ui.app.screen.file_list.highlighted == 2
        await ui.press("|", "g")
        await ui.until(lambda: "(10, slow)" in ui.text() and not beside(ui))

    pilot_dashboard(project, story, size=(200, 50))


def test_comments_survive_quitting_and_can_be_edited_and_deleted(project, login):
    async def write(ui):
        await opened(ui)
        await ui.press("]", "j", "V", "j", "j", "c", then="Comment on app.py:10-12")
        await ui.press(*"one", "ctrl+j", *"[b]two", "escape", "c", then="[b]two")
        await ui.press("enter", then="#1 · lines 10-12 · to send")
        await ui.press("g", "c", then="the whole change")
        await ui.press(*"All", "enter", then="2 to send")

    async def change(ui):
        await opened(ui)
        await ui.press(">", "delete", then="Delete comment #2?")
        await ui.press("y", then="1 to send")
        await ui.press(">", "c", then="Edit comment #1")
        await ui.press(*"!", "enter", then="┃ [b]two!")
        await ui.press("y", then="not chosen")

    pilot_dashboard(project, write)
    pilot_dashboard(project, change)
    [comment] = login.request()["comments"]
    assert comment | {"text": "one\n[b]two!", "line": 10, "endLine": 12, "chosen": False} == comment


def test_a_hunk_is_dropped_and_brought_back_and_the_feature_is_tried_and_given_a_second_opinion(
    project, login
):
    critic = {"command": ["echo", "app.py:10: Too slow"]}
    project.configure(
        agents={"critic": critic}, dev_command='python3 -m http.server --bind 127.0.0.1 "$PORT"'
    )
    port = project.lease_port("login")

    async def story(ui):
        await opened(ui)
        await ui.press("]", "]", "d", then="Drop this hunk of app.py?")
        assert "- value_90" in ui.text()
        await ui.press("y")
        await ui.told("Dropped the change at app.py:90")
        await ui.lacks("value_90")
        assert login.read("app.py") == BASE.replace("(10, fast)", "(10, slow)")
        await ui.press("u")
        await ui.told("Undone")
        await ui.sees("+4 -4")
        await ui.press("T", then=f"http://localhost:{port}")
        await ui.press("o", then="Which agent")
        await ui.press(*"critic", "enter")
        await ui.told("critic: 1 comment")
        await ui.press("g", then="critic, not chosen")
        await ui.press(">", "y", then="critic, to send")

    pilot_dashboard(project, story)
    assert "value_90" not in login.read("app.py")


def test_what_needs_a_person_stays_on_a_narrow_screen_in_the_order_of_need(project, world):
    other = world.project("a-repository-with-a-long-name")
    project.configure(validation_command="test ! -e bad")
    project.approved("approved-first-of-all", {"README.md": "one\n"})
    failing = project.new("a-feature-whose-name-is-long", {"README.md": "two\n", "bad": ""})
    failing.woodlot("ready", "--anyway")
    other.agent("blocked", "true")
    other.feature("blocked").wait_for(state="exited")

    async def story(ui):
        await ui.sees("Clash", "FAIL", "the agent exited")
        rows = ui.text().split("\n")[2:5]
        assert [
            state in row for state, row in zip(["exited", "needs review", "approved"], rows, strict=True)
        ] == [True] * 3
        await ui.press("S", then="[ ] Plan first")
        await ui.press("tab", "tab", "tab", "tab", "space", then="[x] Plan first")

    pilot_dashboard(project, story, env={"NO_COLOR": "1"})


def test_one_key_means_one_thing():
    taken = [key for entry in keys.KEYS.values() for key in entry.keys.split(",")]
    moves = [key for bound in DiffView.BINDINGS if not bound.description for key in bound.key.split(",")]
    assert len(taken + moves) == len(set(taken + moves))
    for screen in (FleetScreen, ReviewScreen):
        named = [bound for bound in screen.BINDINGS if not bound.key.isdigit()]
        assert len(keys.listing(screen.BINDINGS, {})) == len(named)
        assert all(hasattr(screen, f"action_{bound.action.partition('(')[0]}") for bound in named)


def test_the_check_aheads_result_arrives_while_you_read_and_a_flaky_one_lands_only_anyway(project, world):
    login = feature_with_flaky_check(project)

    async def story(ui):
        await ui.sees("needs review")
        await ui.press("r", then="checks running")
        (world.home / "go").touch()
        await ui.sees("CHECKS FLAKY", "test_a.py::test_b")
        await ui.press("a", then="Approve login?")
        await ui.press("y", then="! Land anyway")
        await ui.press("exclamation_mark", then="even if its check fails or is flaky")
        await ui.press("y", then="merged")

    pilot_dashboard(project, story, size=(120, 40))
    assert login.record["landing"]["flaky"]


def test_a_finding_leads_to_its_marked_line_and_one_key_makes_it_a_comment(project):
    shop(project)
    tax = project.in_review("tax", {"prices.py": PRICES + TAX})

    async def story(ui):
        await ui.sees("Findings", "r Review")
        await ui.press("r", then="1. No test ran line 10 of prices.py.")
        assert ui.text().index("Evidence") < ui.text().index("Checks")
        await ui.press("F", then="▌ 10○+     return price * 120")
        await ui.press("y", then="1 to send")
        await ui.press("E", then="since no test runs any")

    pilot_dashboard(project, story, size=(100, 40))
    [comment] = tax.request()["comments"]
    assert (comment["path"], comment["line"]) == ("prices.py", 10) and "lines-not-run" in comment["text"]
