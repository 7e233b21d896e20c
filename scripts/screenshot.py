"""Draws the screens as SVG, from a scratch fleet: `screenshot.py [FOLDER]`

With no folder, it renews the manual's pictures. With one, it writes every screen there,
at two sizes and in both themes.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
sys.path.insert(0, str(CHECKOUT / "tests"))

from support.dashboard import pilot_dashboard  # noqa: E402
from support.hook import HookSession  # noqa: E402
from support.scripted_model import question  # noqa: E402
from support.world import World  # noqa: E402

APP = """import prices


def home():
    return {"page": "home", "prices": prices.load()}


def about():
    return {"page": "about"}


def contact():
    return {"page": "contact"}


def basket(user, items):
    total = sum(prices.load()[item] for item in items)
    return {"page": "basket", "items": items, "total": total}
"""
TESTS = """import unittest

import app


class Pages(unittest.TestCase):
    def test_home(self):
        self.assertIn("tea", app.home()["prices"])

    def test_a_guest_has_a_basket(self):
        self.assertEqual(app.basket(None, ["tea"])["page"], "basket")
"""
FORM = (
    "def login(users, name):\n    user = users[name]\n    user.visits += 1\n    return user.start_session()\n"
)
AGENTS = {"scripted": {"command": ["sh", "-c", "echo 'A scripted agent, at work.'; sleep 600"]}}


def held(project, name, task):
    """A feature whose agent is only its hook's calls."""
    project.woodlot("new", name, task, env={"CLAUDE_CODE_SESSION_ID": name})
    return project.feature(name), HookSession(project, name)


def in_review(project):
    login, hook = held(project, "login", "Add a login form, and keep the basket behind it")
    hook.send("UserPromptSubmit", prompt="")
    guarded = '    if user is None:\n        return {"page": "login"}\n    total ='
    login.write(
        "app.py", APP.replace("import prices", "import auth\nimport prices").replace("    total =", guarded)
    )
    login.write("auth.py", FORM)
    login.write("test_app.py", TESTS.replace('["page"], "basket"', '["page"], "login"'))
    hook.send(
        "PostToolUse", tool_name="Bash", tool_input={"command": "python3 -m unittest"}, tool_response={}
    )
    login.woodlot("ready", "-m", "Add a login form")
    said = "The form is in auth.py, and the basket needs it. Beware: an unknown name will crash it, as I check nothing."
    login.woodlot("evidence")
    hook.send("Stop", last_assistant_message=said)
    project.woodlot("comment", "login", "auth.py:2-3", "Deny an unknown name.\nA test for that too, please.")


def asking(project, name, task, tool, given):
    _, hook = held(project, name, task)
    payload = {
        "session_id": name,
        "hook_event_name": "PermissionRequest",
        "tool_name": tool,
        "tool_input": given,
    }
    waiting = project.world.start(
        "sh", "-c", hook.command, env={"CLAUDE_CODE_ENTRYPOINT": "cli"}, stdin=subprocess.PIPE
    )
    waiting.stdin.write(json.dumps(payload))
    waiting.stdin.close()


def fleet(world):
    prices = 'def load():\n    return {"tea": 300}\n'
    project = world.project("shop", {"app.py": APP, "prices.py": prices, "test_app.py": TESTS})
    project.configure(agents=AGENTS, validation_command="python3 -B -m unittest", evidence=True)
    in_review(project)
    project.approved("search", {"search.md": "How to search\n" * 31})
    asking(project, "orders", "Keep past orders", "Bash", {"command": "alembic upgrade head"})
    asking(
        project,
        "theme",
        "Add a theme",
        "AskUserQuestion",
        question(("Which colour?", "Moss", "Slate")).input,
    )
    cache = project.spawn("cache", "Cache the price list", "--agent", "scripted")
    cache.wait_for(state="running")
    cache.write("app.py", APP.replace("import prices", "import cache"))
    return project


TOUR = [
    ("permission", ["enter"], "Deny, and say why", ["q"]),
    ("question", ["down", "enter"], "Your own words", ["q"]),
    ("dashboard", ["down", "2"], "import auth", []),
    ("keys", ["question_mark"], "Spawn an agent", ["q"]),
    ("spawn", ["S"], "New feature", ["escape"]),
    ("confirm", ["x"], "Abandon login?", ["escape"]),
    ("review", ["r"], "app.py  +", []),
    ("diff", ["right_curly_bracket", *["right_square_bracket"] * 3], "user is None", []),
    ("files", ["tab", "down"], "Deny an unknown", ["tab"]),
    ("comment", ["down", "c", *"Keep these sorted"], "Comment on", ["escape"]),
    ("drop", ["D"], "Drop all", ["escape"]),
    ("log", ["L"], "check's log", ["q"]),
    ("review-keys", ["question_mark"], "Next hunk", ["q"]),
    ("approve", ["l"], "merge it into", ["escape"]),
]


def draw(project, size, theme, path_of):
    async def story(ui):
        await ui.sees("+31", "Clash", "alembic", "Which colour?")
        for name, keys, shown, back in TOUR:
            await ui.press(*keys, then=shown)
            await ui.settled()
            if path := path_of(name):
                picture = ui.app.export_screenshot(title="woodlot")
                path.write_text(re.sub(r"@font-face \{.*?\}", "", picture, flags=re.DOTALL))  # no web fonts
            await ui.press(*back)

    pilot_dashboard(project, story, size, env={"COLORFGBG": "0;15" if theme == "light" else "15;0"})


def main(folder):
    with tempfile.TemporaryDirectory() as root:
        world = World(Path(root))
        try:
            project = fleet(world)
            if not folder:
                pictures = {name: CHECKOUT / "docs" / f"{name}.svg" for name in ("dashboard", "review")}
                draw(project, (110, 42), "dark", pictures.get)
            for size, theme in [(s, t) for s in ((80, 24), (200, 50)) for t in ("dark", "light")] * bool(
                folder
            ):
                ending = f"{size[0]}-{theme}.svg"
                draw(project, size, theme, lambda name, ending=ending: Path(folder, f"{name}-{ending}"))
        finally:
            world.close()


if __name__ == "__main__":
    main("".join(sys.argv[1:]))
