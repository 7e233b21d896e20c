"""A sandbox is tried before it is trusted."""

import pytest

from support.sandbox import break_bubblewrap, wrap_bubblewrap
from support.waiting import until

WITHOUT_A_SANDBOX = 'while [ "$1" != -- ]; do shift; done; shift; exec "$@"'
ALL_READ_ONLY = 'while [ "$1" != -- ]; do shift; done; exec $bwrap --ro-bind / / --dev-bind /dev /dev "$@"'


def only_for_features(script):
    """Return a script that spares the small trial, whose policy names no worktree."""
    return f'case "$*" in *worktrees*) {script};; esac'


@pytest.mark.parametrize(
    ("script", "why"),
    [
        (WITHOUT_A_SANDBOX, "did not stop a forbidden write"),
        (ALL_READ_ONLY, "stopped an allowed write"),
        ("exit 0", "cannot run here"),
    ],
)
@pytest.mark.quick
def test_doctor_does_not_trust_a_sandbox_that_only_exits_well(project, world, script, why):
    wrap_bubblewrap(world, script)
    assert project.json("doctor", code=1)["confinement"].startswith(f"off, as bwrap {why}")


def test_an_agent_whose_real_sandbox_fails_is_shown_as_unconfined_with_the_reason(project, world):
    wrap_bubblewrap(world, only_for_features(WITHOUT_A_SANDBOX))
    login = project.agent("login", "touch started; sleep 600")
    until(lambda: login.has("started"), login.explain)

    assert not login.record["agent"]["confined"]
    assert "not confined, as bwrap did not stop a forbidden write" in project.woodlot("list").stderr


@pytest.mark.parametrize("flag", ["--unattended", "--confine"])
def test_such_an_agent_does_not_start_unless_it_may_go_without(project, world, flag):
    wrap_bubblewrap(world, only_for_features(WITHOUT_A_SANDBOX))
    login = project.agent("login", "touch started; sleep 600", flag)
    until(lambda: "`woodlot resume login --no-confine`" in login.show()["reason"], login.explain)
    assert not login.has("started")

    until(lambda: not login.record["agent"]["runner"])
    project.woodlot("resume", "login", "--no-confine")
    until(lambda: login.has("started"), login.explain)


def test_a_check_does_not_go_unconfined_because_its_sandbox_fails_once(project, world):
    project.configure(validation_command="test ! -f form.py || touch ran")
    login = project.new("login", {"form.py": "v1\n"})
    wrap_bubblewrap(world, only_for_features("echo 'bwrap: no such mount' >&2; exit 1"))
    assert "bwrap cannot run here (bwrap: no such mount)" in login.refuses("ready")
    assert not login.has("ran")


def test_the_check_of_a_confined_agent_does_not_run_once_the_sandbox_has_broken(project, world):
    settings = {"validation_command": "test ! -f form.py || touch ran"}
    login = project.agent("login", "touch started; sleep 600", settings=settings)
    until(lambda: login.has("started"), login.explain)
    login.write("form.py", "v1\n")
    break_bubblewrap(world)
    assert "bwrap cannot run here" in login.refuses("ready")
    assert not login.has("ran")
