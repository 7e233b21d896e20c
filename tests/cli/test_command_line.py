"""Corners of the command line itself: spellings, odd arguments, and commands that take several features."""

import json

import pytest

from support.project import Folder


def test_a_name_that_merge_could_not_find_at_the_start_is_refused_in_its_turn(project, world):
    project.approved("fix", {"fix.py": "v1\n"})
    world.project("blog").woodlot("new", "fix")
    # Once the first has been cleaned, the bare name is no longer ambiguous.
    done = Folder(world, world.home).woodlot(
        "merge", f"{project.root}:fix", "fix", "--clean", "--json", code=1
    )
    merged, refused = json.loads(done.stdout)
    assert merged["lifecycle"] == "cleaned" and "several repositories" in refused["error"]


def test_adopt_goes_on_to_the_next_worktree_when_one_is_left_blocked(project, world):
    project.configure(setup_script="false")
    for name in ("one", "two"):
        project.git("worktree", "add", "-b", name, f"../{name}")
    terminal = world.terminal("woodlot adopt --all", project.root)
    terminal.shows("What now?")
    terminal.answer("l")
    terminal.shows("woodlot advance one")
    terminal.shows("What now?", times=2)
    terminal.answer("a")
    terminal.shows("[exit 1]")
    assert "woodlot restore two" in terminal.screen()


@pytest.mark.quick
def test_odd_arguments_and_the_common_spellings(project, world):
    project.woodlot("new", "login", "--dry-run is broken")
    assert project.feature("login").record["description"] == "--dry-run is broken"
    assert project.json("events", "--limit", "9" * 30)
    assert "does not exist" in project.woodlot("list", "--repo", "- x", code=2).stderr
    assert project.json("clean", "--all") == []
    assert "not ready for review" in project.refuses("review", "login", "--agent", "claude")
    hint = world.run("worktree-state", "show", "--name", "login", cwd=project.root).stderr
    assert "worktree-state transition human-manual-review --name login" in hint
    for script in ('eval "$(woodlot shell-init bash)"', "woodlot shell-init fish | source"):
        shell = "fish" if "fish" in script else "bash"
        assert "Usage: woodlot cd" in world.run(shell, "-c", f"{script}; woodlot cd --help").stdout


def test_run_takes_variables_before_the_command(project):
    assert project.new("login").woodlot("run", "--", "COLOUR=red", "printenv", "COLOUR").stdout == "red\n"
