"""`history --unseen`."""

from support.scripted_model import bash


def test_it_sums_up_each_feature_once(project, model):
    asker = project.spawn("asker", model.cue(bash("true"), "Red or blue?"), "--unattended")
    login = project.in_review("login", {"form.py": "v1\n"})
    login.woodlot("revise", "-m", "It needs a title")
    login.submit_and_approve()
    login.woodlot("merge", "--clean")
    asker.wait_for(state="needs input", tokens={"input": 200, "output": 40, "total": 240, "cost": None})

    asking, landed = project.json("history", "--unseen", env={"CLAUDECODE": "1"})  # an agent marks nothing
    assert asking["needsPerson"] and [wait["ended"] for wait in asking["asked"]] == [False]
    assert (landed["commit"], landed["cameBack"]) == (project.git("rev-parse", "main"), ["It needs a title"])

    lines = project.woodlot("history", "--unseen").stdout.splitlines()
    assert lines[0] == "asker: needs input (240 tokens)" and lines[1].endswith("so far: Red or blue?")
    assert lines[2:] == [f"login: landed as {landed['commit'][:10]}", "  came back: It needs a title"]
    assert project.json("history", "--unseen") == []

    project.woodlot("abandon", "asker")
    [news] = project.json("history", "--unseen")
    assert news["state"] == "abandoned" and [wait["ended"] for wait in news["asked"]] == [True]
    assert "waited" not in project.output("history", "asker")
