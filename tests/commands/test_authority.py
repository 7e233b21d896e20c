"""Who may do what."""

import pytest

from woodlot.model.authority import MARKERS

PERSON_ONLY = [
    ["approve", "login", "--tree", "TREE"],
    ["review", "login"],
    ["merge", "login"],
    ["clean", "login"],
    ["abandon", "login"],
    ["advance", "login"],
    ["init"],
    ["trust"],
    ["new", "other", "--yes"],
    ["spawn", "other", "--unattended"],
]


def test_an_agent_may_look_but_not_decide(project, world):
    login = project.approved("login", {"form.py": "v1\n"})
    before, agent = world.registry(), {"CLAUDECODE": "1"}
    for args in PERSON_ONLY:
        args = [login.record["review"]["tree"] if arg == "TREE" else arg for arg in args]
        assert "takes a person" in project.refuses(*args, env=agent)
    for verb in ("show", "diff", "path", "events"):
        assert project.woodlot(verb, "login", env=agent).stdout
    assert "only on a feature that it holds" in login.refuses("revise", env=agent)
    assert world.registry() == before


def test_every_clients_marker_makes_the_caller_an_agent(project):
    assert {"WOODLOT_FEATURE", "CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI"} <= set(MARKERS)
    for marker in MARKERS:
        assert "takes a person" in project.refuses("merge", "login", env={marker: "1"})


@pytest.mark.parametrize("flag", ["--dangerously-skip-permissions", "--allowedTools=Bash"])
def test_an_agent_cannot_grant_another_what_takes_a_person(project, flag):
    assert "takes a person" in project.refuses("spawn", "login", "--", flag, env={"CLAUDECODE": "1"})
