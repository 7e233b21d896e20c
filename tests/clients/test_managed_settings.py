"""An administrator's settings can switch a client's hooks off. `spawn` then refuses, and `doctor` says why."""

import base64
import json
import plistlib

import pytest

from support.system_files import with_system_files
from support.thorough import cases

CLAUDE = "/etc/claude-code/managed-settings"
MACOS = "/Library/Application Support"
MDM = "/Library/Managed Preferences"
MANAGED_ONLY = '{"allowManagedHooksOnly": true}'
GEMINI_OFF = '{\n// policy\n"hooksConfig": {"enabled": false}}'

CLAUDE_BANS = [
    {f"{CLAUDE}.json": "{}", f"{CLAUDE}.d/10-hooks.json": MANAGED_ONLY},
    {f"{CLAUDE}.json": MANAGED_ONLY},
    {f"{CLAUDE}.json": '{"disableAllHooks": true}'},
    {f"{CLAUDE}.json": '{"strictPluginOnlyCustomization": true}'},
    {f"{CLAUDE}.json": '{"strictPluginOnlyCustomization": ["hooks"]}'},
    {f"{CLAUDE}.json": '{"allowManagedHooksOnly": "yes"}'},
]
CLAUDE_ALLOWS = {
    f"{CLAUDE}.json": '{"allowManagedHooksOnly": true, "strictPluginOnlyCustomization": ["skills"]}',
    f"{CLAUDE}.d/10-hooks.json": '{"allowManagedHooksOnly": false}',
    f"{CLAUDE}.d/.hidden.json": '{"disableAllHooks": true}',
}
# The last file of each client's is the one that switches its hooks off.
ON_LINUX = {
    "claude": CLAUDE_BANS[0],
    "codex": {"/etc/codex/requirements.toml": "allow_managed_hooks_only = true"},
    "gemini": {"/etc/gemini-cli/settings.json": GEMINI_OFF},
    "copilot": {"/etc/github-copilot/managed-settings.json": MANAGED_ONLY},
}
IN_MACOS_FOLDERS = {
    "claude": {f"{MACOS}/ClaudeCode/managed-settings.json": MANAGED_ONLY},
    "codex": {"/etc/codex/managed_config.toml": "[features]\nhooks = false"},
    "gemini": {f"{MACOS}/GeminiCli/settings.json": GEMINI_OFF},
    "copilot": {f"{MACOS}/GitHubCopilot/managed-settings.json": MANAGED_ONLY},
}
CODEX_PROFILE = {"requirements_toml_base64": base64.b64encode(b"allow_managed_hooks_only = true").decode()}
BY_MDM = {
    "claude": {
        f"{MDM}/com.anthropic.claudecode.plist": plistlib.dumps(
            {"disableAllHooks": True}, fmt=plistlib.FMT_BINARY
        )
    },
    "codex": {f"{MDM}/com.openai.codex.plist": plistlib.dumps(CODEX_PROFILE)},
    "copilot": {f"{MDM}/com.github.copilot.plist": plistlib.dumps({"allowManagedHooksOnly": True})},
}


def install_stand_ins(project, *names):
    for name in names:
        project.write(project.world.bin / name, "#!/bin/sh\n", executable=True)


def problems(project, files):
    """Return what `doctor` finds on a machine that has these files."""
    project.world.fleet.mkdir(parents=True, exist_ok=True)
    (project.world.fleet / "config.toml").write_text('confine = "never"')
    prefix = with_system_files(project.world, files)
    result = project.world.run(*prefix, "woodlot", "doctor", "--json", cwd=project.root, code=None)
    return [finding["problem"] for finding in json.loads(result.stdout)["findings"]]


def assert_doctor_names_each(project, files_by_client):
    install_stand_ins(project, *files_by_client)
    all_files = {path: text for files in files_by_client.values() for path, text in files.items()}
    found = {
        (problem.split()[-1], problem.partition(" sets ")[0]) for problem in problems(project, all_files)
    }
    assert found == {(client, list(files)[-1]) for client, files in files_by_client.items()}


def test_doctor_names_the_file_that_switches_each_clients_hooks_off(project):
    assert_doctor_names_each(project, ON_LINUX)


@pytest.mark.parametrize("files", [IN_MACOS_FOLDERS, BY_MDM], ids=["folders", "mdm"])
def test_doctor_reads_the_managed_settings_of_macos(project, as_macos, files):
    assert_doctor_names_each(project, files)


def test_settings_that_leave_hooks_on_or_are_for_a_missing_client_are_no_problem(project):
    install_stand_ins(project, "claude", "gemini")
    files = CLAUDE_ALLOWS | ON_LINUX["codex"] | {"/etc/gemini-cli/settings.json": "[not JSON"}
    assert problems(project, files) == []


@pytest.mark.parametrize("files", cases(CLAUDE_BANS[4], also=CLAUDE_BANS[:4] + CLAUDE_BANS[5:]))
def test_spawn_refuses_before_it_makes_anything(project, world, files):
    install_stand_ins(project, "claude")
    prefix = with_system_files(world, files)
    error = world.run(*prefix, "woodlot", "spawn", "login", "Add a form", cwd=project.root, code=1).stderr
    assert f"{list(files)[-1]} sets" in error and "use another agent" in error
    assert project.branches() == ["main"]


def test_the_organisations_settings_count_only_where_claude_code_uses_them(project, world):
    install_stand_ins(project, "claude")
    project.write(world.home / ".claude/remote-settings.json", MANAGED_ONLY)
    assert "remote-settings.json sets allowManagedHooksOnly" in project.refuses(
        "spawn", "login", "Add a form"
    )
    assert project.json("doctor", env={"CLAUDE_CODE_USE_BEDROCK": "1"})["findings"] == []


@pytest.mark.thorough
@pytest.mark.parametrize("files", [CLAUDE_ALLOWS, *CLAUDE_BANS])
def test_the_real_claude_code_drops_hooks_exactly_where_doctor_says(project, world, model, files):
    mark = world.root / "hook-ran"
    hooks = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": f"touch {mark}"}]}]}
    settings = json.dumps({"hooks": hooks, "disableAllHooks": False})
    prefix = with_system_files(world, files)
    world.run(*prefix, "claude", "--settings", settings, "--print", model.cue("Hello."), cwd=project.root)
    assert mark.exists() == (files is CLAUDE_ALLOWS)
    assert mark.exists() == (problems(project, files) == [])
