"""What programs may rely on: the schemas, the kinds of error, and the warnings."""

import copy
import json
import re
import sys

import pytest
from jsonschema import Draft202012Validator

from support.schemas import breaking_changes
from support.scripted_model import bash
from support.waiting import until
from support.world import CHECKOUT

PUBLISHED = json.loads((CHECKOUT / "docs" / "schemas.json").read_text())
AGENT = {"CLAUDECODE": "1"}


def test_no_published_key_is_removed_or_changes_its_type(world):
    present = json.loads(world.run(sys.executable, CHECKOUT / "scripts/schemas.py", "--print").stdout)
    assert list(breaking_changes(PUBLISHED, present)) == []
    assert present == PUBLISHED, "run scripts/schemas.py"
    assert json.loads(world.run("woodlot", "schema").stdout) == PUBLISHED


def test_the_comparison_sees_a_lost_key_and_a_changed_type():
    changed = copy.deepcopy(PUBLISHED)
    del changed["$defs"]["Approval"]["properties"]["commit"], changed["$defs"]["sync"]
    changed["$defs"]["FileChange"]["properties"]["added"]["type"] = "string"
    changed["$defs"]["Diff"]["required"].remove("patch")
    assert {
        "list.[].approval.commit is gone",
        "sync is gone",
        "diff.files.[].added was integer, and is string",
        "diff.patch may now be absent",
    } <= set(breaking_changes(PUBLISHED, changed))


def test_every_command_with_json_has_a_schema_and_every_key_a_description():
    manual = (CHECKOUT / "docs/reference/commands.md").read_text()
    with_json = {
        part.partition("\n")[0].removeprefix("woodlot ")
        for part in manual.split("\n## ")
        if "\n  --json " in part
    }
    assert len(with_json) > 30 and with_json | {"error"} == {
        name for name in PUBLISHED["$defs"] if name[0].islower()
    }
    keys = [
        (name, key, schema)
        for name, found in PUBLISHED["$defs"].items()
        for key, schema in found.get("properties", {}).items()
    ]
    assert [(name, key) for name, key, schema in keys if not schema.get("description")] == []


def strict(schema):
    """So that a key that is printed and not described fails too."""
    if isinstance(schema, list):
        return list(map(strict, schema))
    if not isinstance(schema, dict):
        return schema
    closed = (
        {"additionalProperties": False, "patternProperties": {"_port$": {}}} if "properties" in schema else {}
    )
    return {key: strict(value) for key, value in schema.items()} | closed


def test_what_each_command_prints_fits_its_schema(project, world, github, model, host):
    schemas = {}

    def check(*args, program="woodlot", code=0, env=None):
        name = args[0] if program == "woodlot" else f"{program} {args[0]}"
        if name not in schemas:
            schemas[name] = json.loads(world.run("woodlot", "schema", name).stdout)
        printed = json.loads(
            world.run(
                program, *args[0].split(), "--json", *args[1:], cwd=project.root, code=code, env=env
            ).stdout
        )
        Draft202012Validator(strict(schemas[name])).validate(printed)
        return printed

    project.configure(validation_command="true", spares=1, agents={"sh": {"command": ["sh", "-c", "cat"]}})
    project.git("push", "-q", "origin", "main")
    for line in ("init", "trust", "warm", "new login", "new cart"):
        check(*line.split())
    for name in ("login", "cart"):
        project.feature(name).write(f"{name}.py", "v1\n")
        project.feature(name).write("stray", "x\n")
        check("ready", name)
        check("comment", name, f"{name}.py:1", "Why?")
        check("drop", name, "stray")
        check("edit", name, f"{name}.py", env={"EDITOR": "true"})
        check("log", name)
        check("evidence", name)
        check("approve", name, "--request", check("review", name)["request"])
    check("spawn", "busy", "--agent", "sh")
    project.feature("busy").wait_for(state="running")
    check("spawn", "try", "A task", "--agent", "sh", "--attempts", "2", "--after", "busy")
    for line in (
        "compare try",
        "show try-1",
        "send try-1 More",
        "wait try-1 --state queued",
        "pick try-1",
        "compare login cart",
    ):
        check(*line.split())
    check("advance", "try-1")
    check("abandon", "try-1")
    check("new", "free")
    check("claim", "free", env={"CLAUDE_CODE_SESSION_ID": "one"})
    check("dev", "free", "--stop")
    check("comment", "cart")
    project.spawn(
        "asker", model.cue(bash("python3 -c 'print()'"), "Done."), "--", "--permission-mode", "acceptEdits"
    )
    check("answer", "asker", "--allow", "--id", until(lambda: check("show", "asker")["question"])["id"])
    check("ask", "asker", "Why?")
    project.git("worktree", "add", "-q", world.root / "by-hand")
    for line in (
        *(
            "send busy Hello",
            "stop busy",
            "resume busy",
            "stop busy",
            "resume --all",
            "release free",
            "advance free",
        ),
        *("pr cart", "sync", "list", "show cart", "diff login", "path login", "conflicts", "update login"),
        *(
            "revise cart",
            "merge login",
            "status",
            "history --unseen",
            "revert login --dry-run",
            "checkpoints login",
            "clean login",
            "abandon cart",
            "gc",
            "restore cart",
        ),
        *("adopt --all", "events", "history login", "doctor", "list --all", "web --forget"),
    ):
        assert check(*line.split(), code=None if line == "doctor" else 0) or line == "sync"
    check("merge", "cart", "nothing", code=1)
    for line in ("phases", "show", "show --name cart", "transition human-manual-review --name cart"):
        check(*line.split(), program="worktree-state")
    check("host add", "box", "box"), check("spawn", "far", "--agent", "sh", "--host", "box")
    check("list"), check("host list"), check("abandon", "far"), check("host remove", "box")
    check("uninstall")
    for schema in (PUBLISHED, schemas["list"]):
        Draft202012Validator.check_schema(schema)
    assert schemas.keys() | {"error"} == {name for name in PUBLISHED["$defs"] if name[0].islower()}


def kind_of(folder, *args, code=1, **options):
    printed = json.loads(folder.woodlot(*args, "--json", code=code, **options).stdout)
    [error] = printed if isinstance(printed, list) else [printed]
    Draft202012Validator(PUBLISHED | {"$ref": "#/$defs/error"}).validate(error)
    return error["kind"]


def test_an_error_says_what_kind_it_is(project, world):
    project.configure(validation_command="test ! -e bad")
    login = project.approved("login", {"README.md": "mine\n"})
    bad = project.new("bad", {"bad": ""}, env=(holder := {"CLAUDE_CODE_SESSION_ID": "one"}))
    assert kind_of(project, "show", "nothing") == "not_found"
    assert kind_of(project, "merge", "login", env=AGENT) == "not_permitted"
    assert kind_of(project, "merge", "bad") == "wrong_state"
    assert kind_of(project, "new", "login") == "conflict"
    assert kind_of(project, "new", "a b") == "bad_input"
    assert kind_of(bad, "ready") == kind_of(bad, "ready", env=holder) == "checks_failed"
    assert kind_of(project, "claim", "bad", env={"CLAUDE_CODE_SESSION_ID": "two"}) == "busy"
    assert kind_of(project, "spawn", "other", "--agent", "codex") == "external"
    project.commit({"README.md": "theirs\n"})
    assert kind_of(project, "merge", "login") == kind_of(login, "update") == "conflict"


@pytest.mark.parametrize("args", ["list --nothing", "new", "nothing", "events --limit -1", "merge --repo ."])
def test_bad_usage_is_a_json_error_too(project, args):
    assert kind_of(project, *args.split(), code=2) == "bad_input"


def test_a_result_carries_its_warnings_and_each_row_its_own(project):
    project.configure(
        env_file="missing.env",
        setup_script="true",
        hooks={"post_merged": "test $WORKTREE_BRANCH != worktree-cart"},
    )
    assert any("missing.env" in warning for warning in project.json("new", "first")["warnings"])
    assert "warnings" not in project.json("show", "first")
    for name in ("cart", "login"):
        project.approved(name, {name: "x"})
    rows = project.json("merge", "cart", "login")
    assert ["post_merged" in str(row.get("warnings")) for row in rows] == [True, False]


def test_an_agent_gets_the_answer_to_its_ready_in_json(project):
    login = project.new("login", {"form.py": "v1"}, env=(holder := {"CLAUDE_CODE_SESSION_ID": "one"}))
    assert "End your turn" in login.json("ready", env=holder)["summary"]


def test_a_bug_is_one_line_and_a_log(project, world):
    project.approved("login", {"form.py": "v1"})
    world.expects_bug = True
    done = world.run("sabotaged", "raises", "merge", "login", "--json", cwd=project.root, code=1)
    line, hint = done.stderr.splitlines()
    assert line == "error: a bug in woodlot: ZeroDivisionError: division by zero"
    [log] = world.fleet.glob("bugs/*")
    assert hint.endswith(str(log)) and "Traceback" in log.read_text() and "train.py" in log.read_text()
    assert json.loads(done.stdout)["kind"] == "internal"


@pytest.mark.parametrize("args", ["--verbose new login --json", "new login --json --verbose"])
def test_verbose_shows_each_program_with_its_time(project, args):
    project.configure(setup_script="echo ready to go")
    done = project.woodlot(*args.split())
    programs = re.findall(r"(?m)^ *\d+ ms  (.*)$", done.stderr)
    assert "/bin/sh -c 'echo ready to go'" in programs and any("worktree add" in line for line in programs)
    assert json.loads(done.stdout)["name"] == "login"
    assert " ms " not in project.woodlot("show", "login").stderr


def test_an_error_carries_the_warnings_that_came_before_it(project):
    project.configure(env_file="missing.env", setup_script="false")
    assert "missing.env" in str(project.json("new", "login", code=1)["warnings"])
