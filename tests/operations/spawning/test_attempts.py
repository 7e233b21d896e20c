"""Several attempts at one task."""

from support.dashboard import pilot_dashboard
from support.scripted_model import bash
from support.workers import Workers


def test_attempts_share_a_baseline_are_compared_and_one_is_picked(project, model, world):
    workers = Workers(project)
    project.configure(validation_command="true", baseline_command="echo >> ~/baselines")
    task = model.cue(bash("echo mine > try-2.txt && woodlot ready"), "I kept it small.")
    rows = project.json("spawn", "try", task, "--attempts", "claude,worker,worker", "--unattended")
    assert [(row["name"], row["agent"]["kind"]) for row in rows] == [
        ("try-1", "claude"),
        ("try-2", "worker"),
        ("try-3", "worker"),
    ]
    first, second, _ = (workers.submitted(row["name"]) for row in rows)
    first.wait_for(activity="idle")
    assert (world.home / "baselines").read_text() == "\n"

    compared = project.json("compare", "try")
    assert [row["attempt"] for row in compared] == [
        project.json("show", row["name"])["attempt"] for row in rows
    ]
    assert compared[0]["attempt"]["agentSaid"] == "I kept it small." and compared[0]["tokens"]
    table = project.woodlot("compare", "try-3").stdout
    assert all(text in table for text in ("try-1", "I kept it small.", "1 file +1 -0", "try-3.txt", "passed"))
    assert "-mine" in project.woodlot("compare", "try-1", "try-2").stdout
    assert (
        not any(row["withFeatures"] for row in project.json("conflicts")["features"])
        and "Conflicts" not in second.notes()
    )
    for verb in ("show", "merge", "abandon", "pick"):
        assert "try-1, try-2, try-3" in project.refuses(verb, "try")
    assert "no feature was named" in project.refuses("compare")
    assert "needs a person" in project.refuses("pick", "try-2", env={"CLAUDECODE": "1"})

    project.woodlot("pick", "try-2")
    assert workers.states() == {"try-2": "needs review"}
    project.woodlot("restore", "try-1")
    assert first.read("try-2.txt") == "mine\n" and len(project.json("compare", "try")) == 2


def test_an_attempt_that_cannot_be_removed_is_named(project, world):
    workers = Workers(project)
    workers.spawn("Make it faster", "--attempts", "3")
    for number in "123":
        workers.submitted(f"make-faster-{number}")
    project.write(".git/woodlot/trash", "in the way")
    done = project.woodlot("pick", "make-faster-1", code=1)
    assert "Abandoned" not in done.stdout and len(workers.states()) == 3
    assert [row["name"] for row in project.json("pick", "make-faster-1", code=1)] == [
        "make-faster-2",
        "make-faster-3",
    ]


def test_the_dashboard_shows_the_queue_and_the_attempts(project, world):
    workers = Workers(project, held=True)
    workers.spawn("try", "A task", "--attempts", "2")
    for name in ("try-1", "try-2"):  # one by one, as the cursor starts on the one that has waited longest
        workers.release(name)
        workers.submitted(name)
    workers.spawn("later", "What comes next", "--after", "try-1")
    workers.release("later")

    async def story(ui):
        await ui.sees("waits for try to land")
        await ui.sees("1 queued")
        await ui.press("=", then="try-2.txt +")
        await ui.press("q", "P", then="Keep try-1, and abandon the other attempts?")
        await ui.press("y", then="2 features")
        await ui.press("G", "j", then="What comes next")
        await ui.press("f")
        await ui.lacks("1 queued")

    pilot_dashboard(project, story)
    workers.submitted("later")


def test_once_one_attempt_is_made_the_others_outlive_a_failure_to_start(project, world):
    workers = Workers(project)
    world.kill_git_once("'worktree add'*try-2*")
    said = project.output("spawn", "try", "A task", "--attempts", "worker,worker,worker")
    assert "killed by signal 9" in said and "stay in the queue" in said
    for number in "123":
        workers.submitted(f"try-{number}")
