"""`ready --report`: findings in place of a change."""

from support.scripted_model import bash
from support.waiting import until
from support.workers import Workers


def test_a_report_is_read_sent_back_and_approved_and_outlives_its_worktree(project, model):
    task = model.cue(bash("woodlot ready --report 'The cache is slow.'"), "Done.")
    again = model.cue(bash("woodlot ready --report 'The cache is slow: it has no index.'"), "#1: Said why.")
    audit = project.spawn("audit", task, "--", "--permission-mode", "default")
    audit.wait_for(state="needs review", activity="idle")
    assert model.times_received("woodlot ready --report")
    first = audit.request()
    assert (first["report"], first["files"]) == ("The cache is slow.", [])

    project.woodlot("comment", "audit", f"Why? {again}")
    project.woodlot("revise", "audit")
    until(lambda: "no index" in (audit.show()["report"] or ""), audit.explain)
    project.refuses("approve", "audit", "--request", first["request"])

    tip = project.git("rev-parse", "main")
    audit.approve()
    assert audit.show()["state"] == "done" and project.git("rev-parse", "main") == tip
    project.woodlot("clean", "audit")
    assert not audit.root.exists() and "it has no index." in project.output("show", "audit")


def test_a_report_comes_from_stdin_and_never_with_a_change(project):
    audit = project.new("audit", {"notes.txt": "x"})
    assert "notes.txt" in audit.refuses("ready", "--report", "Found it")
    (audit.root / "notes.txt").unlink()
    assert "empty" in audit.refuses("ready", "--report", "-", stdin=" \n")
    assert "--report" in audit.refuses("ready")

    audit.woodlot("ready", "--report", "-", stdin="\ufeffOne\r\nTwo \x1b[2J\r\n")
    assert audit.request()["report"] == "One\nTwo \\x1b[2J"
    assert "a report, with no change" in audit.output("review")


def test_work_that_is_left_in_an_approved_reports_worktree_is_named_and_kept(project):
    audit = project.new("audit")
    audit.woodlot("ready", "--report", "Found it")
    audit.write("fix.py", "x\n")
    assert audit.request()["report"] == "Found it" and "will not land: fix.py" in audit.output("review")
    audit.approve()
    assert "fix.py" in project.woodlot("clean", "audit").stderr
    project.woodlot("restore", "audit")
    assert audit.has("fix.py")


def test_what_is_built_on_a_report_or_waits_for_it_goes_on_once_it_is_approved(project):
    workers = Workers(project)
    audit = project.new("audit")
    audit.woodlot("ready", "--report", "Found it")
    project.approved("fix", {"fix.py": "x\n"}, "--base", "audit")
    workers.spawn("next", "A task", "--after", "audit")
    audit.approve()
    project.woodlot("merge", "fix")
    assert project.has("fix.py") and "`woodlot show audit`" in workers.prompt("next")
