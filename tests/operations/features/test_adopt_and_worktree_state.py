"""A worktree made by hand, taken through the lifecycle with `worktree-state`."""

import json
import tomllib

import pytest

from support.hook import HookSession
from support.project import Folder
from support.world import VENV_BIN

PHASES = ["created", "initialized", "validated", "implementing", "human-manual-review", "merged", "cleaned"]
SHIM = "skills/worktree-flow/hooks/worktree-state/cli.py"


def by_hand(project, name="my-feature"):
    project.git("worktree", "add", "-q", f".worktrees/{name}", "-b", f"feature/{name}")
    return Folder(project.world, project.root / ".worktrees" / name)


def state(folder, *args, **options):
    return folder.world.run("worktree-state", *args, cwd=folder.root, **options)


def test_all_seven_phases_in_order_with_every_wrong_move_refused(project):
    project.configure(setup_script="echo made > made.txt", validation_command="test -f made.txt")
    folder = by_hand(project)
    assert state(folder, "phases").stdout.split() == PHASES
    assert state(folder, "show").stdout == "(none)\n"

    for phase in PHASES:
        for wrong in set(PHASES) - {phase}:
            assert f"worktree-state transition {phase}" in state(folder, "transition", wrong, code=1).stderr
        if phase == "human-manual-review":
            folder.write("form.py", "v1\n")
        if phase == "merged":
            assert "not approved" in state(folder, "transition", "merged", code=1).stderr
            project.feature("my-feature").approve()
        printed = state(folder, "transition", phase).stdout
        assert ("show diff:" in printed) == (phase == "human-manual-review")
        if phase != "cleaned":
            assert tomllib.loads(folder.read("worktree-status.toml"))["current_phase"] == phase
            assert state(folder, "show").stdout.startswith(f"{phase}\n")

    assert "form.py" in project.files_on("main") and "made.txt" not in project.files_on("main")
    assert not folder.root.exists() and project.branches() == ["feature/my-feature", "main"]
    final = json.loads(state(project, "show", "--name", "my-feature", "--json").stdout)
    assert all(final[f"{step}_at"] for step in ("created", "initialized", "validated", "merged", "cleaned"))
    assert project.json("show", "my-feature")["cleanedAt"] == final["cleaned_at"]


def test_the_main_checkout_is_not_adopted(project):
    assert "main checkout" in state(project, "transition", "created", code=1).stderr


@pytest.mark.toolchain
def test_the_shims_run_with_uv_and_as_a_hook(project, world):
    world.provide("uv", VENV_BIN / "uv")
    project.woodlot("init", "--shims")
    project.git("add", "-A")
    project.git("commit", "-qm", "Add the shims")
    (world.bin / "worktree-state").unlink()  # as when woodlot's environment is not active
    folder = by_hand(project)

    def shim(*args):
        return world.run("uv", "run", SHIM, *args, cwd=folder.root).stdout

    assert shim("phases").split() == PHASES
    assert shim("transition", "created") == "created\n"
    assert shim("show").startswith("created\n")
    session = HookSession(project, env={"CLAUDE_PROJECT_DIR": str(folder.root)})
    session.command = "$CLAUDE_PROJECT_DIR/skills/worktree-flow/hooks/protect-status-file/claude.py"
    assert "written by woodlot" in session.write(folder.root / "worktree-status.toml")
    assert session.write(world.root / "notes.txt") is None


def test_adopt_sets_up_a_worktree_and_keeps_its_work(project):
    project.configure(setup_script="touch generated")
    folder = by_hand(project)
    folder.commit({"one.py": "1\n"})
    folder.write("two.py", "2\n")
    project.commit({"upstream.py": "u\n"})

    folder.woodlot("adopt")
    folder.woodlot("ready")

    feature = project.feature("my-feature")
    assert [file["path"] for file in feature.request()["files"]] == ["one.py", "two.py"]
    assert "locked" in project.git("worktree", "list")
    assert "already" in folder.refuses("adopt")
    project.woodlot("abandon", "my-feature")
    assert "feature/my-feature" in project.branches()


@pytest.mark.parametrize(
    ("status", "phase"),
    [
        ('current_phase = "validated"', "validated"),
        ('current_phase = "human-manual-review"', "human-manual-review"),
        ('\ufeffinitialized_at = "2025-01-10T14:31:00Z"\r\nvalidated_at = ""', "initialized"),
        ("validated_at = 2025-01-10T14:32:00Z", "implementing"),
    ],
)
def test_adopt_keeps_the_phase_of_a_status_file(project, status, phase):
    folder = by_hand(project)
    folder.write(
        "worktree-status.toml", f'{status}\ncreated_at = "2025-01-10T14:30:00Z"\nserver_port = 19091\n'
    )
    folder.write("form.py", "v1\n")

    row = project.json("adopt", folder.root)

    assert (row["lifecycle"], row["createdAt"], row["ports"]["server"]) == (
        phase,
        "2025-01-10T14:30:00Z",
        19091,
    )
    if phase == "human-manual-review":
        project.feature("my-feature").approve()
        project.woodlot("merge", "my-feature")
        assert project.has("form.py")


def test_adopt_all_takes_each_worktree_once_and_builds_on_another_tools_record(project, world):
    one, _ = by_hand(project, "one"), by_hand(project, "two")
    project.git("worktree", "add", "-q", "--detach", ".worktrees/detached")
    project.new("ours")
    registry = world.registry()
    theirs = {
        "description": "Theirs",
        "worktreePath": f"{one.root}/",
        "artifacts": {"plan": "p.md"},
        "colour": "teal",
    }
    registry["features"]["their-name"] = theirs | {"status": "active"}
    (world.fleet / "registry.json").write_text(json.dumps(registry))

    rows = {row["name"]: row for row in project.json("adopt", "--all")}

    assert rows.keys() == {"their-name", "two"}
    assert theirs | {"worktreePath": str(one.root)} == {key: rows["their-name"][key] for key in theirs}
    assert project.json("adopt", "--all") == []
