"""The real Claude Code, through the five stages."""

from support.scripted_model import bash
from support.waiting import until

STAGES = ["brainstorm", "plan", "work", "review", "simplify"]


def test_five_stages_with_a_pause_after_the_plan(project, model, world):
    project.configure(stages={"review": {"prompt": "Review {name} our way."}})
    ready, repeat, escape = bash("woodlot ready"), bash("woodlot ready"), bash("woodlot revise")
    script = model.cue(
        *(bash("mkdir -p docs/brainstorms && echo idea > docs/brainstorms/login.md"), ready, repeat, "Done."),
        *(
            bash("mkdir -p docs/plans && echo plan > docs/plans/login.md"),
            bash("woodlot ready"),
            escape,
            "Done.",
        ),
    )
    login = project.spawn("login", f"Add a login form {script}", "--mode", "phased", "--unattended")

    row = login.wait_for(state="paused", activity="idle")
    assert (row["phase"], row["phaseHistory"], row["status"]) == ("plan", STAGES[:2], "blocked")
    assert row["artifacts"] == {"brainstorm": "docs/brainstorms/login.md", "plan": "docs/plans/login.md"}
    assert "That stage is finished" in model.result_of(repeat) and "not in review" in model.result_of(escape)

    model.extend(script, bash("echo better > docs/plans/login.md && woodlot ready"), "Done.")
    project.woodlot("revise", "login", "-m", "Plan for tests too")
    until(lambda: login.read("docs/plans/login.md") == "better\n", login.explain)
    login.wait_for(state="paused", activity="idle")

    model.extend(script, bash("echo v1 > form.py && woodlot ready"), "Done.", bash("woodlot ready"), "Done.")
    model.extend(script, bash("woodlot ready -m 'Add a login form'"))
    project.woodlot("advance", "login")
    row = login.wait_for(state="needs review", activity="idle")

    assert row["phaseHistory"] == STAGES
    assert [model.times_received(f"Stage: {stage}.") for stage in STAGES] == [1] * 5 and model.times_received(
        "Review login our way."
    )
    logged = [
        (event["event"], event["phase"])
        for event in world.events()
        if event["event"].startswith("phase_") and "phase" in event
    ]
    assert logged == [(kind, stage) for stage in STAGES for kind in ("phase_start", "phase_complete")]


def test_in_the_foreground_without_tmux_the_next_stage_arrives_through_the_hook(project, model, world):
    script = model.cue(bash("woodlot ready"), "Done.", bash("woodlot ready"), "Done.")
    terminal = world.terminal(
        f"woodlot spawn login {script} --mode phased --unattended --foreground", project.root
    )
    terminal.shows("Done.", times=2)
    login = project.feature("login")
    assert login.wait_for(state="paused")["tmuxSession"] == "" and model.times_received("Stage: plan.")
    assert world.tmux("list-sessions", code=None) == ""
    project.woodlot("stop", "login")
    terminal.shows("[exit ")


def test_the_settings_move_the_pause(project, model):
    project.configure(stages={"plan": {"pause": False}, "work": {"pause": True}})
    script = model.cue(*(step for _ in range(3) for step in (bash("woodlot ready"), "Done.")))
    login = project.spawn("login", script, "--mode", "phased", "--unattended")
    assert login.wait_for(state="paused")["phaseHistory"] == STAGES[:3]
