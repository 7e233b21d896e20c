"""Who may do what."""

import pytest

from support.waiting import until
from woodlot.model.guard.permissions import MARKERS

PERSON_ONLY = [
    ["approve", "login", "--request", "ID"],
    ["review", "login"],
    ["merge", "login"],
    ["clean", "login"],
    ["abandon", "login"],
    ["advance", "login"],
    ["pr", "login"],
    ["attach", "login"],
    ["restore", "login"],
    ["gc"],
    ["uninstall"],
    ["init"],
    ["trust"],
    ["new", "other", "--yes"],
    ["spawn", "other", "--unattended"],
]


@pytest.mark.quick
def test_an_agent_may_look_but_not_decide(project, world):
    login = project.approved("login", {"form.py": "v1\n"})
    before, agent = world.registry(), {"CLAUDECODE": "1"}
    for args in PERSON_ONLY:
        args = [login.request_id if arg == "ID" else arg for arg in args]
        assert "needs a person" in project.refuses(*args, env=agent)
    for verb in ("show", "diff", "path", "events"):
        assert project.woodlot(verb, "login", env=agent).stdout
    assert "only on a feature that it holds" in login.refuses("revise", env=agent)
    assert world.registry() == before


def test_every_clients_marker_makes_the_caller_an_agent(project):
    assert {"WOODLOT_FEATURE", "CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI"} <= set(MARKERS)
    assert {"OPENCODE", "COPILOT_CLI", "QWEN_CODE", "PI_CODING_AGENT"} <= set(MARKERS)
    for marker in MARKERS:
        assert "needs a person" in project.refuses("merge", "login", env={marker: "1"})


@pytest.mark.quick
def test_an_agent_cannot_waive_its_own_checks(project):
    login = project.new("login", {"form.py": "v1\n"}, env=(agent := {"CLAUDE_CODE_SESSION_ID": "one"}))
    assert "`--anyway` needs a person" in login.refuses("ready", "--anyway", env=agent)


@pytest.mark.parametrize(
    "given",
    [
        "claude --dangerously-skip-permissions",
        "claude --allowedTools=Bash",
        "codex -sdanger-full-access",
        "codex --profile loose",
        "gemini -dy",
        "opencode --auto",
        "copilot --allow-all-tools",
        "gemini --admin-policy=rules",
    ],
)
def test_an_agent_cannot_grant_another_what_needs_a_person(project, given):
    kind, *args = given.split()
    refusal = project.refuses("spawn", "login", "--agent", kind, "--", *args, env={"CLAUDECODE": "1"})
    assert "needs a person" in refusal


@pytest.mark.parametrize(
    "given",
    [
        "claude --bare",
        "codex --disable hooks",
        "codex -cfeatures.hooks=false",
        "codex --config hooks.PreToolUse=[]",
    ],
)
def test_arguments_that_would_undo_the_guard_are_refused_wherever_they_are_given(project, given):
    kind, *args = given.split()
    assert "cannot be given" in project.refuses("spawn", "login", "--agent", kind, "--", *args)
    project.configure(agents={kind: {"args": args}})
    assert f"[agents.{kind}] args" in project.refuses("spawn", "login", "--agent", kind)


@pytest.mark.parametrize("args", ["-mgpt-Cs", "--disable apps", "-c hooks.PreCompact=[]"])
def test_arguments_that_only_look_alike_pass(project, args):
    assert "codex is not installed" in project.refuses(
        "spawn", "login", "--agent", "codex", "--", *args.split()
    )


@pytest.mark.parametrize("given", ["claude -pwelsewhere", "claude --background", "codex -C/", "gemini -yw"])
def test_arguments_that_would_take_the_session_elsewhere_are_refused(project, given):
    kind, *args = given.split()
    assert "cannot be given" in project.refuses("spawn", "login", "--agent", kind, "--", *args)


def test_an_agent_that_spawns_another_is_not_told_to_attach(project):
    project.configure(agents={"idle": {"command": ["sleep", "60"]}})
    hint = project.woodlot("spawn", "login", "--agent", "idle", env={"CLAUDECODE": "1"}).stderr
    assert "`woodlot show login` to watch" in hint


def test_the_settings_may_replace_the_briefing(project, model):
    project.configure(agents={"claude": {"args": ["--append-system-prompt", "Mind the herons."]}})
    login = project.spawn("login", "A task")
    until(lambda: model.times_received("Mind the herons."), login.explain)


def test_an_agent_may_repeat_its_new_only_in_the_same_repository(project, world):
    agent = {"CLAUDE_CODE_SESSION_ID": "one"}
    project.configure(setup_script="false")
    assert "set-up" in project.refuses("new", "login", env=agent)
    assert "cannot use `new`" in world.project("other").refuses("new", "login", env=agent)
