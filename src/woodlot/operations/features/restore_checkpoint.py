"""Putting a feature's files back as they were at a checkpoint."""

from woodlot.model.errors import NotFound, WoodlotError
from woodlot.model.features.lifecycle import Purpose
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.hosts.shared_results import Checkpoint
from woodlot.model.results import Done
from woodlot.model.review.request_id import joint_request_id
from woodlot.model.sessions import prompts
from woodlot.model.text import listed, printable
from woodlot.model.transitions import landings
from woodlot.operations.core.caller import agent_running
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.outbox import queue_message
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.hosts.relayed import relayed
from woodlot.operations.review.amend import Amended, require_as_shown
from woodlot.operations.review.history import undo_rewrite
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.review.ready import submit
from woodlot.operations.review.submitted import checks_summary, review_of, reviews_of
from woodlot.operations.worktree.checkpoints import (
    is_build_output,
    list_checkpoints,
    savable_snapshot,
    save_checkpoint,
)
from woodlot.operations.worktree.submodule_commits import share_submodule_commits
from woodlot.operations.worktree.submodules import follow_pointers, stage_pointers
from woodlot.system import lfs
from woodlot.system.checkout import Checkout
from woodlot.system.programs import Killed
from woodlot.system.snapshot import raw_diff, stage_entries
from woodlot.system.submodules import declared_submodules


@relayed
def restore_to_checkpoint(fleet: Fleet, feature: Feature, number: int) -> Done:
    """Put a feature's files back as they were at checkpoint `number`, after saving the current ones as a checkpoint."""
    with fleet.working_on(feature, Purpose.RESTORING) as feature:
        workspace = Workspace(fleet, feature)
        wanted = {member: _checkpoint_as_of(member, number) for member in workspace.members}
        if not any(saved and saved.number == number for saved in wanted.values()):
            raise NotFound(
                f"{feature.name} has no checkpoint {number}", hint=command("checkpoints", feature.name)
            )
        for member in workspace.members:
            member.require_worktree()
        before = save_checkpoint(workspace, f"before going back to {number}")
        assert before is not None

        changed = []
        has_newer_base = False
        for member, checkpoint in wanted.items():
            if checkpoint is None:
                fleet.warn(member.feature.labelled(f"checkpoint {number} holds nothing, so the files stay"))
                continue
            old_tree = list_checkpoints(member)[-1].tree
            new_tree = _go_back(member, old_tree, checkpoint)
            changed += [
                member.feature.path_prefix + path for path in member.git.changed_paths(old_tree, new_tree)
            ]
            has_newer_base |= new_tree != checkpoint.tree
        _tell_agent(workspace, changed)
        fleet.record(feature, "restore")

    summary = f"{feature.name} is as it was at checkpoint {number}"
    if has_newer_base:
        summary += ", plus the base's commits that it has taken in since"
    undo = command("restore", feature.name, f"--checkpoint {before.number}")
    return Done(workspace.feature, summary, f"`{undo}` undoes this")


def _checkpoint_as_of(workspace: Workspace, number: int) -> Checkpoint | None:
    """Return a worktree's checkpoint with this number or, if it was missing when that was saved, its last before."""
    earlier = [saved for saved in list_checkpoints(workspace) if saved.number <= number]
    return earlier[-1] if earlier else None


def _go_back(workspace: Workspace, current_tree: str, wanted: Checkpoint) -> str:
    """Move one worktree's files from `current_tree`, which is saved, to a checkpoint. Return their new tree."""
    lfs.put_back(workspace.repository, workspace.files.lfs)
    checkout = Checkout(workspace.git)
    tree = _tree_on_current_base(workspace, wanted)
    unsaved = [
        path for path in checkout.in_the_way(current_tree, tree) if not is_build_output(workspace, path)
    ]
    # The checkpoint lacks what git ignored then, which is no reason to delete it.
    unignored = [path for path in workspace.files.unignored() if workspace.generated_files.unchanged(path)]
    checkout.move(current_tree, tree, keep=[*unsaved, *unignored], index=False)
    _stage_what_git_would_miss(workspace, tree, unsaved)
    _restore_submodules(workspace, current_tree, tree)
    undo_rewrite(workspace, wanted.number, wanted.parents[0])

    feature = workspace.feature
    if unsaved:
        workspace.fleet.warn(
            feature.labelled(f"{listed(unsaved)} stayed as they are, since no checkpoint holds them")
        )
    if wanted.skipped:
        workspace.fleet.warn(
            feature.labelled(f"checkpoint {wanted.number} does not hold {listed(wanted.skipped)}")
        )
    return tree


def _stage_what_git_would_miss(workspace: Workspace, tree: str, kept: list[str]) -> None:
    """Stage the restored changes that only the index can show: an ignored file, or a mode that git passes over."""
    missed = [
        entry
        for entry in raw_diff(workspace.git, "diff-tree", "-r", savable_snapshot(workspace).tree, tree)
        if entry.path not in kept and (entry.status == "A" or entry.old_id == entry.new_id)
    ]
    stage_entries(workspace.git, missed)


def _restore_submodules(workspace: Workspace, old_tree: str, new_tree: str) -> None:
    """Check out the restored commit of each submodule. One that cannot be moved only gives a warning."""
    git = workspace.git
    changed = git.changed_paths(old_tree, new_tree)
    if set(declared_submodules(git).values()).isdisjoint(changed):
        return
    try:
        share_submodule_commits(workspace)  # nothing else may lead to the commits that they are at
        stage_pointers(git, new_tree)
        follow_pointers(workspace, changed)
    except Killed:
        raise
    except WoodlotError as error:
        workspace.fleet.warn(
            f"{error.report()}\n\nThe submodules stay as they are; `git submodule update` tries again"
        )


def _tree_on_current_base(workspace: Workspace, checkpoint: Checkpoint) -> str:
    """Return the checkpoint's tree, merged with the commits that the feature has taken from its base since.

    Without that merge, a checkpoint from before an `update` would undo those commits.
    """
    old_base = workspace.fork_point(*checkpoint.parents, recorded=checkpoint.base)
    current_base = workspace.fork_point(*workspace.parents())
    if old_base == current_base:
        return checkpoint.tree

    merged = workspace.git.merge_trees(checkpoint.tree, current_base, base=old_base)
    if not merged.clean:
        workspace.fleet.warn(f"the base has moved since then, and conflicts in {listed(merged.conflicts)}")
        paths = tuple(printable(path) for path in merged.conflicts)
        workspace.update(lambda feature: landings.left_with_conflicts(feature, paths))
    return merged.tree


def _tell_agent(workspace: Workspace, changed: list[str]) -> None:
    """Tell the feature's agent which files were put back, so that it does not go on from their old content."""
    if changed and workspace.feature.holder:
        workspace.update(queue_message(workspace.files, prompts.went_back(changed)))
        if agent_running(workspace.feature):
            wake_supervisor(workspace.fleet)


@operation("restore")
def undo_amendment(fleet: Fleet, feature: Feature, checkpoint: int, request: str) -> Amended:
    """Undo a reviewer's drop or edit by returning to `checkpoint`, and submit the feature for review again.

    `request` is the id of the request that the reviewer was shown.
    """
    require_as_shown(Workspace(fleet, feature), request)  # otherwise later work would be undone too
    restore_to_checkpoint(fleet, feature, checkpoint)
    with fleet.working_on(feature, Purpose.CHECKING) as feature, fleet.acting_as_woodlot():
        review_of(feature)
        workspace = Workspace(fleet, feature)
        if feature.host:
            location_of(workspace).refresh_request(renew=True)
        else:
            submit(workspace, keep_in_review=True)
    summary = f"Undone. Checks: {checks_summary(workspace)}."
    return Amended(
        workspace.feature, summary, checkpoint=checkpoint, request=joint_request_id(reviews_of(workspace))
    )
