"""An agent that makes no progress calls the person, whether or not a hook fired. One that is busy does not."""

import threading

import pytest

from support.scripted_model import bash
from support.waiting import until

# It prints nothing, and uses a fifth of a core however fast that is. woodlot takes a twentieth for busy.
COMPUTE = """timeout 100 python3 -c 'import time
while True:
    until = time.process_time() + 0.025
    while time.process_time() < until: pass
    time.sleep(0.1)'"""


@pytest.fixture
def notices(world):
    file = world.root / "notices"
    file.touch()
    return file


def notifying(notices):
    return {"notify_command": f'echo "$NOTIFY_MESSAGE" >> {notices}'}


def press(feature, *keys):
    feature.world.tmux("send-keys", "-t", feature.record["tmuxSessionId"], *keys)


@pytest.mark.thorough
def test_claude_code_in_its_default_mode_behind_a_gateway_calls_the_person_and_goes_on(
    project, model, world, notices
):
    project.configure(**notifying(notices))
    command = bash(f"python3 -c 'print(1)' > form.py; until test -f {world.root}/go; do sleep 0.1; done")
    login = project.spawn("login", model.cue(command, bash("woodlot ready -m 'Add a form'")))

    row = login.wait_for(state="needs input", status="blocked")
    assert "dialog" in row["reason"] and row["next"] == "woodlot attach login"
    assert "dialog" in until(notices.read_text)
    assert "hint: woodlot attach login" in project.refuses("answer", "login", "--allow")

    terminal = world.terminal(row["next"], project.root)
    terminal.shows("stay in auto mode")
    press(login, "Enter")
    terminal.shows("Do you want to proceed?")  # no hook reports this one either
    assert login.show()["state"] == "needs input"
    press(login, "Down")
    terminal.shows("\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT} Yes")
    press(login, "Enter")

    login.wait_for(state="working", status="active")  # while the command still runs
    (world.root / "go").touch()
    login.wait_for(state="needs review")


@pytest.mark.thorough
def test_a_model_that_does_not_answer_calls_the_person_but_a_long_command_does_not(project, model, world):
    project.configure(stall_timeout=2)
    building = project.spawn("building", model.cue(bash(f"touch began; {COMPUTE}")), "--unattended")
    until(lambda: building.has("began"), building.explain)
    computing_since = len(world.events("building"))
    answered = threading.Event()

    def answer_late():
        answered.wait()
        return "Shall it have a title?"

    login = project.spawn("login", model.cue(answer_late))
    try:
        assert "no progress" in login.wait_for(state="needs input", status="blocked")["reason"]
    finally:
        answered.set()
    login.wait_for(reason="it stopped and said: Shall it have a title?")
    assert building.show()["state"] == "working"
    assert world.events("building")[computing_since:] == []


@pytest.mark.thorough
def test_a_silent_custom_agent_calls_the_person_but_one_that_computes_or_prints_does_not(project, notices):
    scripts = {
        "computing": COMPUTE,
        "printing": "while sleep 0.5; do date +%N; done",
        "silent": "read reply; while sleep 0.5; do date +%N; done",
    }
    agents = {name: {"command": ["sh", "-c", script]} for name, script in scripts.items()}
    project.configure(agents=agents, stall_timeout=4, **notifying(notices))
    computing, printing, silent = (project.spawn(name, "--agent", name) for name in scripts)

    assert "no progress" in silent.wait_for(state="needs input", status="blocked")["reason"]
    until(notices.read_text)
    project.woodlot("send", "silent", "Go on")

    silent.wait_for(state="running", status="active")
    assert computing.show()["state"] == printing.show()["state"] == "running"
    assert [line.split(":")[0] for line in notices.read_text().splitlines()] == ["silent"]


@pytest.mark.thorough
def test_a_custom_agent_at_a_prompt_calls_the_person_at_once(project):
    login = project.agent("login", "printf 'Delete it all? [y/N] '; read reply; echo Done; sleep 600")
    assert "prompt" in login.wait_for(state="needs input", status="blocked")["reason"]
    assert "hint: woodlot attach login" in project.refuses("answer", "login", "--allow")
    press(login, "n", "Enter")
    login.wait_for(state="running", status="active")
