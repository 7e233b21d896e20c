"""What the daily commands and each screen say."""

import shlex

import pytest

from support.dashboard import pilot_dashboard
from support.snapshots import matches_snapshot


@pytest.fixture
def shop(project):
    check = "! grep -r TODO --include=*.py . && echo 3 passed in 0.1 s"
    project.configure(validation_command=check, agents={"sh": {"command": ["sh", "-c", "cat"]}})
    return project


@pytest.mark.needs("bwrap")
def test_the_daily_commands(shop, world):
    said = []

    def run(line):
        args = shlex.split(
            line.replace("REQUEST", shop.json("review", "login")["request"]) if "REQUEST" in line else line
        )
        done = shop.woodlot(*args, code=None)
        said.append(
            f"$ woodlot {line}\n{done.stderr}{done.stdout}"
            + f"[exit {done.returncode}]\n" * bool(done.returncode)
        )

    world.env["USER"] = "ada"
    run("list")
    run("new login 'Add a login form'")
    run("spawn cart 'Add a cart' --agent sh")
    shop.feature("cart").wait_for(state="running")
    shop.feature("login").write("form.py", "TODO\n")
    for line in ("merge login", "ready login", "send cart 'Mind the totals'", "stop cart"):
        run(line)
    shop.feature("login").write("form.py", "v1\n")
    for line in (
        "ready login -m 'Add login'",
        "list",
        "show login",
        "review login",
        "revise login -m Shorter",
    ):
        run(line)
    shop.commit({"README.md": "# The shop\n"})
    for line in (
        *(
            "update login",
            "ready login",
            "conflicts",
            "approve login --request REQUEST",
            "merge login --clean",
        ),
        *("history login", "abandon cart", "restore cart", "resume nothing"),
    ):
        run(line)
    matches_snapshot("daily", "\n".join(said), world)


def test_the_screens(shop, world):
    world.env["USER"] = "ada"
    shop.in_review("login", {"form.py": "def login():\n    return True\n"})
    shop.new("cart", {"cart.py": "items = []\n"})
    screens = []

    async def story(ui):
        await ui.sees("+2 -0", "+1 -0")
        for name, keys, shown, back in [
            ("dashboard", ["2"], "def login", []),
            ("history", ["6"], "via cli", ["2"]),
            ("keys", ["question_mark"], "Spawn an agent", ["q"]),
            ("spawn", ["S"], "New feature", ["escape"]),
            ("filter", ["slash"], "Show only", ["escape"]),
            ("abandon", ["x"], "Abandon login?", ["n"]),
            ("review", ["r"], "a Approve", []),
            ("keys of the review", ["question_mark"], "Next hunk", ["q"]),
            ("comment", ["right_square_bracket", "c"], "Comment on", ["escape"]),
            ("drop", ["D"], "Drop all", ["escape"]),
            ("message", ["M"], "Commit message", ["escape"]),
            ("modify", ["m"], "What should change?", ["escape"]),
            ("land", ["l"], "merge it into main", ["n"]),
        ]:
            await ui.press(*keys, then=shown)
            screens.append(f"=== {name}\n{await ui.settled()}")
            await ui.press(*back, then="def login")

    pilot_dashboard(shop, story)
    matches_snapshot("screens", "\n".join(screens), world)
