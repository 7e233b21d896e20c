"""What the sandbox does in its own way on macOS. On Linux, a stand-in enforces the model of its profile."""

import json

import pytest

from support.sandbox import run_as_agent
from support.scripted_model import bash, write
from support.waiting import until

pytestmark = pytest.mark.usefixtures("as_macos")


def test_an_agent_has_the_macs_caches_and_its_own_tmux_and_can_move_nothing_of_the_persons(project, world):
    for folder in ("Library/Caches", "Library/Preferences"):
        (world.home / folder).mkdir(parents=True)
    attempts = {
        "cache": "touch ~/Library/Caches/tool",
        "tmux": "tmux new-session -d -s own 'sleep 60'",
        "preferences": "touch ~/Library/Preferences/tool",
        "worktree": 'mv "$PWD" "$TMPDIR/worktree"',
        "folder above the repository": f'mv {world.root} "$TMPDIR/world"',
    }
    script = "; ".join(f"{command} 2>/dev/null && echo {name}" for name, command in attempts.items())
    said = run_as_agent(project, f"{script}; tmux list-sessions -F '#{{session_name}}'")
    assert said == "cache\ntmux\nown\nexit 0\n"
    assert "do not nest" in project.json("doctor")["confinement"]


def test_a_scripts_git_uses_a_private_copy_for_its_own_checkout_only(project, world):
    identity = world.home / "work.gitconfig"
    identity.write_text("[user]\nemail = work@example.com\n")
    project.git("config", "--global", f"includeIf.gitdir:{project.root}/.path", identity)
    project.git_hook(
        "pre-commit",
        """set -e
        test "$(git config user.email)" = work@example.com
        git config core.hooksPath .elsewhere; git tag mine; git stash -q; git stash pop -q --index
        git init -q "$TMPDIR/own"; test -z "$(git -C "$TMPDIR/own" tag)"
        echo formatted > src/form.py; cd src; git add form.py; git -C .. describe --tags
        """,
    )
    login = project.approved("login", {"src/form.py": "v1\n"})
    project.woodlot("merge", "login")

    assert project.read("src/form.py") == "formatted\n" and login.status() == ""
    assert project.git("tag") == "" and "hooksPath" not in project.read(".git/config")


@pytest.mark.thorough
def test_claude_saves_its_state_is_told_of_a_refused_write_and_reaches_its_runner(project, model, world):
    (world.home / "notes").mkdir()
    harmless = bash("echo 'kill: (1): Operation not permitted'")
    stray = write(world.home / "notes/todo.md", "x")
    ready = bash("echo v1 > form.py && woodlot list && woodlot ready -m Form")

    login = project.spawn(
        "login", model.cue(harmless, stray, ready), "--unattended", "--", "--allowedTools=Write"
    )
    login.wait_for(state="needs review", activity="idle")

    assert "EPERM" in model.result_of(stray) and not (world.home / "notes/todo.md").exists()
    assert model.times_received("stopped on purpose") == 1 and not model.times_received("earlier session")
    assert [write["allow"] for write in login.show()["refusedWrites"]] == ['confine_writable = ["~/notes/"]']
    assert json.loads((world.home / ".claude.json").read_text())["numStartups"] == 1

    world.tmux("send-keys", "-t", login.record["tmuxSessionId"], "/clear", "Enter")
    until(
        lambda: len(login.record["holder"]["sessions"]) == 2, login.explain
    )  # only the runner can record that


def test_a_check_can_read_files_that_git_crypt_stores(project, world, as_macos):
    world.run("git-crypt", "init", cwd=project.root)
    project.commit({".gitattributes": "*.key filter=git-crypt diff=git-crypt\n", "old.key": "hush\n"})
    project.configure(validation_command="touch old.key; git diff --stat; git status --short")
    login = project.in_review("login", {"new.key": "two\n"})
    assert login.request()["checksPassed"]
