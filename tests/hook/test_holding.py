"""Which session holds a feature, and what it is told when it is resumed."""

import json
import shutil

import pytest

from support.hook import HookSession

LOCK = ".claude/cat/locks/login.lock"


class HandStarted(HookSession):
    """A session with a process of its own, which stands in for the client's."""

    def __init__(self, project, session):
        self.process = project.world.start("sleep", "600")
        super().__init__(project, session, {"CLAUDE_PID": str(self.process.pid)})

    @property
    def shell(self):
        return self.env | {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": self.session}

    def die(self):
        self.process.kill()
        self.process.wait()

    def context(self, event, **fields):
        reply = self.send(event, **fields)
        return reply and reply["hookSpecificOutput"]["additionalContext"]


@pytest.fixture
def one(project):
    project.woodlot("init")
    return HandStarted(project, "one")


@pytest.fixture
def two(project, one):
    return HandStarted(project, "two")


@pytest.fixture
def login(project, one):
    return project.new("login", env=one.shell)


def test_new_binds_the_calling_session_and_writes_its_lock(project, one, two, login):
    lock = json.loads(project.read(LOCK))
    assert lock.keys() == {"session_id", "worktree", "created_at", "created_iso"}
    assert (lock["session_id"], lock["worktree"], type(lock["created_at"])) == ("one", str(login.root), int)
    assert one.write(project.root / "x") and one.write(login.root / "x") is None
    assert two.write(project.root / "x") is None and "another agent" in two.write(login.root / "x")
    assert "holds login" in project.refuses("new", "second", env=one.shell)
    assert "another agent" in project.refuses("claim", "login", env=two.shell)


def test_no_claim_leaves_it_free_for_the_first_session_that_edits_it(project, one, two):
    login = project.new("login", {}, "--no-claim", env=one.shell)
    assert not project.has(LOCK) and one.write(project.root / "x") is None
    assert two.denial("Bash", command=f"cat {login.root}/README.md") is None and not project.has(LOCK)

    assert two.denial("Bash", command=f"touch {login.root}/x") is None

    assert two.write(project.root / "x") and one.write(login.root / "x")


def test_release_and_claim(project, one, two, login):
    assert "only on a feature that it holds" in project.refuses("release", "login", env=two.shell)
    project.woodlot("release", env=one.shell)
    assert one.write(project.root / "x") is None and not project.has(LOCK)
    assert "not in one" in project.refuses("claim", "login")

    project.woodlot("claim", "login", env=two.shell)
    assert json.loads(project.read(LOCK))["session_id"] == "two"


def test_a_dead_holders_feature_is_taken_over_and_it_stays_out_of_the_main_checkout(project, one, two, login):
    one.send("SessionEnd", reason="other")
    one.die()
    assert project.has(LOCK)

    assert two.write(login.root / "x") is None

    resumed = HandStarted(project, "one")
    assert resumed.context("SessionStart", source="resume") is None
    assert "stays out of the main checkout" in resumed.write(project.root / "x")
    assert "another agent" in resumed.write(login.root / "x")


def test_the_hold_follows_clear_and_covers_subagents(project, one, login):
    one.session = "after-clear"
    assert one.context("SessionStart", source="clear") is None
    assert json.loads(project.read(LOCK))["session_id"] == "after-clear"
    assert login.record["holder"]["sessions"] == ["one", "after-clear"]
    call = {"tool_name": "Write", "tool_input": {"file_path": f"{project.root}/x"}, "agent_id": "helper"}
    assert one.send("PreToolUse", **call)["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_only_a_resume_with_a_lock_and_a_worktree_is_told_to_cd(project, one, two, login):
    one.die()
    resumed = HandStarted(project, "one")
    assert f"cd {login.root}\n" in resumed.context("SessionStart", source="resume")
    assert "another agent" in two.write(login.root / "x")  # the new process holds it now
    for source in ("startup", "compact", "clear"):
        assert resumed.send("SessionStart", source=source) is None
    assert two.send("SessionStart", source="resume") is None
    shutil.rmtree(login.root)
    assert resumed.send("SessionStart", source="resume") is None


def test_another_tools_lock_counts_and_a_damaged_one_does_no_harm(project, one, world):
    for name, text in {
        "a": "{",
        "b": "[]",
        "c": '{"session_id": "one", "worktree": ""}',
        "d": "[" * 100_000,
    }.items():
        project.write(f".claude/cat/locks/{name}.lock", text)
    assert one.send("SessionStart", source="resume") is None
    (theirs := world.root / "it's here").mkdir()
    project.write(".claude/cat/locks/issue.lock", json.dumps({"session_id": "one", "worktree": str(theirs)}))
    assert f"cd '{world.root}/it'\"'\"'s here'" in one.context("SessionStart", source="resume")


def test_ready_and_feedback_reach_a_session_started_by_hand_and_a_merge_frees_it(project, one, login):
    login.write("form.py", "v1\n")
    assert "waits for a person's review" in project.woodlot("ready", env=one.shell).stdout
    project.woodlot("revise", "login", "-m", "Add a title")
    assert "Add a title" in one.context("UserPromptSubmit", prompt="go on")
    assert one.send("UserPromptSubmit", prompt="and again") is None

    login.woodlot("ready")
    login.approve()
    login.woodlot("merge")
    assert one.write(project.root / "x") is None and not project.has(LOCK)


@pytest.mark.parametrize(
    "payload",
    [
        "",
        '{"hook_event_name": "PreToolUse", "tool_na',
        "[]",
        "[" * 100_000,
        '{"hook_event_name": "SomethingNew"}',
        '{"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": 3, "cwd": [], "session_id": {}}',
        '{"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": {"file_path": "/\\u0000\\ud800"}}',
    ],
    ids=range(7),
)
def test_a_payload_that_makes_no_sense_is_passed_over(one, login, payload):
    done = one.raw(payload)
    assert (done.stdout, done.stderr) == ("", "")


def test_a_payload_over_the_limit_fails_the_hook_and_says_why(one, login):
    assert "over the limit of 32,000,000 bytes" in one.raw(" " * 32_000_001, code=1).stderr


def test_hooks_cannot_be_edited_out_but_other_settings_can_be_changed(project, two, login):
    file = project.root / ".claude/settings.local.json"
    assert two.write(file, "{}")
    assert two.denial(
        "Edit", file_path=str(file), old_string='"hooks": {', new_string='"disableAllHooks": true, "hooks": {'
    )
    assert (
        two.denial(
            "Edit", file_path=str(file), old_string='"hooks": {', new_string='"model": "x", "hooks": {'
        )
        is None
    )
    assert "lock files" in two.write(project.root / LOCK)


def test_the_next_command_repairs_what_git_clean_or_an_upgrade_took(project, one, login, world):
    project.git("clean", "-fdxq")
    assert not project.has(LOCK) and not project.has(".claude/settings.local.json")
    python = world.fleet / "hook/python"
    python.unlink()
    python.symlink_to("/an/old/install/python")
    one.raw("{}", code=1)  # not 2, which would block the user's other sessions

    project.woodlot("list")

    assert project.has(LOCK) and HookSession(project, "one").write(project.root / "x")
