"""An agent's own use of evidence, what it shows for its work, and evidence for hosts and pull requests."""

import json
from pathlib import Path

from support.evidence import PRICES, TAX, TESTS, UNITTEST, findings, shop
from support.hook import HookSession
from support.scripted_model import bash, write
from support.waiting import until


def test_claude_measures_its_worktree_and_its_commands_and_attachment_are_shown(project, model):
    shop(project)
    measure = bash("woodlot evidence")
    task = model.cue(
        write(project.root / ".claude/worktrees/tax/prices.py", PRICES + TAX),
        bash("echo checked > run.log; API_TOKEN=hunter2hunter2 sh -c 'exit 3'"),
        measure,
        bash("woodlot ready -m 'Add tax' --attach run.log"),
        "I ran mypy.",
    )
    tax = project.spawn("tax", task, "--unattended")
    tax.wait_for(state="needs review", activity="idle", findings=1)
    assert model.times_received("`woodlot evidence` measures your change")
    assert "No test ran line 10 of prices.py" in model.result_of(measure)

    request = tax.request()
    assert [(ran["command"][:18], ran["exitCode"]) for ran in request["agentCommands"]] == [
        ("echo checked > run", 3),
        ("woodlot evidence", 0),
        ("woodlot ready -m '", 0),
    ]
    assert "hunter2" not in json.dumps(request["agentCommands"])
    [attachment] = request["attachments"]
    assert Path(attachment["path"]).read_text() == "checked\n"
    assert [file["path"] for file in request["files"]] == ["prices.py"] and request["notes"] == []


def test_attachments_belong_to_one_ready_and_bad_ones_are_refused(project, world):
    login = project.new("login", {"form.py": "v1\n", "shot.png": b"\x89PNG"})
    assert "no file gone.png" in login.refuses("ready", "--attach", "gone.png")
    with (world.root / "film.mp4").open("wb") as film:
        film.truncate(30_000_001)
    assert "over the limit" in login.refuses("ready", "--attach", world.root / "film.mp4")

    login.woodlot("ready", "--attach", "shot.png", "--attach", "README.md")
    assert [file["name"] for file in login.request()["attachments"]] == ["README.md", "shot.png"]
    login.woodlot("revise")
    login.woodlot("ready")
    assert login.request()["attachments"] == [] and login.shown_files() == ["form.py"]


def test_an_attached_file_stays_in_the_change_if_it_is_staged_or_included(project):
    login = project.new("login", {"logo.svg": "<svg/>", "icon.svg": "<svg/>", "run.log": "ok\n"})
    login.git("add", "logo.svg")
    attachments = ["--attach=logo.svg", "--attach=icon.svg", "--attach=run.log"]
    login.woodlot("ready", *attachments, "--include=icon.svg")
    assert login.shown_files() == ["icon.svg", "logo.svg"]


def test_a_command_whose_exit_code_the_client_hides_is_not_shown_as_a_success(project):
    login = project.new("login", {"form.py": "v1\n"}, env={"CLAUDE_CODE_SESSION_ID": "session-1"})
    for response in ({"backgroundTaskId": "b1"}, {"returnCodeInterpretation": "No matches found"}, {}):
        HookSession(project).send(
            "PostToolUse", tool_name="Bash", tool_input={"command": "mypy"}, tool_response=response
        )
    login.woodlot("ready")
    assert "exit ?   mypy\n  exit ?   mypy\n  exit 0   mypy" in login.woodlot("review").stdout


def test_a_feature_on_a_host_is_measured_here_with_its_attachments(controller, project):
    project.commit({"prices.py": PRICES, "tests/test_prices.py": TESTS, ".gitignore": "__pycache__\n"})
    controller.configure(validation_command=UNITTEST, baseline_command="", evidence=True)
    there = controller.spawn("tax", {"prices.py": PRICES + TAX, "run.log": "checked\n"})
    there.woodlot("ready", "-m", "Add tax", "--attach", "run.log")

    request = project.json("review", "tax")
    assert Path(request["attachments"][0]["path"]).read_text() == "checked\n"
    until(lambda: controller.local_record("tax")["measurement"]["findings"])
    assert findings(project.json("evidence", "tax")) == [("lines-not-run", "prices.py", 10)]
    assert controller.row("tax")["findings"] == 1


def test_a_pull_requests_body_has_the_summary(project, github):
    shop(project, land="pr")
    project.git("push", "-q", "origin", "main")
    tax = project.approved("tax", {"prices.py": PRICES + TAX})
    tax.woodlot("evidence")
    tax.woodlot("pr")
    body = github.pulls[0]["body"]
    assert "## Evidence\n\n2 passed (2 before)." in body
    assert "- lines-not-run: `No test ran line 10 of prices.py.`" in body
