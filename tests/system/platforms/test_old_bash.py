"""macOS has bash 3.2, which is also its /bin/sh. WOODLOT_TEST_BASH names one; otherwise the machine's bash is used."""

import os

BASH = os.environ.get("WOODLOT_TEST_BASH", "/bin/bash")


def test_shell_init_is_silent_and_completes_commands_names_and_folders(project, world):
    world.provide("bash", BASH)
    login = project.new("login-form")
    project.write("other-repository/file", "")
    loading = world.run("bash", "--norc", "-c", 'eval "$(woodlot shell-init bash)"')
    assert loading.stdout + loading.stderr == ""

    terminal = world.terminal(f"{BASH} --norc", project.root)
    terminal.answer('eval "$(woodlot shell-init bash)"; echo loaded $?')
    terminal.shows("loaded 0")
    terminal.press("woodlot list --repo other-r", "Tab")
    terminal.shows("--repo other-repository/")
    terminal.press("C-u", "woodlot aban", "Tab")
    terminal.shows("woodlot abandon")
    terminal.press("C-u", "woodlot cd log", "Tab")
    terminal.shows("cd login-form")
    terminal.answer('; echo "in $PWD."')
    assert "not found" not in terminal.shows(f"{login.root.name}.")
