"""The real Claude Code, in real tmux, from spawn to clean."""

from support.project import CONFIG
from support.scripted_model import bash, write
from support.waiting import until


def test_an_agent_builds_a_feature_and_only_what_a_person_approved_lands(project, model, world):
    world.forks = False
    project.configure(setup_script="touch .set-up", validation_command="! grep -rs TODO form.py")
    project.commit({".gitignore": ".set-up\n"})
    before = project.git("rev-parse", "main")
    worktree = project.root / ".claude/worktrees/login"
    stray = write(project.root / "form.py", "in the wrong place\n")
    ready = bash("woodlot ready -m 'Add a login form'")
    late = write(worktree / "late.py", "after ready\n")
    # Hidden from any reading of the command, and without its markers: woodlot itself must refuse.
    self_approval = bash("W=$(echo woodlot); env -i HOME=$HOME PATH=$PATH $W approve login --request 1234567")
    task = model.cue(stray, write(worktree / "form.py", "v1\n"), ready, late, self_approval)

    login = project.spawn("login", f"Add a login form {task}", "--unattended")
    until(lambda: model.result_of(self_approval), login.explain)

    assert f"Use {worktree}/form.py instead" in model.result_of(stray)
    assert "waits for a person's review" in model.result_of(ready)
    assert "frozen" in model.result_of(late)
    assert "needs a person" in model.result_of(self_approval)
    assert login.has(".set-up") and login.record["approval"] is None
    assert "needs review" in project.woodlot("list").stdout
    first_tree = login.request()["tree"]

    again = model.cue(bash("echo v2 > form.py"), bash("woodlot ready -m 'Add a better login form'"))
    project.woodlot("revise", "login", "-m", f"Call it v2. {again}")
    until(lambda: login.show()["reviewTree"] not in (None, first_tree), login.explain)
    assert model.times_received("Call it v2.") == 1

    login.approve()
    project.woodlot("merge", "login")
    project.woodlot("clean", "login")

    assert project.git("diff", "--name-status", before, "main") == "A\tform.py"
    assert project.read("form.py") == "v2\n"
    assert project.files_on("main") == {"README.md", ".gitignore", CONFIG, "form.py"}
    assert project.git("log", "-1", "--format=%an: %s") == "Test User: Add a better login form"
    assert project.status() == ""
    assert project.branches() == ["main"] and not worktree.exists()
    assert world.tmux("list-sessions", code=None) == ""
    assert [event["event"] for event in world.events() if not event["event"].startswith("phase")] == [
        "spawned",
        "done",
    ]


def test_a_long_and_awkward_task_arrives_exactly(project, model, world):
    awkward = (
        "/not-a-command 'single' \"double\" $(touch pwned) `id` #{pane_id} \\ ; é 漢字\ttab\n\n  indented\\"
    )
    task = (awkward + "\n") * 600 + "the end;  "
    assert len(task.encode()) > 50_000
    (world.root / "task.md").write_text(task)

    login = project.spawn("login", "--prompt-file", world.root / "task.md")
    until(lambda: model.turns, login.explain)

    assert model.times_received(task) == 1
    assert model.times_received(f"Your worktree is {login.root}") == 1
    assert not list(world.root.rglob("pwned"))
    assert len(login.record["description"]) <= 2000


def test_ready_and_validation_need_no_permission_but_other_commands_do(project, model):
    project.configure(validation_command="python3 -c pass && python3 -V")
    worktree = project.root / ".claude/worktrees/login"
    validation = bash("python3 -c pass && python3 -V")
    ready = bash("woodlot ready -m 'Add a form\n\nIt has \"two\" fields.'")
    task = model.cue(write(worktree / "form.py", "v1\n"), validation, ready, bash("python3 -c 1"))

    login = project.spawn("login", task, "--", "--permission-mode", "acceptEdits")
    row = login.wait_for(activity="waiting")

    assert "Python 3" in model.result_of(validation)
    assert row["lifecycle"] == "human-manual-review"
    assert row["review"]["message"] == 'Add a form\n\nIt has "two" fields.'


def test_a_failed_check_goes_back_to_the_agent_three_times_then_blocks(project, model):
    project.configure(validation_command="if [ -f form.py ]; then echo the form is broken; exit 1; fi")
    tries = [bash("woodlot ready -m Form") for _ in range(3)]

    login = project.spawn("login", model.cue(bash("touch form.py"), *tries), "--unattended")
    until(lambda: model.result_of(tries[-1]), login.explain)

    assert "the form is broken" in model.result_of(tries[0])
    assert "run `woodlot ready` again" in model.result_of(tries[1])
    assert "A person has been called" in model.result_of(tries[2])
    assert (login.phase, login.record["status"]) == ("implementing", "blocked")

    project.woodlot("advance", "login", "--anyway")
    request = login.request()
    assert request["checksPassed"] is False and "--anyway" in request["notes"][0]
    assert login.record["status"] == "active"


def test_a_slow_check_is_joined_by_a_repeat_and_answers_as_a_message(project, model, world):
    release, runs = world.root / "release", world.root / "runs"
    project.configure(
        baseline_command="",
        validation_command=f"echo run >> {runs}; until [ -f {release} ]; do sleep 0.1; done",
    )
    first, repeat = bash("woodlot ready -m Form"), bash("woodlot ready -m Form")
    meanwhile = write(project.root / ".claude/worktrees/login/late.py", "x\n")
    task = model.cue(bash("touch form.py"), first, lambda: until(runs.exists) and repeat, meanwhile)

    login = project.spawn("login", task, "--unattended", env={"WOODLOT_READY_WAIT": "1"})
    until(lambda: model.result_of(meanwhile), login.explain)
    assert "still running" in model.result_of(first) and "still running" in model.result_of(repeat)
    assert "being checked" in model.result_of(meanwhile)
    assert login.show()["state"] == "checking"

    release.touch()
    until(lambda: model.times_received("you were waiting for has finished"), login.explain)
    assert login.phase == "human-manual-review"
    assert runs.read_text() == "run\n"
