"""Draws the manual's picture of the web page or, given a folder, every page at both sizes in both themes."""

import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
sys.path.append(str(CHECKOUT / "tests"))

from support.clients import enable_claude  # noqa: E402
from support.scripted_model import ScriptedModel, bash, question  # noqa: E402
from support.web import SIZES, Web, chromium, paired_page  # noqa: E402
from support.workers import Workers  # noqa: E402
from support.world import World  # noqa: E402

BEFORE = """\
USERS = {"ada": "lovelace"}


def login(name, password):
    \"\"\"Start a session for the user with that name.\"\"\"
    if USERS[name] == password:
        return {"user": name, "days": 30}
    return None
"""
AFTER = BEFORE.replace("USERS[name]", "USERS.get(name)").replace('"days": 30', '"days": 7')
TESTS = """\
import unittest

from shop.login import login


class Login(unittest.TestCase):
    def test_session(self):
        self.assertEqual(login("ada", "lovelace")["days"], 30)
"""
NEW_TESTS = (
    TESTS.replace("30", "7")
    + "\n    def test_unknown_name(self):\n        self.assertIsNone(login('x', ''))\n"
)
LOGO = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9"><rect width="9" height="9" fill="{}"/></svg>\n'
)


def fill_fleet(world, model):
    project = world.project(
        files={"shop/login.py": BEFORE, "test_login.py": TESTS, "static/logo.svg": LOGO.format("gray")}
    )
    enable_claude(world, model, [project.root])
    workers = Workers(project)
    project.configure(validation_command="python3 -B -m unittest", evidence=True)
    edits = [
        bash(f"cat > shop/login.py <<'E'\n{AFTER}E"),
        bash(f"echo '{LOGO.format('seagreen').strip()}' > static/logo.svg"),
    ]
    test = bash(f"cat > test_login.py <<'E'\n{NEW_TESTS}E")
    closing = "An unknown name no longer crashes. I also cut sessions to a week; say if you want a month."
    stories = {
        "login": (
            "Stop the login form crashing on an unknown name",
            [*edits, test, bash("woodlot ready -m 'Refuse unknown names at login'"), closing],
        ),
        "search": ("Add search to the catalogue", [question(("Which index?", "SQLite FTS", "Postgres"))]),
    }
    for name, (task, steps) in stories.items():
        model.replace(task, *steps)
        project.spawn(name, task, "--unattended")
    model.replace("Send a receipt", bash("npm install nodemailer"))
    project.spawn("receipts", "Send a receipt by email", "--", "--permission-mode", "default")
    workers.spawn("cache", "Make the cart page faster", "--attempts", "2")
    workers.spawn("Document the login flow", "--after", "login")
    project.woodlot("new", "footer", "Mend the footer on small screens")
    project.woodlot("wait", "login", "search", "receipts", "cache-1", "cache-2", "--timeout", "100")
    project.feature("login").wait_for(state="needs review", activity="idle", findings=1)
    project.woodlot("comment", "login", "shop/login.py:7", "Keep it at 30 days.")
    return project


def main(folder):
    views = {
        "inbox": ("/", ".question"),
        "review": ("/review?name=login", ".word"),
        "feature": ("/feature?name=receipts", ".terminal"),
        "compare": ("/compare?name=cache", ".cell"),
        "new": ("/new", "textarea"),
        "failed": ("/review?name=footer", ".failure"),
    }
    with tempfile.TemporaryDirectory() as root, ScriptedModel() as model:
        world = World(Path(root), forks_jobs=True)
        try:
            web = Web(fill_fleet(world, model))
            with chromium(world.root) as browser:
                for size in SIZES if folder else ["phone"]:
                    for scheme in ("light", "dark") if folder else ["light"]:
                        with paired_page(browser, web, size, scheme) as page:
                            for name, (path, shown) in views.items():
                                if folder or name == "review":
                                    page.goto(web.url + path)
                                    page.locator(shown).first.wait_for()
                                    page.wait_for_timeout(900)
                                    file = (
                                        Path(folder, f"{name}-{size}-{scheme}.png")
                                        if folder
                                        else CHECKOUT / "docs/phone.png"
                                    )
                                    page.screenshot(path=file, full_page=bool(folder))
        finally:
            world.close()


if __name__ == "__main__":
    main("".join(sys.argv[1:2]))
