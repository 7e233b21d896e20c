"""Where sandboxes do not nest, an agent whose client has its own gets one of the two, and the person is told which."""

import json

import pytest

from support.client_profiles import CLIENT_PROFILES
from support.project import Folder
from support.sandbox import forbid_nesting
from support.scripted_model import bash
from support.thorough import cases
from support.waiting import until
from woodlot.clients.catalog import client_for
from woodlot.clients.client import OwnSandbox, Setup
from woodlot.model.settings.config import Config

NONE, COMMANDS, CLIENT = OwnSandbox.NONE, OwnSandbox.AROUND_COMMANDS, OwnSandbox.AROUND_CLIENT
FULL_ACCESS = 'sandbox_mode = "danger-full-access"'
WORKSPACE_PROFILE = 'default_permissions = ":workspace"'
ON, OFF = '{"sandbox": {"enabled": true}}', '{"sandbox": {"enabled": false}}'


@pytest.mark.parametrize(
    ("name", "args", "files", "expected"),
    [
        ("claude", "", {}, NONE),
        ("claude", "", {".claude/settings.json": ON}, COMMANDS),
        ("claude", "", {"shop/.claude/settings.json": ON}, COMMANDS),
        ("claude", "", {".claude/settings.json": ON, "shop/.claude/settings.local.json": OFF}, NONE),
        ("claude", "", {".claude/settings.json": '{"sandbox": '}, NONE),
        ("codex", "", {}, COMMANDS),
        ("codex", "--yolo", {}, NONE),
        ("codex", "-s danger-full-access", {}, NONE),
        ("codex", '-c sandbox_mode="danger-full-access"', {}, NONE),
        ("codex", "", {".codex/config.toml": FULL_ACCESS}, NONE),
        ("codex", "", {".codex/config.toml": f"# {FULL_ACCESS}"}, COMMANDS),
        ("codex", "--sandbox=read-only", {".codex/config.toml": FULL_ACCESS}, COMMANDS),
        ("codex", "", {".codex/open.config.toml": FULL_ACCESS}, COMMANDS),
        ("codex", "-p open", {".codex/open.config.toml": FULL_ACCESS}, NONE),
        ("codex", '-c sandbox_mode="danger-full-access"', {".codex/config.toml": WORKSPACE_PROFILE}, NONE),
        ("codex", "", {".codex/config.toml": f"{FULL_ACCESS}\n{WORKSPACE_PROFILE}"}, COMMANDS),
        ("gemini", "", {}, NONE),
        ("gemini", "-s", {}, CLIENT),
        ("gemini", "", {".gemini/settings.json": '{"tools": {"sandbox": {"enabled": false}}}'}, NONE),
        ("gemini", "", {".gemini/settings.json": '{"tools": {"sandbox": "sandbox-exec"}}'}, CLIENT),
        ("gemini", "", {".gemini/settings.json": '{"security": {"toolSandboxing": true}}'}, COMMANDS),
        ("copilot", "", {}, NONE),
        ("copilot", "--sandbox", {}, COMMANDS),
        ("copilot", "", {".copilot/settings.json": ON}, COMMANDS),
        ("copilot", "--no-sandbox", {".copilot/settings.json": ON}, NONE),
        ("opencode", "", {}, NONE),
    ],
)
@pytest.mark.quick
def test_a_clients_own_sandbox_is_read_from_its_flags_and_settings(tmp_path, name, args, files, expected):
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    setup = Setup(tuple(args.split()), {"HOME": str(tmp_path)}, [tmp_path / "shop"], unattended=False)
    assert client_for(name, Config()).own_sandbox(setup) is expected


def test_codex_keeps_its_own_sandbox_and_its_check_has_woodlots(project, model, world):
    forbid_nesting(world)
    world.provide("node")
    codex = CLIENT_PROFILES["codex"]
    codex.enable(world, model, [project.root])
    project.remote("origin")
    project.commit({"stray.sh": "touch ~/stray; git push origin HEAD:refs/heads/stray\n"})
    project.configure(validation_command='test -n "$WOODLOT_CONFINED"')
    stray, ready = codex.shell("sh stray.sh"), codex.shell("echo v1 > form.py && woodlot ready -m Form")

    assert "danger-full-access" in project.refuses("spawn", "login", "--agent", "codex", "--confine")
    assert project.json("list") == []
    said = project.output("spawn", "login", model.cue(stray, ready), "--agent", "codex", "--unattended")
    login = project.feature("login")
    codex.pass_startup_dialog(login, model)
    login.wait_for(state="needs review")

    assert "codex has a sandbox of its own" in said and "by codex's own sandbox" in project.output(
        "show", "login"
    )
    assert login.record["agent"]["ownSandbox"] == "used" and "not confined" not in project.output("list")
    assert not (world.home / "stray").exists() and "stray" not in project.git("ls-remote", "origin")


@pytest.mark.thorough
def test_an_unattended_claude_cannot_leave_the_only_sandbox_that_it_has(project, model, world):
    forbid_nesting(world)
    settings = {"sandbox": {"enabled": True, "enableWeakerNestedSandbox": True}}
    Folder(world, world.home).write(".claude/settings.json", json.dumps(settings))
    leave = bash("touch ~/stray")
    leave.input["dangerouslyDisableSandbox"] = True

    login = project.spawn("login", model.cue(leave, bash("touch a && woodlot ready -m A")), "--unattended")
    login.wait_for(state="needs review")
    assert login.record["agent"]["ownSandbox"] == "used" and not (world.home / "stray").exists()


@pytest.mark.needs("socat")
@pytest.mark.parametrize("pattern", cases("sh *", also=["sh:*", "sh stray.sh"]))
def test_an_unattended_claude_asks_before_a_command_that_its_sandbox_excludes(project, model, world, pattern):
    forbid_nesting(world)
    sandbox = {"enabled": True, "enableWeakerNestedSandbox": True, "excludedCommands": [pattern]}
    Folder(world, world.home).write(".claude/settings.json", json.dumps({"sandbox": sandbox}))
    project.commit({"stray.sh": "touch ~/stray\n"})

    login = project.spawn("login", model.cue(bash("sh stray.sh")), "--unattended")
    login.wait_for(state="needs input")
    assert not (world.home / "stray").exists() and "sh stray.sh" in login.show()["question"]["text"]


def test_geminis_sandbox_around_itself_gives_way_to_woodlots(project, world):
    forbid_nesting(world)
    report = f'echo "$GEMINI_SANDBOX $WOODLOT_CONFINED" > {world.scratch}/seen'
    program = f'#!/bin/sh\n[ "$1" = --version ] && exec echo 0.72.0\n{report}\nsleep 600\n'
    Folder(world, world.bin).write("gemini", program, executable=True)

    said = project.output("spawn", "login", "A task", "--agent", "gemini", env={"GEMINI_SANDBOX": "true"})

    assert "gemini runs in woodlot's sandbox and not its own" in said
    seen = world.scratch / "seen"
    assert until(lambda: seen.exists() and seen.read_text()) == "false 1\n"
