"""The guard on Write, Edit and NotebookEdit."""

import json
from functools import partial

import pytest

from support.hook import HookSession

pytestmark = pytest.mark.quick


@pytest.fixture
def mine(project):
    return project.new("mine")


@pytest.fixture
def agent(project, mine):
    return HookSession(project, env={"WOODLOT_FEATURE": "mine"})


def test_an_agent_edits_its_own_worktree_and_unrelated_places(agent, mine, world):
    for path in (
        mine.root / "a/b.py",
        mine.root / "docs/worktree-status.toml",
        "/tmp/x",
        world.root / "shop2/x",
    ):
        assert agent.write(path) is None
    assert agent.denial("Read", file_path=str(mine.project.root / "README.md")) is None


@pytest.mark.parametrize(
    ("tool", "key"), [("Write", "file_path"), ("Edit", "file_path"), ("NotebookEdit", "notebook_path")]
)
def test_a_write_to_the_main_checkout_is_pointed_to_the_worktree(agent, mine, project, tool, key):
    assert f"Use {mine.root}/src/app.py instead" in agent.denial(tool, **{key: f"{project.root}/src/app.py"})


def test_no_route_leads_out_of_the_worktree(agent, mine, project, world):
    other = project.new("mine-too")
    project.git("worktree", "add", "-q", world.root / "by-hand")
    project.git("worktree", "add", "-q", ".claude/worktrees/nested")
    (mine.root / "link").symlink_to(project.root)
    (world.root / "alias").symlink_to(project.root)
    routes = ["../../../x", "link/x", f"{world.root}/alias/x", f"{other.root}/x", f"{world.root}/by-hand/x"]
    for route in (*routes, "../nested/x"):
        assert f"Use {mine.root}/x instead" in agent.denial("Write", mine.root, file_path=route)
    assert "git directory" in agent.write(project.root / ".git/config")


def test_claude_codes_own_tools_stay_in_the_worktree(agent, mine, project):
    assert "main checkout" in agent.denial("Monitor", command=f"touch {project.root}/x")
    assert f"Use {mine.root}" in agent.denial("EnterWorktree", name="other")
    assert agent.denial("EnterWorktree", path=str(mine.root)) is None
    assert "needs a person" in agent.denial("ExitWorktree", action="remove")
    assert "without `isolation`" in agent.denial("Agent", prompt="Look", isolation="worktree")
    assert agent.denial("Agent", prompt="Look") is None


def test_the_other_clients_tools_are_judged_too(agent, mine, project):
    def reply(client, event, tool, **given):
        call = {"hook_event_name": event, "cwd": str(mine.root), "tool_name": tool, "tool_input": given}
        command = agent.command.replace(" claude ", f" {client} ")
        return project.world.run("sh", "-c", command, stdin=json.dumps(call), env=agent.env).stdout

    patch = "*** Begin Patch\n*** Update File: README.md\n*** Move to: ../../../x\n*** End Patch"
    assert "main checkout" in reply("codex", "PreToolUse", "apply_patch", command=patch)
    gemini = partial(reply, "gemini", "BeforeTool")
    assert "main checkout" in gemini("run_shell_command", command="touch x", dir_path="../../..")
    mine.write(".gemini/settings.json", '{"hooksConfig": {"notifications": true}}')
    edit = partial(gemini, "replace", file_path=".gemini/settings.json", old_string="true")
    assert "hooks off" in edit(new_string='true, "enabled": false')
    assert "hooks off" in edit(new_string='true, "disabled": ["woodlot-hook.py gemini"]')
    assert edit(new_string="false") == ""


def test_woodlots_own_files_are_closed_to_every_session(agent, mine, project, world):
    for session in (agent, HookSession(project, "unrelated")):
        assert "written by woodlot" in session.write(mine.root / "worktree-status.toml")
        assert "woodlot's own state" in session.write(world.fleet / "registry.json")


def test_edits_follow_the_phase(agent, mine):
    mine.write("form.py", "v1\n")
    mine.woodlot("ready")
    assert "woodlot revise" in agent.write(mine.root / "form.py")
    mine.woodlot("revise")
    assert agent.write(mine.root / "form.py") is None


def test_a_session_that_holds_nothing_may_edit_the_main_checkout(project, mine):
    assert HookSession(project).write(project.root / "README.md") is None


def test_the_guard_outlasts_damage_to_the_registry(agent, project, world):
    assert agent.write(project.root / "x")
    (world.fleet / "registry.json").write_text("{")
    assert agent.write(project.root / "x")


def test_the_usual_path_imports_almost_nothing(agent, mine, world):
    def imported(command, stdin=""):
        timed = command.replace(" -I -S", " -I -S -X importtime")
        report = world.run("sh", "-c", timed, stdin=stdin, env=agent.env).stderr
        return {line.split("|")[-1].strip() for line in report.splitlines()}

    call = {
        "hook_event_name": "PreToolUse",
        "tool_name": "Write",
        "tool_input": {"file_path": f"{mine.root}/x"},
    }
    floor = imported(agent.command.partition(" -I -S")[0] + " -I -S -c 'import gc, json, os'")
    extra = imported(agent.command, json.dumps(call)) - floor
    assert "woodlot.hook.guard" in extra
    assert [module for module in extra if not module.startswith("woodlot")] == []


def test_the_guard_follows_a_registry_that_another_program_has_written(project, world):
    hook = HookSession(project.new("old").project)
    frozen = project.in_review("frozen", {"a.py": "x"})
    registry = world.registry()
    del registry["features"]["old"]["commits"]
    registry["features"]["late"] = registry["features"].pop("frozen")
    (world.fleet / "registry.json").write_text(json.dumps(registry))
    assert "late is in review" in hook.write(frozen.root / "a.py")


def test_a_shell_call_loads_the_grammar_without_the_modules_that_are_slow(agent, mine, world):
    call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "ls"}}
    timed = agent.command.replace(" -I -S", " -I -S -X importtime")
    report = world.run("sh", "-c", timed, stdin=json.dumps(call), env=agent.env).stderr
    imported = {line.split("|")[-1].strip() for line in report.splitlines()}
    assert "tree_sitter_bash" in imported and imported.isdisjoint({"typing", "pathlib", "subprocess"})
