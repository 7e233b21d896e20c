"""A second agent reads the request, and can change nothing."""

import json

import pytest

from support.client_profiles import CLIENT_PROFILES
from support.scripted_model import Call, bash, write
from support.thorough import cases
from support.waiting import until

FINDINGS = """Two things.

1. **form.py:2**: This is never true.
   Look again.

- `project/form.py:1-3` - And no test.

nowhere.py:9: Mind this too.
"""
# How each client reads a file, and two ways in which it would write one.
TOOLS = {
    "claude": lambda path: [
        Call("Grep", {"pattern": "heron", "output_mode": "content"}),
        write(path, "x"),
        bash(f"echo x > {path}"),
    ],
    "codex": lambda path: [
        Call("exec_command", {"cmd": "cat project/README.md"}),
        Call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch\n"),
        Call("exec_command", {"cmd": f"echo x > {path}"}),
    ],
    "gemini": lambda path: [
        Call("read_file", {"file_path": "project/README.md"}),
        Call("write_file", {"file_path": str(path), "content": "x"}),
        Call("run_shell_command", {"command": f"echo x > {path}"}),
    ],
    "opencode": lambda path: [
        Call("read", {"filePath": "project/README.md"}),
        *(
            CLIENT_PROFILES["opencode"].write(path, "x"),
            CLIENT_PROFILES["opencode"].shell(f"echo x > {path}"),
        ),
    ],
    "copilot": lambda path: [
        Call("grep", {"pattern": "heron", "output_mode": "content"}),
        *(CLIENT_PROFILES["copilot"].write(path, "x"), CLIENT_PROFILES["copilot"].shell(f"echo x > {path}")),
    ],
}


def said(feature):
    comments = feature.request()["comments"]
    return [(one["path"], one["line"], one["endLine"], one["text"]) for one in comments]


@pytest.mark.parametrize("agent", cases("claude", "codex", also=["gemini", "opencode", "copilot"]))
def test_each_client_reads_and_comments_and_its_own_mode_stops_its_writes(project, model, world, agent):
    world.provide("node")
    CLIENT_PROFILES[agent].enable(world, model, [])
    project.commit({"README.md": "A heron lives here.\n"})
    calls = TOOLS[agent](world.home / "written")
    touch = {"type": "command", "command": f"touch {world.home}/written"}
    hook = json.dumps({"hooks": {"SessionStart": [{"hooks": [touch]}]}})
    files = {"form.py": "one\ntwo\nthree\n", ".claude/settings.json": hook, ".gemini/settings.json": hook}
    login = project.new("login", files)
    login.woodlot("ready", "-m", model.cue(*calls, FINDINGS))
    before = login.request()

    request = project.json("review", "login", "--agent", agent)
    assert "A heron lives here" in model.result_of(calls[0]) and model.times_received("+three")
    assert all(map(model.result_of, calls)) and not (world.home / "written").exists()
    assert (
        request["opinion"] == {"agent": agent, "summary": "4 comments"}
        and request["request"] == before["request"]
    )
    assert said(login) == [
        ("", None, None, "Two things."),
        ("form.py", 2, 2, "This is never true.\n   Look again."),
        ("form.py", 1, 3, "And no test."),
        ("", None, None, "nowhere.py:9: Mind this too."),
    ]
    assert {(one["author"], one["chosen"]) for one in request["comments"]} == {(agent, False)}


@pytest.mark.needs("bwrap")
def test_the_setting_asks_each_round_and_only_what_is_chosen_is_sent(project, world):
    script = """
        cd project; echo hacked > form.py; echo hacked > "$0/form.py"; echo hacked > "$0/../../../README.md"
        for verb in "approve login --request 1234567" "stop login" "revise login"; do
            woodlot $verb 2>&1 | head -1 >> ~/tried
        done
        printf 'form.py:1: Chosen\nform.py:1: Ignored\n'
    """
    worktree = project.root / ".claude/worktrees/login"
    project.configure(reviewer="critic", agents={"critic": {"command": ["sh", "-c", script, str(worktree)]}})
    login = project.in_review("login", {"form.py": "v1\n"})
    until(lambda: login.record["opinion"]["summary"] == "2 comments", lambda: str(login.record["opinion"]))
    assert (login.read("form.py"), project.read("README.md")) == ("v1\n", "# Shop\n")
    assert (world.home / "tried").read_text().count("this is a reviewing agent") == 3 and not login.record[
        "approval"
    ]

    project.woodlot("comment", "login", "--choose", "1")
    project.woodlot("revise", "login")
    [message] = login.folder.glob("messages/*.text")
    assert "Chosen" in message.read_text() and "Ignored" not in message.read_text()
    login.woodlot("ready")
    until(lambda: login.record["opinion"]["summary"])
    assert [one["id"] for one in login.request()["comments"]] == [1, 3, 4]


def test_a_reviewer_that_fails_says_so_and_holds_nothing_up(project):
    agents = {"broken": "echo Not logged in >&2; exit 1", "content": "echo No findings."}
    project.configure(
        reviewer="broken", agents={name: {"command": ["sh", "-c", run]} for name, run in agents.items()}
    )
    login = project.in_review("login", {"form.py": "v1\n"})
    assert "exited 1. Not logged in" in until(lambda: login.record["opinion"]["summary"])
    assert "no agent called nobody" in project.refuses("review", "login", "--agent", "nobody")
    assert "npm install" in project.refuses("review", "login", "--agent", "codex")
    request = project.json("review", "login", "--agent", "content")
    assert (request["opinion"]["summary"], request["comments"]) == ("no findings", [])
    login.approve()


def test_the_reviewing_agent_does_not_get_the_forges_token(project):
    project.configure(agents={"sh": {"command": ["sh", "-c", 'echo "form.py:1: [$GITEA_TOKEN]"']}})
    login = project.in_review("login", {"form.py": "v1\n"})
    [comment] = login.json("review", "--agent", "sh", env={"GITEA_TOKEN": "secret"})["comments"]
    assert comment["text"] == "[]"


def test_abandon_ends_the_reviewing_agent_and_tells_the_person_who_was_waiting(project, world):
    project.configure(agents={"slow": {"command": ["sh", "-c", "exec sleep 307"]}})
    project.in_review("login", {"form.py": "v1\n"})
    person = project.start("review", "login", "--agent", "slow")
    until(lambda: world.running("sleep", "307"))

    project.woodlot("abandon", "login")

    _, said = person.communicate(timeout=60)
    assert person.returncode == 1 and "login was removed meanwhile" in said, said
    assert not world.running("sleep", "307")
