"""The registry, the event log and the status file, as other tools see them."""

import json
import tomllib
from pathlib import Path

import pytest

from support.project import Folder
from support.waiting import until
from woodlot.system import locks

FOREIGN = {
    "description": "Made by another tool",
    "repo": "/elsewhere",
    "worktreePath": "/elsewhere/.claude/worktrees/theirs/",
    "branch": "worktree-theirs",
    "tmuxSession": "theirs",
    "tmuxSessionId": "$0",
    "phase": "a stage of their own",
    "phaseHistory": ["brainstorm"],
    "mode": "phased",
    "pr": {
        "number": 7,
        "url": "https://example.com/7",
        "ciStatus": "pending",
        "lastChecked": "2026-01-01T00:00:00Z",
    },
    "status": "active",
    "startedAt": "2026-01-01T00:00:00Z",
    "updatedAt": "2026-01-01T00:00:00Z",
    "artifacts": {"plan": "docs/plans/x.md"},
    "colour": "teal",
}
STATUS_KEYS = {
    *("current_phase", "branch", "base_branch", "repo_root", "worktree_path"),
    *("created_at", "initialized_at", "validated_at", "merged_at", "cleaned_at"),
    *("validation_passed", "validation_summary", "server_port", "webui_port"),
}


def write_registry(world, text):
    world.fleet.mkdir(parents=True, exist_ok=True)
    (world.fleet / "registry.json").write_bytes(text if isinstance(text, bytes) else text.encode())


@pytest.mark.quick
def test_a_record_has_every_shared_field_and_the_status_file_every_key(project, world):
    login = project.new("login")
    assert {"version": 1}.items() <= world.registry().items() and world.registry()["updated"].endswith("Z")
    assert FOREIGN.keys() - login.record.keys() == {"colour"}
    assert (login.record["branch"], login.record["phase"], login.record["pr"]) == (
        "worktree-login",
        "work",
        None,
    )
    assert login.root == project.root / ".claude/worktrees/login"
    status = tomllib.loads(login.read("worktree-status.toml"))
    assert status.keys() == STATUS_KEYS
    assert (status["current_phase"], status["merged_at"], status["validation_passed"]) == (
        "implementing",
        "",
        True,
    )


def test_the_status_file_decides_nothing(project):
    login = project.in_review("login", {"form.py": "v1\n"})
    login.write("worktree-status.toml", 'current_phase = "merged"\n')
    assert login.show()["lifecycle"] == "human-manual-review"
    login.approve()
    assert "human-manual-review" in login.read("worktree-status.toml")


@pytest.mark.parametrize("prefix", ["", "\ufeff"])
def test_what_another_tool_wrote_is_listed_and_survives_our_writes(project, world, prefix):
    write_registry(world, prefix + json.dumps({"version": 1, "theme": [1], "features": {"theirs": FOREIGN}}))
    login = project.in_review("login", {"form.py": "v1\n"})
    registry = world.registry()
    registry["features"]["login"] |= {"label": "urgent", "review": login.record["review"] | {"seenBy": "x"}}
    write_registry(world, json.dumps(registry))

    login.approve()

    assert world.registry()["theme"] == [1] and world.registry()["features"]["theirs"] == FOREIGN
    assert (login.record["label"], login.record["review"]["seenBy"]) == ("urgent", "x")
    assert {row["name"] for row in project.json("list")} == {"login", "theirs"}
    assert "theirs" in project.woodlot("list").stdout and "theirs" in project.woodlot("show", "theirs").stdout
    assert "another tool" in project.refuses("abandon", "theirs")
    assert project.json("new", "theirs")["name"] == "shop:theirs"
    assert world.registry()["features"]["theirs"] == FOREIGN


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b'{"version": 1, "features": {"a": ', "damaged"),
        (b"", "damaged"),
        (b"[]", "damaged"),
        (b"\xff\xfe", "damaged"),
        (b'{"version": 1, "features": []}', "damaged"),
        (b'{"version": 2, "features": "a new shape"}', "upgrade woodlot"),
    ],
)
@pytest.mark.quick
def test_a_registry_that_cannot_be_read_is_kept_as_it_is(project, world, content, said):
    write_registry(world, content)
    assert said in project.refuses("list") and said in project.refuses("new", "login")
    assert (world.fleet / "registry.json").read_bytes() == content
    assert project.branches() == ["main"]


@pytest.mark.quick
def test_events_that_a_kill_kept_from_the_log_are_shown_and_then_written_once(project, world):
    login = project.new("login", {"form.py": "v1\n"})
    whole = world.events()
    log = world.fleet / "events.jsonl"
    log.write_bytes(log.read_bytes()[: world.registry()["lastEvents"]["offset"] + 20])  # torn, too

    assert project.json("events") == whole
    login.woodlot("ready")

    lines = log.read_text().splitlines()
    assert [json.loads(line) for line in lines if line.endswith("}")][: len(whole)] == whole
    assert sum('"phase_start","lifecycle":"implementing"' in line for line in lines) == 1


def test_events_shows_the_newest_of_a_long_log(project, world):
    project.new("login")
    with (world.fleet / "events.jsonl").open("a") as log:
        log.writelines(json.dumps({"feature": "other", "event": "done", "pr": n}) + "\n" for n in range(5000))
    assert [event["pr"] for event in project.json("events")] == list(range(4950, 5000))
    assert project.json("events", "login", "--limit", "99")[0]["event"] == "spawned"


def test_a_finished_name_is_free_again_and_its_record_is_archived(project, world):
    first = project.new("login").record["woodlotId"]
    project.woodlot("abandon", "login")
    assert project.new("login").record["woodlotId"] != first
    assert json.loads((world.fleet / "archive.jsonl").read_text())["woodlotId"] == first


def test_woodlot_home_moves_the_fleet_folder(project, world):
    project.woodlot("new", "login", env={"WOODLOT_HOME": str(world.root / "other")})
    assert (world.root / "other/registry.json").exists() and not world.fleet.exists()


@pytest.mark.quick
def test_a_fleet_stored_in_format_version_1_opens_whole(project, world):
    stored = Path(__file__).parent / "version-1"
    for file in filter(Path.is_file, stored.rglob("*")):
        Folder(world, world.fleet).write(
            file.relative_to(stored), file.read_text().replace("{root}", str(world.root))
        )
    before, events = world.registry()["features"], world.events()

    project.new("later")

    assert [item["name"] for item in project.json("gc")] == ["cleaned"]  # before `list` can sweep it away
    rows = {row["name"]: row for row in project.json("list", "--all")}
    assert len(before) == 4 and all(
        rows[name] | record | {"notified": rows[name]["notified"]} == rows[name]
        for name, record in before.items()
    )
    assert project.json("events", "--limit", "999")[: len(events)] == events


def test_a_process_waits_for_the_registry_even_if_its_parent_holds_it(project, world):
    """As a job does for the supervisor, and an agent's command for its runner."""
    with locks.lock(world.fleet / "locks/registry.lock", "writing the registry"):
        child = project.start("new", "login")
        until(lambda: child.poll() is not None or f" {child.pid} " in queued_for_locks())
    assert child.wait(60) == 0, child.stderr.read()


def queued_for_locks():
    return "\n".join(line for line in Path("/proc/locks").read_text().splitlines() if "->" in line)
