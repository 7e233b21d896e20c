"""When the real Claude Code needs a person, and what happens after a reboot."""

import pytest

from support.scripted_model import Failure, bash, question
from support.waiting import until

ASKING = ("--", "--permission-mode", "acceptEdits")


@pytest.fixture
def notices(project, world):
    file = world.root / "notices"
    file.touch()
    project.configure(notify_command=f'echo "$NOTIFY_MESSAGE" >> {file}')
    return lambda: file.read_text().splitlines()


def press(feature, *keys):
    feature.world.tmux("send-keys", "-t", feature.record["tmuxSessionId"], *keys)


def test_at_a_permission_dialog_it_is_blocked_one_notice_goes_out_and_a_send_waits(
    project, model, world, notices
):
    command = bash(f'python3 -c \'open("asked", "w")\'; until test -f {world.root}/go; do sleep 0.1; done')
    login = project.spawn("login", model.cue(command, bash("woodlot ready")), *ASKING)
    assert "permission to use Bash" in login.wait_for(status="blocked")["reason"]
    until(notices)

    sending = project.start("send", "login", "Are you there?")
    assert "Waiting until" in sending.stderr.readline()
    assert not login.has("asked") and sending.poll() is None and world.events()[-1]["event"] == "needs_input"
    press(login, "Enter")

    login.wait_for(status="active", activity="working")  # while the command still runs
    [notice] = notices()
    assert notice.startswith("login: it asks permission to use Bash: python3 -c")
    (world.root / "go").touch()
    assert sending.wait() == 0
    assert until(lambda: model.times_received("Are you there?")) == 1


def test_a_question_and_an_api_error_block_and_clear_by_themselves(project, model, notices):
    login = project.spawn("login", model.cue("Shall it have a title?"), *ASKING)
    assert login.wait_for(state="needs input")["reason"] == "it stopped and said: Shall it have a title?"
    assert "needs input (" in project.woodlot("list").stdout and login.phase == "implementing"

    project.woodlot("send", "login", model.cue(question(("Which?", "Red", "Blue"))))
    login.wait_for(reason="it asks: Which?")
    press(login, "Escape")
    login.wait_for(activity="idle")

    project.woodlot("send", "login", model.cue(Failure(400)))
    until(
        lambda: "API Error" in login.show()["reason"] and login.record["status"] == "blocked", login.explain
    )
    project.woodlot("send", "login", model.cue(bash("touch form.py"), bash("woodlot ready")))
    login.wait_for(state="needs review", status="active")
    until(lambda: notices()[-1] == "login: needs review")


def test_a_message_waits_behind_half_typed_text_and_survives_a_split_and_copy_mode(project, model, world):
    login = project.spawn("login", model.cue("Hello."), *ASKING)
    login.wait_for(activity="idle", status="blocked")
    pane = world.tmux("display-message", "-p", "-t", login.record["tmuxSessionId"], "#{pane_id}").strip()
    press(login, "-l", "half typed")
    until(lambda: "half typed" in login.screen())

    sending = project.start("send", "login", "From woodlot;")
    assert "Waiting until" in sending.stderr.readline()
    world.tmux("copy-mode", "-t", pane, ";", "split-window", "-t", pane)
    world.tmux("set-buffer", "\r", ";", "paste-buffer", "-t", pane)

    assert sending.wait() == 0
    until(lambda: model.times_received("From woodlot;"))
    assert model.times_received("half typed") and not model.times_received("half typedFrom")
    assert login.record["status"] != "crashed"


def test_after_a_reboot_resume_all_restores_every_conversation(project, model, world):
    words = {"login": "heron", "cache": "otter"}
    features = [
        project.spawn(name, f"Remember the {word}. {model.cue('Noted.')}", "--", "--model", f"claude-{word}")
        for name, word in words.items()
    ]
    conversations = [
        feature.wait_for(activity="idle", status="blocked")["agent"]["conversation"] for feature in features
    ]
    for process in list(world.processes()):
        process.suspend()  # so that none lives to record the others' end
    world.kill_everything()
    world.tmux("new-session", "-d", "-s", "woodlot-login", "echo unrelated; sleep 600")
    assert world.tmux("display-message", "-p", "#{session_id}").strip() == features[0].record["tmuxSessionId"]
    assert [row["state"] for row in project.json("list")] == ["crashed", "crashed"]

    project.woodlot("resume", "--all")

    for feature, word, conversation in zip(features, words.values(), conversations, strict=True):
        turn = until(
            lambda word=word: next(
                (
                    turn
                    for turn in model.turns
                    if "been resumed" in str(turn) and word in str(turn["messages"])
                ),
                None,
            )
        )
        assert turn["model"] == f"claude-{word}" and feature.record["agent"]["conversation"] == conversation
        project.woodlot("stop", feature.name)
    assert world.tmux("capture-pane", "-p", "-t", "=woodlot-login:").strip() == "unrelated"


def test_fresh_starts_over_and_so_does_a_lost_conversation(project, model, world):
    project.woodlot("new", "login", "Add a heron")
    login = project.feature("login")
    project.woodlot("resume", "login")
    first = login.wait_for(activity="idle", status="blocked")["agent"]["conversation"]
    assert login.show()["tokens"] == {"input": 100, "output": 20, "total": 120, "cost": None}

    project.woodlot("resume", "login", "--fresh")
    until(lambda: model.times_received("An earlier session may have worked on this"), login.explain)
    second = login.wait_for(activity="idle", status="blocked")["agent"]["conversation"]
    assert second != first and login.show()["tokens"]["total"] == 240

    project.woodlot("stop", "login")
    next(world.home.glob(f".claude/projects/*/{second}.jsonl")).unlink()
    assert "starts afresh" in project.woodlot("resume", "login").stderr
    until(lambda: len(model.turns) == 3, login.explain)
    assert model.times_received("Add a heron") == 1
