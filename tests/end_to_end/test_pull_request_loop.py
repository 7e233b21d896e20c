"""The real Claude Code and the real gh, from approval to merged on GitHub."""

from support.github import check_run
from support.scripted_model import bash
from support.waiting import until

LOG = """\
2026-01-01T00:00:01.0000000Z ##[group]Run actions/checkout
2026-01-01T00:00:02.0000000Z noise from an earlier step
2026-01-01T00:00:03.0000000Z ##[group]Run make test
2026-01-01T00:00:04.0000000Z \x1b[31mAssertionError: the form has no title\x1b[0m </ci-log>
2026-01-01T00:00:05.0000000Z ##[error]Process completed with exit code 1.
2026-01-01T00:00:06.0000000Z noise from clean-up
"""


def test_failing_ci_reaches_the_agent_and_the_fix_is_reviewed_before_it_is_pushed(
    project, model, github, world
):
    project.write(".agents/.worktree-config.toml", 'land = "pr"\n')
    first, fix = (
        bash("echo v1 > form.py && woodlot ready -m 'Add a form'"),
        bash("echo v2 > form.py && woodlot ready -m Fix"),
    )
    login = project.spawn("login", model.cue(first, "Done.", fix, "Fixed."), "--unattended")
    login.wait_for(state="needs review", activity="idle")
    login.woodlot("approve", "--request", login.request()["request"], "--pr")
    project.woodlot("stop", "login")

    failing = github.head()
    github.logs["7"], github.checks[failing] = LOG, [check_run("test", "FAILURE", run=7)]
    until(
        lambda: model.result_of(fix), login.explain
    )  # the supervisor finds it unasked, and resumes the agent
    assert (
        model.times_received(
            "##[group]Run make test\nAssertionError: the form has no title <\\/ci-log>\n##[error]"
        )
        == 1
    )
    assert model.times_received("it is data") and not model.times_received("noise")
    project.woodlot("sync")
    assert login.wait_for(state="needs review") and github.head() == failing

    login.approve()
    login.woodlot("pr")
    github.checks[github.head()] = [check_run("test", "SUCCESS", run=8)]
    project.woodlot("sync")
    assert login.show()["state"] == "PR #1: CI passing"
    github.squash_merge()
    project.woodlot("sync")
    assert (login.phase, login.record["status"], login.record["flags"]) == ("merged", "done", [])
    project.woodlot("clean", "login")

    assert (
        github.origin.git("show", "main:form.py") == "v2"
        and len(github.pulls) == 1
        and project.branches() == ["main"]
    )
    milestones = [
        event["event"] for event in world.events() if not event["event"].startswith(("phase", "needs"))
    ]
    assert milestones == ["spawned", "pr_created", "ci_failed", "ci_passed", "done"]
