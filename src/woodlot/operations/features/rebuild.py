"""Making a worktree again, after its folder was deleted by hand."""

import os
import shutil
from pathlib import Path

from woodlot.model.errors import WoodlotError
from woodlot.model.features import names
from woodlot.model.hosts.shared_results import Checkpoint
from woodlot.model.text import listed
from woodlot.operations.core.fleet import repository_gone
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.to_trash import is_known_to_repository
from woodlot.operations.features.unsaved_files import UNSAVED_FILES_FOLDER
from woodlot.operations.worktree.checkpoints import list_checkpoints, save_checkpoint, staged_files
from woodlot.operations.worktree.generated_files import noting_generated_files
from woodlot.operations.worktree.ignored_files import keeping_ignored_files
from woodlot.operations.worktree.set_up import set_up
from woodlot.operations.worktree.submodules import stage_pointers, stage_surviving_heads
from woodlot.store import ownership
from woodlot.system import folders, lfs, worktrees
from woodlot.system.git import Git, null_terminated
from woodlot.system.snapshot import raw_diff, scratch_index, tree_with_entries


def rebuild(workspace: Workspace) -> None:
    """Make a feature's worktree again from its branch, index and last checkpoint, and run set-up in it.

    Whatever is still in the folder stays as it is. Only what the folder lacks is written.
    """
    feature = workspace.feature
    repository = workspace.repository
    fleet = workspace.fleet
    _require_rebuildable(workspace)
    lfs.put_back(repository, workspace.files.lfs)
    checkpoint = next(reversed(list_checkpoints(workspace)), None)

    # The files are checked out in a temporary folder beside the worktree, and moved in from there.
    temporary = feature.worktree.with_name(f".woodlot-rebuild-{feature.id}")
    draft = temporary / feature.worktree.name
    folders.delete(temporary)
    foreign_git = worktrees.set_aside_foreign_git(repository, feature.worktree)
    if foreign_git:
        fleet.warn(f"a repository had replaced its link to git, and is now in {foreign_git}")

    with fleet.lock_repository(repository, "worktrees", f"restoring {feature.name}"):
        admin_dir = repository.admin_dir(feature.worktree)
        if admin_dir is None:
            last_commit = checkpoint.parents[0] if checkpoint else feature.base_commit
            admin_dir = _register_again(workspace, draft, last_commit)
    worktrees.mark(admin_dir, feature.id)
    worktrees.share_keys(repository, feature.worktree)

    worktrees.link_to_git_dir(draft, admin_dir)
    folders.make_private(temporary)
    git = repository.git.at(draft)
    tree, source = _latest_tree(workspace, git, checkpoint)
    _check_out_tree(git, tree)
    stage_pointers(git, tree)  # set-up checks out what the index names
    stage_surviving_heads(git)
    (draft / ".git").unlink()

    had_folder = feature.worktree.is_dir()
    unsaved_files = admin_dir / UNSAVED_FILES_FOLDER
    had_unsaved_files = unsaved_files.is_dir()
    if had_unsaved_files:  # these go first, as git has only older versions of them
        _move_missing(unsaved_files, feature.worktree)
        folders.delete(unsaved_files)
    lacked_files = _move_missing(draft, feature.worktree)
    # The link comes last, so that the worktree does not look complete before it is.
    worktrees.link_to_git_dir(feature.worktree, admin_dir)
    worktrees.make_private(feature.worktree)
    folders.delete(temporary)
    if not lacked_files:
        return  # only its link to git was lost

    summary = f"Rebuilt from {source}"
    if had_folder:
        summary += ", around the files that were there"
    fleet.report.step(summary)
    if not had_unsaved_files:
        _warn_of_lost_files(workspace, checkpoint)
    _save_staged_versions(workspace)
    _run_set_up(workspace)


def _require_rebuildable(workspace: Workspace) -> None:
    """Refuse a feature that was never fully created, has lost its repository, or has another worktree at its path."""
    feature = workspace.feature
    if feature.phase is None:
        workspace.require_worktree()
    if not is_known_to_repository(workspace.fleet, feature):
        raise repository_gone(workspace.repository)
    if ownership.is_replaced(feature):
        raise ownership.replaced_error(feature)


def _save_staged_versions(workspace: Workspace) -> None:
    """Save in a checkpoint, and name, the staged files that differ from the rebuilt ones. Either may be the newer."""
    modified = set(workspace.git.fields("ls-files", "-z", "--modified"))
    differing = [entry.path for entry in staged_files(workspace.git) if entry.path in modified]
    if differing:
        save_checkpoint(workspace, "after a rebuild", staged_too=True)
        workspace.fleet.warn(
            f"another version of {listed(differing)} is staged, and may be newer; `git restore FILE` takes it"
        )


def _run_set_up(workspace: Workspace) -> None:
    """Run the set-up script in the rebuilt worktree. A failure is only a warning."""
    try:
        with keeping_ignored_files(workspace), noting_generated_files(workspace, always=True):
            set_up(workspace, workspace.site, workspace.setup_script, confined=True)
    except WoodlotError as error:
        workspace.fleet.warn(error.report())


def _latest_tree(workspace: Workspace, git: Git, checkpoint: Checkpoint | None) -> tuple[str, str]:
    """Return a tree of the newest versions that git has of the feature's files, and a phrase for its source."""
    feature = workspace.feature
    # The branch may have moved since the checkpoint, so what was uncommitted then is merged onto it.
    merged = git.merge_trees("HEAD", checkpoint.tree, base=checkpoint.parents[0]) if checkpoint else None
    tree = git.tree_of("HEAD")
    source = "its branch"
    if checkpoint and merged and merged.clean:
        tree = merged.tree
        source = f"checkpoint {checkpoint.number} of {checkpoint.at}"
    elif checkpoint:
        command = names.command("restore", feature.name, f"--checkpoint {checkpoint.number}")
        workspace.fleet.warn(
            f"the last checkpoint clashes with commits made since, and was left out; `{command}` applies it"
        )

    # The index may have files that were staged since. It or the submitted tree may have those that were too large
    # for a checkpoint.
    from_checkpoint = set(git.changed_paths("HEAD", tree))
    large = []
    if feature.review and feature.review.tree:
        submitted = raw_diff(git, "diff-tree", "-r", "HEAD", feature.review.tree)
        large = [entry for entry in submitted if checkpoint and listed([entry.path]) in checkpoint.skipped]
    extra = [entry for entry in large + staged_files(git) if entry.path not in from_checkpoint]
    if extra:
        source += " and what was staged"
    return tree_with_entries(git, tree, extra), source


def _move_missing(source: Path, destination: Path) -> bool:
    """Move from `source` whatever `destination` lacks, at any depth. Return whether it lacked anything."""
    if not os.path.lexists(destination):
        shutil.move(source, destination)
        return True
    both_are_folders = all(path.is_dir() and not path.is_symlink() for path in (source, destination))
    if not both_are_folders:
        return False

    moved_any = False
    for child in list(source.iterdir()):
        if _move_missing(child, destination / child.name):
            moved_any = True
    return moved_any


def _warn_of_lost_files(workspace: Workspace, checkpoint: Checkpoint | None) -> None:
    """Tell the user which files and changes the rebuild could not bring back."""
    skipped = checkpoint.skipped if checkpoint else ()
    missing = [path for path in skipped if not os.path.lexists(workspace.feature.worktree / path)]
    paths = "".join(f"{path}, " for path in missing)
    since = "since that checkpoint" if checkpoint else "as there is no checkpoint"
    workspace.fleet.warn(f"not brought back: {paths}ignored files, and any unstaged change {since}")


def _check_out_tree(git: Git, tree: str) -> None:
    """Write a tree's files to the checkout, and leave what is staged as it is."""
    with scratch_index(git, copy=False) as scratch:
        scratch.run("read-tree", "--reset", "-u", "--no-recurse-submodules", tree)
        outside_sparse = {row[2:] for row in scratch.fields("ls-files", "-z", "-t") if row.startswith("S ")}
        if not outside_sparse:
            return
        # A changed file is written even if the sparse checkout excludes it.
        changed = outside_sparse.intersection(git.changed_paths("HEAD", tree))
        scratch.run(
            "checkout-index", "--ignore-skip-worktree-bits", "-z", "--stdin", stdin=null_terminated(changed)
        )

    # The paths that were not written must not look deleted.
    unwritten = (outside_sparse - changed).intersection(git.fields("ls-files", "-z"))
    git.run("update-index", "--skip-worktree", "-z", "--stdin", stdin=null_terminated(unwritten))


def _register_again(workspace: Workspace, draft: Path, fallback: str) -> Path:
    """Add a worktree that git has forgotten to git again, and return its git directory.

    If the branch is gone too, it is made again at the commit `fallback`.
    """
    feature = workspace.feature
    repository = workspace.repository
    admin_dir = repository.admin_dir(draft)  # a rebuild that was killed may have registered it already
    if admin_dir is None:
        start = None if repository.git.tip(feature.branch) else fallback
        worktrees.register(repository, draft, feature.branch, start, feature.id)
        admin_dir = repository.admin_dir(draft)
    assert admin_dir is not None

    repository.git.with_env(GIT_DIR=str(admin_dir)).run("read-tree", "HEAD")
    worktrees.link_to_checkout(admin_dir, feature.worktree)
    return admin_dir
