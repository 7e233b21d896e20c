"""Saved states of a feature's files, in private refs. Saving one touches neither its index nor its branch."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from woodlot.model.errors import WoodlotError, as_error
from woodlot.model.features.record import Feature
from woodlot.model.guard.permissions import JOB
from woodlot.model.hosts.shared_results import Checkpoint
from woodlot.model.review.generated_files import is_tool_output
from woodlot.model.sessions.activity import Activity
from woodlot.model.text import format_size, listed, printable, shortened
from woodlot.model.transitions import blocks
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation, query
from woodlot.operations.core.workspace import LARGE_FILE_BYTES, Workspace
from woodlot.operations.hosts.relayed import relayed
from woodlot.system import clock, lfs
from woodlot.system.git import EVERY_SUBMODULE, Git
from woodlot.system.snapshot import Entry, Snapshot, raw_diff, tree_with_entries

_BASE_TRAILER = re.compile(r"Base: [0-9a-f]{40,}")  # the last line of a checkpoint's message
_KEPT = 200


@query
@relayed
def checkpoints_of(fleet: Fleet, feature: Feature) -> list[Checkpoint]:
    """Return the feature's checkpoints, and warn if something is wrong with the feature."""
    if feature.trouble:
        fleet.warn(feature.trouble)
    return list_checkpoints(Workspace(fleet, feature))


def list_checkpoints(workspace: Workspace) -> list[Checkpoint]:
    """Return the feature's checkpoints, oldest first."""
    fields = "%(refname:lstrip=-1) %(committerdate:unix) %(objectname) %(tree) %(parent)%0a%(contents)%00"
    checkpoints = []
    listing = workspace.repository.git.text(
        "for-each-ref", f"--format={fields}", workspace.feature.ref("checkpoints/")
    )
    for row in listing.split("\0")[:-1]:
        first, reason, *skipped = filter(None, row.split("\n"))
        number, at, commit, tree, *parents = first.split()
        has_base = skipped and _BASE_TRAILER.fullmatch(skipped[-1])
        base = skipped.pop().removeprefix("Base: ") if has_base else ""
        checkpoints.append(
            Checkpoint(int(number), clock.iso(int(at)), reason, commit, tree, tuple(parents), skipped, base)
        )
    return sorted(checkpoints, key=lambda saved: saved.number)


def save_checkpoint(
    workspace: Workspace, reason: str, *, staged_too: bool = False, holding: Sequence[Entry] = ()
) -> Checkpoint | None:
    """Save the worktree's files, and return the checkpoint that holds them, which is the last if nothing changed.

    `staged_too` first saves the versions that only the index has, for a caller that is about to replace it.
    `holding` are files that git has stored already, which the checkpoint then holds whatever their size.
    """
    if not workspace.exists:
        return None
    with workspace.fleet.lock(
        workspace.files.path / "saving.lock", workspace.repository, "saving a checkpoint"
    ):
        snapshot = savable_snapshot(workspace)
        held = [entry for entry in holding if entry.path in snapshot.large]
        if held:
            rest = set(snapshot.large) - {entry.path for entry in held}
            snapshot = snapshot._replace(
                tree=tree_with_entries(workspace.git, snapshot.tree, held), large=sorted(rest)
            )
        large = snapshot.large
        if large:
            workspace.warn_once(
                f"checkpoints leave out files over {format_size(LARGE_FILE_BYTES)}: {listed(large)}"
            )
        skipped = [listed([path]) for path in large + workspace.nested_work(snapshot)]
        only_staged = _only_in_index(workspace, snapshot.tree) if staged_too else []
        if only_staged:
            _add(
                workspace,
                tree_with_entries(workspace.git, snapshot.tree, only_staged),
                f"as staged, {reason}",
                skipped,
            )
        saved = _add(workspace, snapshot.tree, reason, skipped)

    if workspace.feature.unsaved:
        workspace.update(blocks.clear_checkpoint_error)
    return saved


def save_any_work(workspace: Workspace, reason: str) -> Checkpoint | None:
    """Save a checkpoint, unless the worktree is missing or just as it was made."""
    if not workspace.exists:
        return None
    has_work = workspace.git.status(EVERY_SUBMODULE) or workspace.git.head() != workspace.feature.base_commit
    return save_checkpoint(workspace, reason) if has_work else None


def savable_snapshot(workspace: Workspace) -> Snapshot:
    """Return a snapshot of what a checkpoint would hold, with the work that is too large for it in `large`."""
    snapshot = workspace.snapshot_without(lambda path: _not_worth_saving(workspace, path))
    return snapshot._replace(
        large=[
            path
            for path in snapshot.left_out
            if workspace.is_large(path) and not is_build_output(workspace, path)
        ]
    )


def _not_worth_saving(workspace: Workspace, path: str) -> bool:
    """Whether checkpoints leave this path out: build output, a sandbox's placeholder or a large file."""
    return is_build_output(workspace, path) or workspace.is_placeholder(path) or workspace.is_large(path)


def is_build_output(workspace: Workspace, path: str) -> bool:
    """Whether a script generated this file, and its name says so too. Either alone is only a guess."""
    return is_tool_output(path) and workspace.generated_files.unchanged(path)


def staged_files(git: Git) -> list[Entry]:
    """Return the files that the index has added or changed since HEAD."""
    return [entry for entry in raw_diff(git, "diff-index", "--cached", "HEAD") if entry.status in "AMT"]


def _only_in_index(workspace: Workspace, tree: str) -> list[Entry]:
    """Return the staged files whose version is not the one in `tree`, and is worth saving."""
    staged = staged_files(workspace.git)
    if not staged:
        return []
    differing = {entry.path for entry in raw_diff(workspace.git, "diff-index", "--cached", tree)}
    return [
        entry for entry in staged if entry.path in differing and not _not_worth_saving(workspace, entry.path)
    ]


def _add(workspace: Workspace, tree: str, reason: str, skipped: list[str]) -> Checkpoint:
    """Store `tree` as a new checkpoint, unless the last one is the same, and drop the oldest beyond the limit."""
    feature, git = workspace.feature, workspace.git
    earlier = list_checkpoints(workspace)
    parents = workspace.parents()
    if earlier and (earlier[-1].tree, earlier[-1].parents, earlier[-1].skipped) == (tree, parents, skipped):
        return earlier[-1]
    number = earlier[-1].number + 1 if earlier else 1
    base = feature.base_commit
    commit = git.private_commit(tree, parents, "\n\n".join([reason, *skipped, f"Base: {base}"]))
    lfs.keep(workspace.repository, commit, base, workspace.files.lfs)
    git.set_ref(feature.ref(f"checkpoints/{number}"), commit)
    for old in earlier[: -_KEPT + 1]:
        git.run("update-ref", "-d", feature.ref(f"checkpoints/{old.number}"))
    return Checkpoint(number, clock.now(), reason, commit, tree, parents, skipped, base)


@operation(JOB)
def checkpoint_agents_work(fleet: Fleet, feature: Feature) -> None:
    """Save a checkpoint of the agent's work, as the supervisor asks now and then."""
    workspace = Workspace(fleet, feature)
    working = workspace.files.agent_activity().activity is Activity.WORKING
    workspace.files.checkpointed.touch()  # first, so that work done meanwhile makes another one due
    with recording_checkpoint_failure(workspace):
        save_any_work(workspace, "while the agent worked" if working else "the agent stopped")
        workspace.update(blocks.clear_checkpoint_error)


@contextmanager
def recording_checkpoint_failure(workspace: Workspace) -> Iterator[None]:
    """Turn an error in the block into a warning, and have `list` say why the work is not being saved."""
    try:
        yield
    except (WoodlotError, OSError) as error:
        failure = as_error(error)
        why = printable(shortened(" ".join((failure.output or failure.message).split()), 300))
        workspace.fleet.warn(f"the work of {workspace.feature.name} is not being saved: {why}")
        workspace.update(lambda feature: blocks.record_checkpoint_error(feature, why))
