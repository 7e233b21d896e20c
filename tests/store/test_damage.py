"""A damaged file or record stops only what needs it, and `doctor` finds and mends it."""

import json
import re
import shutil
from pathlib import PurePath

import pytest

from support.hook import HookSession
from support.thorough import cases
from support.waiting import until
from support.workers import Workers
from woodlot.store.damage import intact_part

JUNK = b"\xff\xfe\x00junk\x80\n\x00"
DAMAGE = {
    "truncated": lambda path, whole: path.write_bytes(whole[: len(whole) // 2]),
    "empty": lambda path, whole: path.write_bytes(b""),
    "junk": lambda path, whole: path.write_bytes(JUNK),
    "another type": lambda path, whole: path.write_bytes(b"7\n"),
    "a folder": lambda path, whole: path.mkdir(),
}
# Locks, marks and text for people. `doctor` must find junk in any file that is not listed here.
ANY_CONTENT = (
    *("*.lock", "*.log", "log", "*-log", "last-screen", "status-line", "layout-2"),
    *(
        "checkpointed",
        "made-by-scripts",
        "staged",
        "swept",
        "*.pasted",
        "*.entered",
        "*.received",
        "hook/python",
    ),
    *("sandbox/*.gitconfig", "sandbox/*-bin/git", "sandbox/read-only"),
)
# The project's own files, in a checkout that is kept in the fleet folder.
CHECKED_OUT = re.compile(r"/fleet/repos/[^/]+/[^/]+/[^/]+/")
# Every command that changes a feature reads or writes these.
NEEDED_BY_ALL = ("registry.json", "config.toml", "state.json")
WRITTEN_BY_ALL = (
    "events.jsonl",
    "history.jsonl",
    "locks/*",
    "locks/*/*",
    "hook/*",
    "bin/*",
    "repos/*/*/*",
)


def matches(path, patterns):
    return any(PurePath(path).match(pattern) for pattern in patterns)


def live_in(project, world):
    """Use a fleet in as many ways as leave a file behind. Returns each file's content."""
    workers = Workers(project, setup_script="echo x > made; touch ignored", validation_command="true")
    project.commit({".gitignore": "ignored\n"})
    project.configure()
    workers.spawn("a", "Add a form")
    a = workers.submitted("a")
    until(lambda: not a.record["agent"]["runner"])
    project.woodlot("comment", "a", "a.txt:1", "Why?")
    workers.spawn("queued", "Add a button", "--after", "a")
    project.new("b", {"b": "work\n"})
    project.new("trashed").woodlot("abandon")
    project.new("trashed", {"t": "work\n"}).woodlot("abandon")
    project.approved("landed", {"landed": ""}).woodlot("merge")
    project.in_review("c", {"c": "work\n"})
    project.woodlot("revise", "c", "-m", "Add a title")
    project.woodlot("conflicts")
    project.woodlot("web", "--forget")
    world.kill_everything()
    # A host, a browser and an agent with hooks would cost more than all the rest.
    (world.fleet / "hosts").mkdir()
    for name, content in {
        "hosts.json": {"deskId": "d", "hosts": {}},
        "hosts/box.json": {"problem": "", "features": {}},
        "web-tokens.json": {"0" * 64: 1.0},
        f"{a.folder}/turns.jsonl": {"at": 1.0, "said": "Done."},
    }.items():
        (world.fleet / name).write_text(json.dumps(content) + "\n")
    found = (path for path in world.fleet.rglob("*") if path.is_file() and not CHECKED_OUT.search(str(path)))
    return {path: b"" if path.is_symlink() else path.read_bytes() for path in found}


def spoil(world, files, kind):
    world.kill_everything()
    log = world.fleet / "supervisor.log"
    assert not log.is_file() or b"Traceback" not in log.read_bytes(), log.read_bytes()
    for path, whole in files.items():
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)  # or a link would lead the damage out of the fleet folder
        path.parent.mkdir(parents=True, exist_ok=True)
        DAMAGE[kind](path, whole)


def must_be_found(path, whole, kind):
    if kind == "a folder":
        return True
    if kind == "junk":
        return not matches(path, ANY_CONTENT)
    return path.suffix == ".json"  # half a text, or half a log, cannot be told from a whole one


@pytest.mark.parametrize("kind", cases("a folder", also=["truncated", "junk", "empty", "another type"]))
def test_every_file_of_a_lived_in_fleet_may_be_damaged(project, world, kind):
    files = live_in(project, world)
    b, config = project.feature("b"), world.fleet / "config.toml"
    shared = NEEDED_BY_ALL + (WRITTEN_BY_ALL if kind == "a folder" else ())
    others = {path: whole for path, whole in files.items() if not matches(path, shared)}

    spoil(
        world,
        {
            path: whole
            for path, whole in others.items()
            if path.parent.name != b.folder.name and b.folder not in path.parents
        },
        kind,
    )

    assert {row["name"] for row in project.json("list")} == {"a", "b", "c", "landed"}
    for command in (["show", "b"], ["diff", "b"], ["events"], ["history", "b"], ["conflicts"]):
        project.woodlot(*command)
    b.submit_and_approve()
    project.woodlot("merge", "b")
    project.new("later")
    project.woodlot("abandon", "c")

    if kind in ("truncated", "another type"):
        del files[config]  # as a mistake in it, which its author corrects
    files = {path: whole for path, whole in files.items() if "environment" not in path.name or path.exists()}
    files[world.fleet / "registry.json"] = (world.fleet / "registry.json").read_bytes()
    spoil(world, files, kind)

    found = "\n".join(finding["problem"] for finding in project.json("doctor", code=1)["findings"])
    missed = [
        path for path, whole in files.items() if must_be_found(path, whole, kind) and f"{path} " not in found
    ]
    assert not missed, "give each a row in operations/doctor/state_files.py"
    assert "woodlot doctor --fix" in project.refuses("list")

    assert project.json("doctor", "--fix", "--yes")["findings"] == []

    project.woodlot("restore", "trashed")
    project.feature("a").submit_and_approve()
    project.woodlot("merge", "a")
    assert project.has("a.txt") and project.feature("trashed").read("t") == "work\n"
    if kind == "junk":
        kept = {path.stem for path in world.fleet.rglob("*.damaged-*") if path.read_bytes() == JUNK}
        assert kept >= {"registry", "config", "backlog", "hosts", "events", "review", "task", "state"}
    spoil(world, {world.fleet / "supervisor.log": b""}, "empty")


def test_what_needs_a_damaged_file_says_so_and_the_fix_keeps_what_can_be_read(project, world):
    workers = Workers(project)
    a = project.in_review("a", {"form.py": "v1\n"})
    for name in ("first", "second"):
        project.woodlot("comment", "a", "form.py:1", name)
        workers.spawn(name, f"The {name} task", "--after", "a")
    project.new("trashed", {"t": "work\n"}).woodlot("abandon")
    world.kill_everything()
    for path in (a.folder / "review.json", world.fleet / "backlog.json"):
        path.write_text(path.read_text().partition('"second"')[0])
    [receipt] = world.fleet.glob("trash/*.json")
    receipt.write_text("")
    (world.fleet / "locks/feature-a.lock").unlink()
    (world.fleet / "locks/feature-a.lock").mkdir()

    assert "backlog.json is damaged" in project.woodlot("list").stderr
    for command in (
        ["comment", "a"],
        ["update", "a"],
        ["restore", "trashed"],
        ["spawn", "third", "A task", "--agent", "worker", "--after", "a"],
    ):
        assert "hint: woodlot doctor --fix" in project.refuses(*command)

    project.woodlot("doctor", "--fix", "--yes")

    assert [comment["text"] for comment in project.json("comment", "a")] == ["first"]
    assert workers.states() == {"a": "needs review", "first": "queued"}


def test_a_file_in_place_of_a_features_folder_and_a_damaged_copy_of_a_record_are_mended(project, world):
    a, b = project.new("a", {"a": ""}), project.new("b")
    shutil.rmtree(a.folder)
    a.folder.write_text("")
    copy = project.write(f".git/woodlot/features/{b.record['woodlotId']}.json", JUNK)
    assert len(project.json("list")) == 2
    assert len(project.json("doctor", "--fix", "--yes")["mended"]) == 2
    a.submit_and_approve()
    assert json.loads(copy.read_text())["feature"]["branch"] == "worktree-b"


def test_mending_the_note_of_a_failed_check_does_not_forget_the_failure(project, world):
    project.configure(validation_command="! rm ~/fail-once")
    a = project.new("a", {"a": ""})
    (world.home / "fail-once").touch()
    a.refuses("ready")
    [note] = world.fleet.glob("repos/*/failures/*.json")
    note.write_bytes(JUNK)
    assert len(project.json("doctor", "--fix", "--yes")["mended"]) == 1
    a.submit_and_approve()
    assert "flaky" in project.refuses("merge", "a")


def test_a_cut_off_document_keeps_only_whole_entries():
    whole = {
        "id": "x",
        "items": [{"after": ["a", "b"], "text": 'say "]}," \\'}, {"after": ["c"]}],
        "n": {"k": 1},
    }
    text = json.dumps(whole)
    parts = [intact_part(text[:length].encode()) for length in range(len(text) + 1)]
    assert all(part.get("items", []) in (whole["items"][:n] for n in range(3)) for part in parts)
    assert parts[0] == {} and parts[-2:] == [whole, whole]
    assert parts[text.index('"c"')] == {"id": "x", "items": whole["items"][:1]}


@pytest.mark.parametrize(
    "change", cases({"status": "paused"}, also=[{"lifecycle": "deployed"}, {"ports": "none"}])
)
def test_a_record_that_cannot_be_read_stops_no_other_and_is_kept_byte_for_byte(project, world, change):
    a, b = project.approved("a", {"a": ""}), project.new("b", {"b": ""})
    Workers(project).spawn("next", "A task", "--after", "a")
    registry = world.registry()
    record = (
        json.dumps(a.record | change, separators=(" ,", ":  "))[:-1] + ', "size": 1.50e3, "by": "\\u00e9"}'
    )
    registry["features"] |= {"a": "RECORD", "odd": 7}
    (world.fleet / "registry.json").write_text(json.dumps(registry).replace('"RECORD"', record))
    ports = set(json.loads(record)["ports"].values()) if "ports" not in change else set()

    b.submit_and_approve()
    project.woodlot("merge", "b", "--clean")
    assert ports.isdisjoint(project.new("c").record["ports"].values())

    assert record in (world.fleet / "registry.json").read_text() and world.registry()["features"]["odd"] == 7
    [row] = [row for row in project.json("list") if row["name"] == "a"]
    assert (row["state"], row["next"]) == ("damaged", "woodlot doctor --fix") and next(iter(change)) in row[
        "reason"
    ]
    assert project.json("show", "next")["reason"] == "waits for a, whose record is damaged"
    assert "damaged" in project.output("show", "a") and "damaged" in project.output("list")
    for command in (["merge", "a"], ["new", "a"], ["restore", "a"], ["adopt", a.root]):
        assert "hint: woodlot doctor --fix" in project.refuses(*command)
    assert "review" in HookSession(project).write(a.root / "a")

    project.woodlot("doctor", "--fix", "--yes")

    assert any(record in kept.read_text() for kept in world.fleet.glob("registry.damaged-*"))
    project.woodlot("merge", "a")
