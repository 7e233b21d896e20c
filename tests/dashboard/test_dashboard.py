"""The dashboard and the review screen."""

import pytest

from support.dashboard import pilot_dashboard
from support.thorough import cases
from support.waiting import until
from support.workers import Workers

WRITER = """
case "$0" in *"asks for changes"*) printf %s "$0" > "$TMPDIR/feedback"; echo v2;; *) echo v1;; esac > form.py
woodlot ready -m Form
"""
AGENTS = {
    "writer": {"command": ["sh", "-c", WRITER, "{prompt}"]},
    "sleeper": {"command": ["sh", "-c", "echo awake; sleep 600"]},
}


def test_spawn_comment_revise_approve_and_merge(project):
    project.configure(agents=AGENTS)

    async def story(ui):
        await ui.sees("No features yet")
        await ui.press("S", then="New feature in shop")
        await ui.press(*"login", "enter", *"Form", "tab", "tab", *"writer", "ctrl+s", then="needs review")
        await ui.sees("1 waiting for you", "+1 -0", "r Review")
        await ui.press("r", then="1 + v1")
        await ui.press("end", "c", then="Comment on form.py:1")
        await ui.press(*"Use v2", "enter", then="1 to send")
        await ui.press("m", then="Send 1 comment")
        await ui.press("enter")
        await ui.until(
            lambda: (
                project.feature("login").read("form.py") == "v2\n"
                and project.feature("login").record["review"]
            )
        )
        await ui.sees("needs review")
        await ui.press("r", then="since your last review")
        await ui.sees("1 - v1", "1 + v2")
        await ui.press("M", then="Commit message")
        await ui.press("home", *"A ", "enter", then="Message  A Form")
        await ui.press("a", then="Approve login?")
        await ui.press("y")
        await ui.sees("l Land", "q Quit")
        await ui.press("l", then="Merge login?")
        await ui.press("y", then="merged")

    pilot_dashboard(project, story)
    assert "form.py:1\n> v1\nUse v2" in (project.world.scratch / "feedback").read_text()
    assert project.read("form.py") == "v2\n" and project.git("log", "-1", "--format=%s") == "A Form"


@pytest.mark.quick
def test_the_tree_on_the_screen_is_approved_and_nothing_can_hide_in_it(project):
    tricky = f"a \x1b[8m b \u202e c [red]d[/red] 漢字\rgone\n{' ' * 300}far_right()\n"
    login = project.in_review("login", {"form.py": tricky, ".github/workflows/ci.yml": "x\n"})

    async def story(ui):
        await ui.sees("needs review")
        await ui.press("enter", then="far_")
        await ui.sees(
            "a \\x1b[8m b \\u202e c [red]d[/red] 漢字\\rgone", "Changes CI: .github/workflows/ci.yml"
        )
        login.write("form.py", "changed meanwhile\n")
        await ui.press("l", then="Approve login and merge it into main?")
        await ui.press("y")
        await ui.until(
            lambda: any("changed after you approved" in note.message for note in ui.app._notifications)
        )

    pilot_dashboard(project, story, size=(120, 30))
    assert "far_right" in login.git("show", "HEAD:form.py") and not project.has("form.py")


@pytest.mark.parametrize("env", cases({"COLORFGBG": "0;15"}, also=[{}, {"NO_COLOR": "1"}]), ids=str)
def test_tabs_filter_abandon_and_restore(project, env):
    project.woodlot("new", "漢字", "[b]Task\x1b[2J")
    project.feature("漢字").write("big.txt", "".join(f"line {number}\n" for number in range(50_000)))
    project.new("other")

    async def story(ui):
        await ui.sees("漢字", "other", "[b]Task\\x1b[2J", "+50000")
        await ui.press("2", then="1 + line 0")
        await ui.press("tab", "end", then="line 49999")
        await ui.press("5", then="phase_start")
        await ui.press("slash", then="Show only")
        await ui.press(*"oth", "enter", then="filter: oth")
        await ui.press("x", then="Abandon other?")
        await ui.press("y", then="u Restore")
        await ui.press("u", then="in progress")

    pilot_dashboard(project, story, env=env)


def test_in_a_real_terminal_and_without_one(project, world):
    project.configure(agents=AGENTS)
    project.spawn("login", "--agent", "sleeper")
    assert project.woodlot().stdout.startswith("NAME")

    terminal = world.terminal("woodlot", project.root)
    terminal.shows("awake")
    terminal.shows("t Terminal")
    terminal.press("t")
    terminal.shows("login: running | Alt-r: review")
    terminal.press("C-b", "d")
    terminal.shows("q Quit")
    terminal.press("q")
    terminal.shows("[exit 0]")


@pytest.mark.parametrize("key", cases("M-r", also=["®"]))  # a Mac's terminal sends the second for Option-r
def test_a_key_opens_the_review_over_the_agent_and_the_users_tmux_is_left_alone(project, world, key):
    project.configure(agents=AGENTS)
    world.tmux(
        "new-session",
        "-d",
        "-s",
        "mine",
        "bash --norc",
        ";",
        "bind-key",
        "-n",
        "M-x",
        "rename-window",
        "theirs",
    )

    def theirs():
        return [
            world.tmux(*query.split())
            for query in ("show -g", "show -t mine", "list-keys -T root", "list-keys -T prefix")
        ]

    before = theirs()
    project.spawn("idle", "--agent", "sleeper")
    login = project.spawn("login", "--agent", "sleeper")
    login.wait_for(state="running")
    login.write("form.py", "v1\n")
    login.woodlot("ready")

    terminal = world.terminal("tmux attach -t mine", project.root)
    until(lambda: world.tmux("list-clients"))
    terminal.answer("woodlot attach")  # with no name: the one that has waited longest
    terminal.shows("login: needs review | Alt-r")
    terminal.press("M-x")
    terminal.shows("theirs")
    terminal.press(key)
    terminal.shows("1 + v1")
    terminal.press("a")
    terminal.shows("Approve login?")
    terminal.press("y")

    login.wait_for(state="approved")
    assert theirs() == before


@pytest.mark.thorough
def test_it_opens_with_the_news_and_reverts_what_has_landed(project):
    workers = Workers(project)
    workers.spawn("login", "A task")
    workers.submitted("login").approve()
    project.woodlot("merge", "login")

    async def story(ui):
        await ui.sees("Since you last looked", "login: landed as")
        await ui.press("H", then="login: landed as")
        await ui.press("q")
        await ui.lacks("Since you last looked")
        await ui.press("Z", then="Revert login on main?")
        await ui.press("y", then="Why?")
        await ui.press(*"Bad", "enter")
        await ui.until(lambda: not project.has("login.txt"))

    pilot_dashboard(project, story, size=(100, 30), with_news=True)
    assert project.git("log", "-1", "--format=%b").startswith("Bad")
