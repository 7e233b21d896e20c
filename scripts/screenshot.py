"""Draws the dashboard's screens as SVG, from a scratch fleet: `screenshot.py [FOLDER]`

With no folder, it renews the README's picture. With one, it writes every screen there, at two sizes.
"""

import re
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
sys.path.insert(0, str(CHECKOUT / "tests"))

from support.piloting import pilot_dashboard  # noqa: E402
from support.world import World  # noqa: E402

APP = 'from shop import prices\n\n\ndef home():\n    return render("home", prices=prices.load())\n'
FORM = 'def login(request):\n    user = users.find(request.form["name"])\n    if user is None:\n        return deny()\n'
AGENTS = {"scripted": {"command": ["sh", "-c", "echo 'A scripted agent, at work.'; sleep 600"]}}


def fleet(world):
    project = world.project("shop", {"app.py": APP})
    project.configure(agents=AGENTS, validation_command="echo '47 passed in 1s'")
    project.woodlot("new", "login", "Add a login form")
    login = project.feature("login")
    login.write(
        "app.py",
        APP.replace("def home", "@needs_login\ndef home").replace("import prices", "import auth, prices"),
    )
    login.write("auth.py", FORM)
    login.woodlot("ready")
    project.approved("search", {"search.py": "index = {}\n" * 31})
    project.spawn("cache", "Cache the price list", "--agent", "scripted").write(
        "app.py", APP.replace("import prices", "import cache")
    )
    project.spawn("invoices", "Send invoices", "--agent", "scripted", "--mode", "phased").wait_for(
        state="running"
    )
    return project


def tour(save):
    async def story(ui):
        await ui.sees("+31", "Clash")
        await ui.press("2", then="needs_login")
        await save(ui, "dashboard")
        for keys, then, name, back in [
            (["n"], "New feature", "spawn", ["escape"]),
            (["x"], "Abandon login?", "confirm", ["n"]),
            (["r"], "Message:", "review", []),
            ([*["down"] * 4, "c"], "Comment on", "comment", [*"Keep these sorted", "enter"]),
            (["e"], "Commit message", "message", ["escape"]),
        ]:
            await ui.press(*keys, then=then)
            await save(ui, name)
            await ui.press(*back)
        await save(ui, "commented")

    return story


def main(folder):
    with tempfile.TemporaryDirectory() as root:
        world = World(Path(root))
        try:
            project = fleet(world)
            for size in [(80, 24), (160, 48)] if folder else [(140, 26)]:

                async def save(ui, name, width=size[0]):
                    await ui.pilot.pause(0.5)
                    if folder or name == "dashboard":
                        path = (
                            Path(folder, f"{name}-{width}.svg")
                            if folder
                            else CHECKOUT / "docs" / "dashboard.svg"
                        )
                        picture = ui.app.export_screenshot(title="woodlot")
                        path.write_text(
                            re.sub(r"@font-face \{.*?\}", "", picture, flags=re.DOTALL)
                        )  # no web fonts

                pilot_dashboard(project, tour(save), size)
        finally:
            world.close()


if __name__ == "__main__":
    main("".join(sys.argv[1:]))
