"""Saved states of a feature's files, in private refs. Saving one touches neither its index nor its branch."""

from typing import NamedTuple

from msgspec.structs import replace

from woodlot.model.activity import Activity
from woodlot.model.feature import Feature, Record
from woodlot.model.names import command
from woodlot.model.problem import Problem
from woodlot.model.text import listed, printable, sized
from woodlot.operations.fleet import Fleet, repository_of
from woodlot.operations.workspace import LARGE_FILE_BYTES, Workspace
from woodlot.system import clock
from woodlot.system.checkout import Checkout
from woodlot.system.git import EVERY_SUBMODULE

_KEPT = 200


class Checkpoint(Record, frozen=True):
    number: int
    at: str
    reason: str
    commit: str
    tree: str
    parents: tuple[str, ...]
    skipped: list[str]  # files over the size limit


class WayBack(NamedTuple):
    undo: int  # the checkpoint that undoes it
    rebased: bool  # the files also have what the base has gained since


def list_checkpoints(feature: Feature) -> list[Checkpoint]:
    """Oldest first."""
    fields = "%(refname:lstrip=-1) %(committerdate:unix) %(objectname) %(tree) %(parent)%0a%(contents)%00"
    found = []
    for row in (
        repository_of(feature)
        .git.text("for-each-ref", f"--format={fields}", feature.ref("checkpoints/"))
        .split("\0")[:-1]
    ):
        first, reason, *skipped = filter(None, row.split("\n"))
        number, at, commit, tree, *parents = first.split()
        found.append(
            Checkpoint(int(number), clock.iso(int(at)), reason, commit, tree, tuple(parents), skipped)
        )
    return sorted(found, key=lambda saved: saved.number)


def save_checkpoint(space: Workspace, reason: str) -> Checkpoint | None:
    """Returns the checkpoint that holds the files as they are now, which may be the last one."""
    if not space.exists:
        return None
    feature, git = space.feature, space.git

    with space.fleet.lock(space.files.path / "saving.lock", space.repository, "saving a checkpoint"):
        earlier, taken, parents = list_checkpoints(feature), space.snapshot(skip_large=True), space.parents()
        skipped = [
            listed([path]) for path in taken.left_out if space.is_large(path) and not space.leaves_out(path)
        ]
        if skipped:
            space.warn_once(f"checkpoints leave out files over {sized(LARGE_FILE_BYTES)}: {listed(skipped)}")
        if earlier and (earlier[-1].tree, earlier[-1].parents, earlier[-1].skipped) == (
            taken.tree,
            parents,
            skipped,
        ):
            return earlier[-1]
        number = earlier[-1].number + 1 if earlier else 1
        commit = git.private_commit(taken.tree, parents, "\n\n".join([reason, *skipped]))
        git.set_ref(feature.ref(f"checkpoints/{number}"), commit)
        for old in earlier[: -_KEPT + 1]:
            git.run("update-ref", "-d", feature.ref(f"checkpoints/{old.number}"))
        return Checkpoint(number, clock.now(), reason, commit, taken.tree, parents, skipped)


def checkpoint_agents_work(fleet: Fleet, feature: Feature) -> None:
    space = Workspace(fleet, feature)
    working = space.files.pulse().activity is Activity.WORKING
    space.files.checkpointed.touch()  # first, so that work done meanwhile makes another one due
    if space.exists and (space.git.status(EVERY_SUBMODULE) or space.git.head() != feature.base_commit):
        save_checkpoint(space, "while the agent worked" if working else "the agent stopped")


def go_back(fleet: Fleet, feature: Feature, number: int) -> WayBack:
    fleet.caller.permit("restore", feature)
    with fleet.working_on(feature, "restoring") as feature:
        space = Workspace(fleet, feature)
        wanted = next((saved for saved in list_checkpoints(feature) if saved.number == number), None)
        if wanted is None:
            raise Problem(
                f"{feature.name} has no checkpoint {number}", hint=command("checkpoints", feature.name)
            )
        space.require_worktree()
        present = save_checkpoint(space, f"before going back to {number}")
        assert present is not None
        checkout, tree = Checkout(feature.worktree), _on_present_base(space, wanted)
        unsaved = [
            path for path in checkout.in_the_way(present.tree, tree) if not space.byproducts.unchanged(path)
        ]
        checkout.move(present.tree, tree, keep=unsaved, index=False)
        if unsaved:
            fleet.report.warn(f"{listed(unsaved)} stayed as they are, since no checkpoint holds them")
        return WayBack(present.number, rebased=tree != wanted.tree)


def _on_present_base(space: Workspace, saved: Checkpoint) -> str:
    """The files of a checkpoint from before an update would undo the base's commits, so those are merged in."""
    then, now = space.fork_point(*saved.parents), space.fork_point(*space.parents())
    if then == now:
        return saved.tree
    merged = space.git.merge_trees(saved.tree, now, base=then)
    if not merged.clean:
        space.fleet.report.warn(f"the base has moved since then, and conflicts in {listed(merged.conflicts)}")
        space.update(lambda feature: replace(feature, conflicts=tuple(map(printable, merged.conflicts))))
    return merged.tree
