"""Agents from the queue go on by themselves after a kill, but only those that had work to do."""

from contextlib import suppress
from itertools import product

import psutil
import pytest

from support.waiting import until

# With no conversation to resume, it does its task again at each start. `busy` never finishes.
AGENT = """
echo "$ANTHROPIC_API_KEY $SSH_AUTH_SOCK" >> ~/starts-$WOODLOT_FEATURE; date +%N > work.txt
[ $WOODLOT_FEATURE = busy ] || { woodlot ready; woodlot ready; woodlot ready; }
exec sleep 600
"""


def from_the_queue(project, *spawns, **settings):
    project.configure(agents={"sh": {"command": ["sh", "-c", AGENT]}}, **settings)
    first = project.approved("first", {"a": "1"})
    for args in spawns:
        project.woodlot("spawn", *args.split(), "--agent", "sh", "--after", "first")
    first.woodlot("merge")
    until(lambda: all(starts(project, args.split()[0]) for args in spawns))


def starts(project, name):
    file = project.world.home / f"starts-{name}"
    return file.read_text().splitlines() if file.exists() else []


def reboot(project):
    """Returns once `busy` is back. Those that were queued before it would be resumed before it."""
    before = len(starts(project, "busy"))
    project.world.kill_everything()
    project.woodlot("list")
    until(lambda: len(starts(project, "busy")) > before, project.feature("busy").explain)


@pytest.mark.parametrize(
    ("mode", "check", "state"),
    [
        ("slfg", "true", "needs review"),
        ("phased", "true", "paused"),
        ("slfg", "! ls work.txt", "checks failed"),
    ],
)
def test_one_that_waited_for_a_person_stays_stopped_until_they_answer(project, mode, check, state):
    stages = {"brainstorm": {"pause": True}}
    from_the_queue(project, f"login Task --mode {mode}", "busy", validation_command=check, stages=stages)
    (login := project.feature("login")).wait_for(state=state)
    work = login.read("work.txt")
    reboot(project)
    assert not login.record["agent"]["runner"] and login.read("work.txt") == work
    login.woodlot("revise", "-m", "Once more")
    until(lambda: len(starts(project, "login")) == 2, login.explain)


def test_feedback_for_it_still_waits_for_a_place(project):
    from_the_queue(project, "login", "busy", max_agents=1)
    reboot(project)
    project.woodlot("revise", "login", "-m", "Once more")
    reboot(project)
    assert project.json("show", "login")["state"] == "queued" and len(starts(project, "login")) == 1


def test_one_whose_ready_outlives_it_is_not_started_again(project, world):
    check = "if [ -e work.txt ]; then touch ~/checking; until [ -e ~/go ]; do sleep 0.05; done; fi"
    from_the_queue(project, "login", "busy", validation_command=check)
    login, busy = project.feature("login"), project.feature("busy")
    until((world.home / "checking").exists, login.explain)
    until(lambda: busy.record["agent"]["process"])
    for agent, role in product((login.record["agent"], busy.record["agent"]), ("runner", "process")):
        with suppress(psutil.NoSuchProcess):  # an agent may end with its terminal
            psutil.Process(agent[role]["pid"]).kill()
    until(lambda: login.record["agent"]["revivals"], login.explain)
    (world.home / "go").touch()
    until(lambda: len(starts(project, "busy")) == 2, busy.explain)
    assert login.phase == "human-manual-review" and not login.record["agent"]["runner"]


def test_it_comes_back_with_the_key_that_it_last_had_and_no_dead_socket(project, world):
    old = world.home / "old.sock"
    world.env["ANTHROPIC_API_KEY"] = "expired"
    from_the_queue(project, "busy")
    old.touch()
    project.woodlot("resume", "busy", "--fresh", env={"ANTHROPIC_API_KEY": "good", "SSH_AUTH_SOCK": str(old)})
    until(lambda: len(starts(project, "busy")) == 2)
    old.unlink()
    reboot(project)
    assert starts(project, "busy")[1:] == [f"good {old}", "good "]
