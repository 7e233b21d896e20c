"""The manual says what the product does."""

import re
import sys
import tomllib

from support.world import CHECKOUT
from woodlot.model.config import Config, parse_config

PAGES = {path.name: path.read_text() for path in [CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")]}


def blocks(language, text):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_the_command_reference_is_current(world):
    assert world.run(sys.executable, CHECKOUT / "scripts/reference.py").stdout == PAGES["commands.md"]


def test_every_setting_is_documented_and_every_example_of_one_is_valid():
    assert [
        key for key in Config.__struct_fields__ if not re.search(rf"`\[?{key}\b", PAGES["settings.md"])
    ] == []
    examples = [example for text in PAGES.values() for example in blocks("toml", text)]
    assert examples and all(
        parse_config(tomllib.loads(example), "the manual") != Config() for example in examples
    )


def test_the_walk_through_for_a_worktree_made_by_hand_runs(project, world):
    [script] = [block for block in blocks("sh", PAGES["guide.md"]) if "worktree-state" in block]
    (world.root / "walk.sh").write_text(script.replace("may edit\n", "may edit\necho x > fix.py\n"))
    terminal = world.terminal(f"bash -e {world.root}/walk.sh", project.root)
    terminal.shows("Approve? [y/N]")
    terminal.answer("y")
    terminal.shows("[exit 0]")
    assert project.read("fix.py") == "x\n"
