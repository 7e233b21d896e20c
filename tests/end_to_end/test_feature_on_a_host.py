"""The real Claude Code on a host, behind a real sshd."""

import json
from contextlib import suppress

import pytest

from support.clients import enable_claude
from support.scripted_model import ScriptedModel, bash
from support.waiting import until


@pytest.fixture
def forks_jobs():
    """Here each job, and each command on a host, starts a Python of its own, as it does for a user."""
    return False


def trust_the_repository(world, session):
    """Say yes in Claude Code's dialog. It ignores a key that comes too soon, so such a key is pressed again."""

    def screen():
        return world.tmux("capture-pane", "-p", "-t", session)

    def press_until(key, has_worked):
        for _ in range(10):
            world.tmux("send-keys", "-t", session, key)
            with suppress(AssertionError):
                return until(has_worked, timeout=5)
        pytest.fail(screen())

    press_until("Down", lambda: "\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT} Yes" in screen())
    press_until("Enter", lambda: "I trust this" not in screen())


@pytest.mark.client
def test_an_agent_works_on_a_host_through_a_cut_line_and_lands_from_here(project, host, world):
    world.env["SECRET_KEY"] = "hunter2"
    notices, key = world.root / "notices", world.root / "signing-key"
    world.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    project.configure(
        validation_command="! grep -s TODO form.py", notify_command=f"echo $NOTIFY_MESSAGE >>{notices}"
    )
    for setting in ("gpg.format ssh", f"user.signingKey {key}", "commit.gpgSign true"):
        project.git("config", *setting.split())
    with ScriptedModel() as model:
        enable_claude(host.world, model, trusted=[])
        host.write_profile()
        added = json.loads(project.woodlot("host", "add", "box", "box", "--json").stdout)
        assert added["programs"]["claude"] and added["findings"] == []

        name = 'it\'s-"$(x)";é'
        asking = bash('python3 -c \'open("form.py", "w").write("v1")\'')
        task = "Add 'a' \"form\" $(touch pwned) `id` \\ ; 漢字\n\n  end\\\n" + model.cue(
            asking, bash("woodlot ready -m Form"), "All done."
        )
        assert (
            project.json("spawn", name, task, "--host", "box", "--", "--permission-mode", "acceptEdits")[
                "host"
            ]
            == "box"
        )

        def show():
            return project.json("show", name)

        terminal = world.terminal(f"woodlot attach {host.record(name)['woodlotId']}", project.root)
        terminal.shows("I trust this")
        host.network.cut()
        [row] = project.json("list")
        assert (row["state"], row["status"]) == ("unreachable", "active") and row["lastState"]
        session = host.record(name)["tmuxSessionId"]
        trust_the_repository(host.world, session)
        until(
            lambda: host.record(name)["status"] == "blocked" and model.turns,
            lambda: host.world.tmux("capture-pane", "-p", "-t", session),
        )
        assert model.times_received(task) == 1  # it has gone on meanwhile

        host.network.restore()
        until(lambda: notices.exists() and "asks permission to use Bash" in notices.read_text())
        project.woodlot("answer", name, "--allow", "--id", show()["question"]["id"])
        project.woodlot("wait", name, "--state", "needs review")
        until(lambda: project.json("review", name)["agentSaid"] == "All done.")

        again = model.cue(
            bash("echo v2 > form.py"), bash("woodlot ready -m 'A better form'"), "1: Changed it."
        )
        project.woodlot("comment", name, "form.py:1", "Call it v2")
        project.woodlot("revise", name, "-m", again)
        until(lambda: host.record(name)["proposedMessage"] == "A better form" and host.record(name)["review"])
        request = until(lambda: (found := project.json("review", name))["comments"][0]["reply"] and found)
        assert model.times_received("Call it v2") == 1 and request["sinceLastReview"][0]["path"] == "form.py"
        assert project.woodlot("ask", name, model.cue("Because.")).stdout == "Because.\n"

        worktree = host.worktree(name)
        project.woodlot("approve", name, "--request", request["request"])
        assert project.json("merge", name, "--clean")[0].get("warnings") is None
        model.shutdown()

    assert project.read("form.py") == "v2\n" and project.status() == "" and project.branches() == ["main"]
    assert project.git("log", "-1", "--format=%an: %s") == "Test User: A better form"
    assert "gpgsig" in project.git("cat-file", "commit", "main")
    assert not worktree.root.exists() and host.record(name)["lifecycle"] == "cleaned"
    assert project.json("list") == [] and not list(world.root.rglob("pwned"))
    assert world.run("grep", "-rl", "hunter2", host.world.home, code=1).stdout == ""
    assert "needs review" in notices.read_text()
    assert [deed["actor"]["kind"] for deed in project.json("history", name) if deed["action"] == "ready"] == [
        "agent"
    ] * 2
