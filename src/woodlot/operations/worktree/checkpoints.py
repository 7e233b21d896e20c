"""Saved states of a feature's files, in private refs. Saving one touches neither its index nor its branch."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from woodlot.model.errors import WoodlotError, as_error
from woodlot.model.features.record import Feature
from woodlot.model.guard.permissions import JOB
from woodlot.model.hosts.shared_results import Checkpoint
from woodlot.model.review.generated_files import is_tool_output
from woodlot.model.sessions.activity import Activity
from woodlot.model.text import listed, printable, shortened, sized
from woodlot.model.transitions import blocks
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation, query
from woodlot.operations.core.workspace import LARGE_FILE_BYTES, Workspace
from woodlot.operations.hosts.relayed import relayed
from woodlot.system import clock
from woodlot.system.git import EVERY_SUBMODULE, Git
from woodlot.system.snapshot import Entry, Snapshot, overlaid, raw_diff

_KEPT = 200


@query
@relayed
def checkpoints_of(fleet: Fleet, feature: Feature) -> list[Checkpoint]:
    if feature.trouble:
        fleet.warn(feature.trouble)
    return list_checkpoints(Workspace(fleet, feature))


def list_checkpoints(workspace: Workspace) -> list[Checkpoint]:
    """Oldest first."""
    fields = "%(refname:lstrip=-1) %(committerdate:unix) %(objectname) %(tree) %(parent)%0a%(contents)%00"
    found = []
    listing = workspace.repository.git.text(
        "for-each-ref", f"--format={fields}", workspace.feature.ref("checkpoints/")
    )
    for row in listing.split("\0")[:-1]:
        first, reason, *skipped = filter(None, row.split("\n"))
        number, at, commit, tree, *parents = first.split()
        found.append(
            Checkpoint(int(number), clock.iso(int(at)), reason, commit, tree, tuple(parents), skipped)
        )
    return sorted(found, key=lambda saved: saved.number)


def save_checkpoint(
    workspace: Workspace, reason: str, *, staged_too: bool = False, holding: Sequence[Entry] = ()
) -> Checkpoint | None:
    """Returns the checkpoint that holds the files as they are now, which may be the last one.

    `staged_too` first saves the versions that only the index has, for a caller that is about to replace it.
    `holding` are files that git has stored already, which it then holds whatever their size.
    """
    if not workspace.exists:
        return None
    with workspace.fleet.lock(
        workspace.files.path / "saving.lock", workspace.repository, "saving a checkpoint"
    ):
        taken = savable(workspace)
        if held := [entry for entry in holding if entry.path in taken.large]:
            rest = set(taken.large) - {entry.path for entry in held}
            taken = taken._replace(tree=overlaid(workspace.git, taken.tree, held), large=sorted(rest))
        if large := taken.large:
            workspace.warn_once(
                f"checkpoints leave out files over {sized(LARGE_FILE_BYTES)}: {listed(large)}"
            )
        skipped = [listed([path]) for path in large + workspace.nested_work(taken)]
        if staged_too and (only_staged := _only_in_index(workspace, taken.tree)):
            _add(workspace, overlaid(workspace.git, taken.tree, only_staged), f"as staged, {reason}", skipped)
        saved = _add(workspace, taken.tree, reason, skipped)
    if workspace.feature.unsaved:
        workspace.update(blocks.saved)
    return saved


def save_any_work(workspace: Workspace, reason: str) -> Checkpoint | None:
    """Nothing is saved of a worktree that is just as it was made."""
    untouched = not workspace.exists or not (
        workspace.git.status(EVERY_SUBMODULE) or workspace.git.head() != workspace.feature.base_commit
    )
    return None if untouched else save_checkpoint(workspace, reason)


def savable(workspace: Workspace) -> Snapshot:
    taken = workspace.snapshot_without(lambda path: _not_worth_saving(workspace, path))
    return taken._replace(
        large=[path for path in taken.left_out if workspace.is_large(path) and not is_build(workspace, path)]
    )


def _not_worth_saving(workspace: Workspace, path: str) -> bool:
    """A by-product is only a guess, so it is saved unless its name says the same."""
    return is_build(workspace, path) or workspace.is_placeholder(path) or workspace.is_large(path)


def is_build(workspace: Workspace, path: str) -> bool:
    return is_tool_output(path) and workspace.byproducts.unchanged(path)


def staged_files(git: Git) -> list[Entry]:
    """Those that the index has added or changed."""
    return [entry for entry in raw_diff(git, "diff-index", "--cached", "HEAD") if entry.status in "AMT"]


def _only_in_index(workspace: Workspace, tree: str) -> list[Entry]:
    if not (staged := staged_files(workspace.git)):
        return []
    differing = {entry.path for entry in raw_diff(workspace.git, "diff-index", "--cached", tree)}
    return [
        entry for entry in staged if entry.path in differing and not _not_worth_saving(workspace, entry.path)
    ]


def _add(workspace: Workspace, tree: str, reason: str, skipped: list[str]) -> Checkpoint:
    feature, git = workspace.feature, workspace.git
    earlier, parents = list_checkpoints(workspace), workspace.parents()
    if earlier and (earlier[-1].tree, earlier[-1].parents, earlier[-1].skipped) == (tree, parents, skipped):
        return earlier[-1]
    number = earlier[-1].number + 1 if earlier else 1
    commit = git.private_commit(tree, parents, "\n\n".join([reason, *skipped]))
    git.set_ref(feature.ref(f"checkpoints/{number}"), commit)
    for old in earlier[: -_KEPT + 1]:
        git.run("update-ref", "-d", feature.ref(f"checkpoints/{old.number}"))
    return Checkpoint(number, clock.now(), reason, commit, tree, parents, skipped)


@operation(JOB)
def checkpoint_agents_work(fleet: Fleet, feature: Feature) -> None:
    workspace = Workspace(fleet, feature)
    working = workspace.files.pulse().activity is Activity.WORKING
    workspace.files.checkpointed.touch()  # first, so that work done meanwhile makes another one due
    with showing_failure(workspace):
        save_any_work(workspace, "while the agent worked" if working else "the agent stopped")
        workspace.update(blocks.saved)


@contextmanager
def showing_failure(workspace: Workspace) -> Iterator[None]:
    """For a checkpoint that nothing waits on. `list` then says that the work is not being saved, and why."""
    try:
        yield
    except (WoodlotError, OSError) as error:
        problem = as_error(error)
        why = printable(shortened(" ".join((problem.output or problem.message).split()), 300))
        workspace.fleet.warn(f"the work of {workspace.feature.name} is not being saved: {why}")
        workspace.update(lambda feature: blocks.fail_to_save(feature, why))
