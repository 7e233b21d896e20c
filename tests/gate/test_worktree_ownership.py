"""A path is not an identity: what a person puts where a feature's worktree was is theirs."""

import json
import shutil

import pytest

from support.project import Folder


def remove_with_git(feature):
    feature.project.git("worktree", "remove", "-ff", feature.root)


def worktree_on_another_branch(feature):
    remove_with_git(feature)
    feature.project.git("worktree", "add", "-q", "-b", "mine", feature.root)


def worktree_on_a_branch_of_the_same_name(feature):
    """As `claude --worktree NAME` makes."""
    remove_with_git(feature)
    feature.project.git("worktree", "add", "-q", "-B", f"worktree-{feature.name}", feature.root)


def worktree_of_another_repository(feature):
    shutil.rmtree(feature.root)
    feature.world.project("blog").git("worktree", "add", "-q", feature.root)


def clone(feature):
    shutil.rmtree(feature.root)
    feature.project.git("clone", "-q", ".", feature.root)


def plain_folder(feature):
    remove_with_git(feature)


REPLACEMENTS = [
    worktree_on_another_branch,
    worktree_on_a_branch_of_the_same_name,
    worktree_of_another_repository,
    clone,
    plain_folder,
]


def replace(feature, how):
    """Returns a function that says whether the person's folder is still as they left it."""
    how(feature)
    feature.write("notes.txt", "mine\n")

    def state():
        files = {path: path.read_bytes() for path in feature.root.rglob("*") if path.is_file()}
        return files, feature.has(".git") and feature.git("--no-optional-locks", "status", "-sb")

    before = state()
    return lambda: state() == before


@pytest.mark.parametrize("how", REPLACEMENTS)
def test_clean_leaves_what_has_taken_the_place_of_a_merged_worktree(project, how):
    project.configure(cleanup_script="touch cleaned")
    a = project.approved("a", {"a": "work\n"})
    project.woodlot("merge", "a")
    untouched = replace(a, how)

    assert "was left alone" in project.output("clean", "--all")

    assert untouched() and a.phase == "cleaned"
    assert "--as NEW_NAME" in project.refuses("restore", "a") and untouched()


@pytest.mark.parametrize("how", [worktree_on_a_branch_of_the_same_name, clone])
def test_no_command_runs_in_or_writes_to_it_and_the_feature_comes_back_once_it_is_moved(project, world, how):
    a = project.in_review("a", {"a": "work\n"})
    untouched = replace(a, how)
    for command in (["run", "a", "--", "touch", "ran"], ["ready", "a"], ["update", "a"], ["restore", "a"]):
        assert "no longer the worktree of a" in project.refuses(*command)
    assert "no longer the worktree of a" in project.output("doctor", "--fix", "--yes", code=1)
    assert a.show()["state"] == "missing" and untouched()

    if how is clone:
        a.root.rename(world.root / "mine")
    else:
        a.git("switch", "-q", "-c", "mine")
        project.git("worktree", "move", a.root, world.root / "mine")
    project.woodlot("restore", "a")

    assert a.read("a") == "work\n" and Folder(world, world.root / "mine").read("notes.txt") == "mine\n"


def test_an_abandoned_feature_whose_place_was_taken_is_restored_beside_it(project):
    a = project.in_review("a", {"a": "work\n"})
    untouched = replace(a, worktree_on_another_branch)
    project.woodlot("abandon", "a")
    project.woodlot("restore", "a", "--as", "b")
    assert untouched() and project.feature("b").read("a") == "work\n"


def test_repeating_a_killed_new_does_not_delete_what_has_taken_its_place(project, world):
    world.wrap_git(f'case "$*" in *read-tree*) mkdir {world.root}/once 2>/dev/null && kill -9 $PPID;; esac')
    project.woodlot("new", "a", code=-9)
    world.kill_everything()  # its git is still writing the files
    untouched = replace(project.feature("a"), worktree_on_another_branch)
    assert "in use already" in project.refuses("new", "a") and untouched()


def test_a_worktree_stays_the_features_when_it_is_unlocked_or_on_another_branch(project, world):
    project.git("worktree", "add", "-q", "--lock", "--reason", "on a stick", world.root / "theirs")
    project.woodlot("adopt", world.root / "theirs")
    a = project.new("a")
    project.git("worktree", "unlock", a.root)
    for feature in (a, project.feature("theirs")):
        feature.git("switch", "-q", "--detach")
        feature.project.woodlot("abandon", feature.name)
        assert not feature.root.exists()


def test_an_unlocked_worktree_of_the_last_release_is_known_by_its_branch(project, world):
    a, b = project.new("a"), project.new("b")
    registry = world.registry()
    for name in "ab":
        del registry["features"][name]["worktreeMarked"]
        (project.root / f".git/worktrees/{name}/woodlot-feature").unlink()
    (world.fleet / "registry.json").write_text(json.dumps(registry))
    project.git("worktree", "unlock", a.root)
    untouched = replace(b, worktree_on_another_branch)

    project.woodlot("abandon", "a")
    project.woodlot("abandon", "b")

    assert not a.root.exists() and untouched()
