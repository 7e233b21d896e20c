"""A repository's settings can lower a user's limits, and never raise them."""

import pytest

from support.waiting import until
from support.workers import Workers
from woodlot.model.settings.user_limits import without_raised_limits

# A stricter value of each limit, then a looser one.
LIMITS = {
    "max_agents": (1, 5),
    "max_parallel_checks": (1, 8),
    "script_timeout": (0.5, 60),
    "spares": (0, 3),
    "check_ahead": (False, True),
    "confine": ("auto", "never"),
    "confine_writable": (["build"], ["build", ".git"]),
    "commits": ("review", "free"),
}


@pytest.mark.parametrize("key", LIMITS)
def test_a_repository_keeps_only_a_limit_that_is_stricter_or_that_the_user_has_not_set(key):
    strict, loose = ({key: value} for value in LIMITS[key])
    assert without_raised_limits(loose, user=strict) == {}
    assert without_raised_limits(strict, user=loose) == strict
    assert without_raised_limits(loose, user={}) == loose


def test_a_repository_cannot_skip_a_pause_that_the_user_asks_for():
    repository = {"stages": {"plan": {"pause": False, "prompt": "Plan"}, "work": {"pause": False}}}
    kept = without_raised_limits(repository, user={"stages": {"plan": {"pause": True}}})
    assert kept == {"stages": {"plan": {"prompt": "Plan"}, "work": {"pause": False}}}


def test_one_agent_runs_when_the_user_allows_one_and_the_repository_five(project):
    workers = Workers(project, held=True, max_agents=1)
    project.configure(max_agents=5)
    workers.spawn("a", "First")
    workers.spawn("b", "Second")
    assert "allows 1 agent at once" in project.json("show", "b")["reason"]
    assert until(workers.begun) == ["a"]


def test_a_repositorys_lower_limit_does_not_lift_the_users_limit_on_all_repositories(project, world):
    workers, other = Workers(project, held=True, max_agents=3), world.project("blog")
    other.configure(max_agents=2)
    for repository, name in ((project, "a"), (project, "b"), (other, "c"), (other, "d")):
        repository.woodlot("spawn", name, "A task", "--agent", "worker")
    assert "allows 3 agents at once" in other.json("show", "d")["reason"]
    assert "d" not in workers.begun()


def test_a_script_is_stopped_at_the_users_timeout_and_an_ignored_setting_needs_no_accepting(project, world):
    world.fleet.mkdir(parents=True)
    (world.fleet / "config.toml").write_text(
        'script_timeout = 0.2\nconfine = "auto"\nsetup_script = "sleep 30"'
    )
    project.commit({".agents/.worktree-config.toml": 'script_timeout = 600\nconfine = "never"'})
    assert "stopped after 0.2 s" in project.refuses("new", "a")
