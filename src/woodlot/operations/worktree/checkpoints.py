"""Saved states of a feature's files, in private refs. Saving one touches neither its index nor its branch.

A feature across repositories saves all of its worktrees at once, under the same number in each.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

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
from woodlot.operations.worktree.submodule_commits import share_submodule_commits
from woodlot.system import clock, lfs
from woodlot.system.git import EVERY_SUBMODULE, Git
from woodlot.system.snapshot import Entry, Snapshot, raw_diff, tree_with_entries

_BASE_TRAILER = re.compile(r"Base: [0-9a-f]{40,}")  # the last line of a checkpoint's message
_KEPT = 200
Holding = Mapping[Workspace, Sequence[Entry]]


@query
@relayed
def checkpoints_of(fleet: Fleet, feature: Feature) -> list[Checkpoint]:
    """Return the feature's checkpoints, and warn if something is wrong with the feature."""
    if feature.trouble:
        fleet.warn(feature.trouble)
    by_number: dict[int, Checkpoint] = {}
    for member in Workspace(fleet, feature).members:
        for saved in list_checkpoints(member):
            skipped = [member.feature.path_prefix + path for path in saved.skipped]
            first = by_number.setdefault(saved.number, saved.skipping([]))
            by_number[saved.number] = first.skipping([*first.skipped, *skipped])
    return [by_number[number] for number in sorted(by_number)]


def list_checkpoints(workspace: Workspace) -> list[Checkpoint]:
    """Return the checkpoints of one worktree, oldest first."""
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


class _Files(NamedTuple):
    """What a checkpoint is to hold of one worktree."""

    tree: str
    skipped: list[str]


def save_checkpoint(
    workspace: Workspace, reason: str, *, staged_too: bool = False, holding: Holding | None = None
) -> Checkpoint | None:
    """Save the feature's files, and return the checkpoint of this worktree, which is the last if nothing changed.

    `staged_too` first saves the versions that only the index has, for a caller that is about to replace it.
    `holding` are files that git has stored already, which the checkpoint then holds whatever their size.
    """
    members = [member for member in workspace.members if member.exists]
    if not members:
        return None
    with workspace.fleet.lock(
        workspace.lead.files.path / "saving.lock", workspace.repository, "saving a checkpoint"
    ):
        current = {member: _files_to_save(member, (holding or {}).get(member, ())) for member in members}
        if staged_too:
            as_staged = {member: _with_staged_versions(member, files) for member, files in current.items()}
            if as_staged != current:
                _add(as_staged, f"as staged, {reason}")
        saved = _add(current, reason)

    if workspace.lead.feature.unsaved:
        workspace.lead.update(blocks.clear_checkpoint_error)
    return saved.get(workspace)


def _files_to_save(workspace: Workspace, holding: Sequence[Entry]) -> _Files:
    """Return a worktree's files as a checkpoint holds them, and warn of any that are too large."""
    snapshot = savable_snapshot(workspace)
    tree = snapshot.tree
    large = snapshot.large
    held = [entry for entry in holding if entry.path in large]
    if held:
        tree = tree_with_entries(workspace.git, tree, held)
        large = sorted(set(large) - {entry.path for entry in held})

    if large:
        paths = listed(workspace.feature.path_prefix + path for path in large)
        workspace.warn_once(f"checkpoints leave out files over {format_size(LARGE_FILE_BYTES)}: {paths}")
    return _Files(tree, [listed([path]) for path in large + workspace.nested_work(snapshot)])


def _with_staged_versions(workspace: Workspace, files: _Files) -> _Files:
    only_staged = _only_in_index(workspace, files.tree)
    if not only_staged:
        return files
    return files._replace(tree=tree_with_entries(workspace.git, files.tree, only_staged))


def save_any_work(workspace: Workspace, reason: str) -> None:
    """Save a checkpoint, unless each of the feature's worktrees is missing or just as it was made."""
    if any(member.exists and _has_work(member) for member in workspace.members):
        save_checkpoint(workspace, reason)


def _has_work(workspace: Workspace) -> bool:
    return (
        bool(workspace.git.status(EVERY_SUBMODULE)) or workspace.git.head() != workspace.feature.base_commit
    )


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
    differing = {entry.path for entry in workspace.index_differences(tree)}
    return [
        entry for entry in staged if entry.path in differing and not _not_worth_saving(workspace, entry.path)
    ]


def _add(files_by_member: Mapping[Workspace, _Files], reason: str) -> dict[Workspace, Checkpoint]:
    """Store these files as a new checkpoint, unless the last one is the same. Return it for each worktree."""
    earlier = {member: list_checkpoints(member) for member in files_by_member}
    parents = {member: member.parents() for member in files_by_member}
    last = {member: checkpoints[-1] for member, checkpoints in earlier.items() if checkpoints}
    last_number = max((checkpoint.number for checkpoint in last.values()), default=0)

    def is_saved(member: Workspace) -> bool:
        checkpoint = last.get(member)
        if checkpoint is None or checkpoint.number != last_number:
            return False
        has_same_files = (checkpoint.tree, checkpoint.skipped) == files_by_member[member]
        return has_same_files and checkpoint.parents == parents[member]

    if all(map(is_saved, files_by_member)):
        return last

    added = {}
    for member, files in files_by_member.items():
        added[member] = _store(member, last_number + 1, files, parents[member], reason)
        for old in earlier[member][: -_KEPT + 1]:
            member.git.run("update-ref", "-d", member.feature.ref(f"checkpoints/{old.number}"))
    return added


def _store(
    workspace: Workspace, number: int, files: _Files, parents: tuple[str, ...], reason: str
) -> Checkpoint:
    """Make the commit and the ref of one worktree's checkpoint."""
    git = workspace.git
    base = workspace.feature.base_commit
    commit = git.private_commit(files.tree, parents, "\n\n".join([reason, *files.skipped, f"Base: {base}"]))
    lfs.keep(workspace.repository, commit, base, workspace.files.lfs)
    git.set_ref(workspace.feature.ref(f"checkpoints/{number}"), commit)
    if (git.folder / ".gitmodules").exists():
        with suppress(WoodlotError, OSError):  # `ready` reports a damaged submodule, and the files are saved
            share_submodule_commits(workspace, only=git.changed_paths(base, files.tree))
    return Checkpoint(number, clock.now(), reason, commit, files.tree, parents, files.skipped, base)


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
