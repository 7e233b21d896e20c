"""demo, shell-init, open and doctor."""

import json
import re
import shutil

import pytest

from support.project import CONFIG
from support.sandbox import hide_bubblewrap
from support.thorough import cases
from support.waiting import until

START = {
    "bash": ("bash --norc", 'eval "$(woodlot shell-init bash)"'),
    "zsh": ("zsh -f", 'eval "$(woodlot shell-init zsh)"'),
    "fish": ("fish --no-config", "woodlot shell-init fish | source"),
}


@pytest.mark.parametrize("has_sandbox", cases(True, also=[False]))
def test_the_demo_runs_to_the_end_and_leaves_nothing(world, has_sandbox):
    if not has_sandbox:
        hide_bubblewrap(world)
    said = world.run("woodlot", "demo", env={"CLAUDECODE": "1"}).stdout
    assert "scripted" in said and "is in the main checkout" in said and "woodlot revise hours" in said
    first, second = said.split("$ woodlot evidence prices")[1:]
    assert "The new test passes without the change" in first and "No test ran lines 3-5 of prices.py" in first
    assert second.startswith(
        "\n2 passed (1 before). 1 new test fails without the change. Every changed line ran."
    )
    assert re.search(r"add-menu +queued +waits for prices to land", said)
    assert sorted(said.split("\n")[-5:-1]) == [
        "  Add a greeting",
        "  Add a menu",
        "  Add opening hours",
        "  Give a discount on ten or more",
    ]
    assert not world.fleet.exists() and list(world.scratch.iterdir()) == []


@pytest.mark.parametrize("shell", START)
def test_cd_completion_and_stepping_out_of_a_removed_worktree(project, world, shell):
    project.new("login-form")
    terminal = world.terminal(START[shell][0], world.home)
    terminal.answer(f"{START[shell][1]}; expr 6 \\* 7000")
    terminal.shows("42000")
    terminal.press("woodlot cd log", "Tab")
    terminal.shows("cd login-form")
    terminal.answer(f"; pwd > {world.root}/inside")
    terminal.press("woodlot aban", "Tab")
    terminal.shows("woodlot abandon")
    terminal.answer(f"; pwd > {world.root}/after")
    until(lambda: (world.root / "after").exists() and (world.root / "after").read_text(), terminal.screen)
    assert (world.root / "inside").read_text() == f"{project.root}/.claude/worktrees/login-form\n"
    assert (world.root / "after").read_text() == f"{project.root}\n"


def test_open_starts_the_editor_in_the_worktree(project):
    login = project.new("it's")
    assert project.woodlot("open", "it's", env={"EDITOR": "echo --wait"}).stdout == f"--wait {login.root}\n"
    assert "shell-init" in project.refuses("cd", "it's")


def edit_registry(world, change):
    registry = world.registry()
    change(registry["features"])
    (world.fleet / "registry.json").write_text(json.dumps(registry))


def old_tmux(project, world):
    (world.bin / "tmux").unlink()
    project.write(world.bin / "tmux", "#!/bin/sh\necho tmux 2.9a\n", executable=True)


DEAD = {"kind": "claude", "runner": {"pid": 1, "started": "another boot"}}
FAULTS = {
    "tmux is 2.9a": old_tmux,
    "is damaged": lambda project, world: (world.fleet / "registry.json").write_text("{"),
    "unknown key": lambda project, world: project.write(CONFIG, "nonsense = 1"),
    "hooks are missing": lambda project, world: project.git("clean", "-fdxq"),
    "does not work": lambda project, world: (world.fleet / "hook/python").unlink(),
    "was moved or deleted": lambda project, world: project.root.rename(world.root / "moved"),
    "was moved to": lambda project, world: project.git(
        "worktree", "move", "-ff", "login", world.root / "moved"
    ),
    "is gone from": lambda project, world: shutil.rmtree(project.feature("login").root),
    "the branch worktree-login": lambda project, world: project.feature("login").git("branch", "-m", "other"),
    "has no record": lambda project, world: edit_registry(world, dict.clear),
    "half removed": lambda project, world: edit_registry(
        world, lambda all: all["login"].update(removing=True)
    ),
    "recorded as running": lambda project, world: edit_registry(
        world, lambda all: all["login"].update(agent=DEAD)
    ),
    "belongs to no feature": lambda project, world: world.tmux(
        "new", "-d", ";", "set", "-p", "@woodlot_token", "x"
    ),
}


@pytest.mark.parametrize("said", [None, *FAULTS])
def test_doctor_finds_each_fault_and_gives_its_fix(project, world, said):
    project.new("login")
    if said:
        FAULTS[said](project, world)
    here = project.root if project.root.exists() else world.home
    findings = json.loads(world.run("woodlot", "doctor", "--json", cwd=here, code=int(bool(said))).stdout)[
        "findings"
    ]
    assert [said in finding["problem"] and bool(finding["fix"]) for finding in findings] == [True] * bool(
        said
    )
