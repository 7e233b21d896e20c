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
from woodlot.operations.features.clean_up import KEPT_ASIDE
from woodlot.operations.features.to_trash import is_known_to_repository
from woodlot.operations.worktree.checkpoints import list_checkpoints, staged_files
from woodlot.operations.worktree.generated_files import noting_generated_files
from woodlot.operations.worktree.set_up import set_up
from woodlot.store import ownership
from woodlot.system import folders, worktrees
from woodlot.system.git import Git, null_terminated
from woodlot.system.snapshot import overlaid, raw_diff, scratch_index


def rebuild(workspace: Workspace) -> None:
    """Whatever is in the folder stays as it is. Only what it lacks is written."""
    feature, repository, fleet = workspace.feature, workspace.repository, workspace.fleet
    if feature.phase is None:
        workspace.require_worktree()
    if not is_known_to_repository(workspace.fleet, feature):
        raise repository_gone(repository)
    if ownership.is_replaced(feature):
        raise ownership.replaced(feature)
    last = next(reversed(list_checkpoints(workspace)), None)
    aside = feature.worktree.with_name(f".woodlot-rebuild-{feature.id}")
    draft = aside / feature.worktree.name
    folders.delete(aside)
    if foreign := worktrees.set_aside_foreign_git(repository, feature.worktree):
        fleet.warn(f"a repository had replaced its link to git, and is now in {foreign}")
    with workspace.fleet.lock_repository(repository, "worktrees", f"restoring {feature.name}"):
        admin_dir = repository.admin_dir(feature.worktree) or _register_again(
            workspace, draft, last.parents[0] if last else feature.base_commit
        )
    worktrees.mark(admin_dir, feature.id)
    worktrees.share_keys(repository, feature.worktree)
    worktrees.point(draft, admin_dir)
    folders.make_private(aside)
    git = repository.git.at(draft)
    tree, source = _latest_files(workspace, git, last)
    _write_out(git, tree)
    (draft / ".git").unlink()
    had_files = feature.worktree.is_dir()
    if had_kept := (
        kept := admin_dir / KEPT_ASIDE
    ).is_dir():  # first, as git has only older versions of these
        _fill_in(kept, feature.worktree)
        folders.delete(kept)
    written = _fill_in(draft, feature.worktree)
    worktrees.point(feature.worktree, admin_dir)  # last, so that it does not pass for whole before it is
    worktrees.make_private(feature.worktree)
    folders.delete(aside)
    if not written:
        return  # only its link to git was lost
    fleet.report.step(f"Rebuilt from {source}" + ", around the files that were there" * had_files)
    if not had_kept:
        _name_the_missing(workspace, last)
    try:
        with noting_generated_files(workspace, always=True):
            set_up(workspace, workspace.site, workspace.setup_script, confined=True)
    except WoodlotError as problem:
        fleet.warn(problem.report())


def _latest_files(workspace: Workspace, git: Git, last: Checkpoint | None) -> tuple[str, str]:
    """The best that git has of the files, and where that is from."""
    feature = workspace.feature
    # The branch may have moved since the checkpoint, so what was uncommitted then is merged onto it.
    merged = git.merge_trees("HEAD", last.tree, base=last.parents[0]) if last else None
    tree, source = git.tree_of("HEAD"), "its branch"
    if last and merged and merged.clean:
        tree, source = merged.tree, f"checkpoint {last.number} of {last.at}"
    elif last:
        way = names.command("restore", feature.name, f"--checkpoint {last.number}")
        workspace.fleet.warn(
            f"the last checkpoint clashes with commits made since, and was left out; `{way}` applies it"
        )
    # The index may have what was staged since, and it or the frozen tree what was too large for a checkpoint.
    saved = set(git.changed_paths("HEAD", tree))
    frozen = (
        raw_diff(git, "diff-tree", "-r", "HEAD", feature.review.tree)
        if feature.review and feature.review.tree
        else []
    )
    large = [entry for entry in frozen if last and listed([entry.path]) in last.skipped]
    more = [entry for entry in large + staged_files(git) if entry.path not in saved]
    return overlaid(git, tree, more), source + " and what was staged" * bool(more)


def _fill_in(source: Path, place: Path) -> bool:
    """Move what `place` lacks into it. Returns whether it lacked anything."""
    if not os.path.lexists(place):
        shutil.move(source, place)
        return True
    both_folders = all(path.is_dir() and not path.is_symlink() for path in (source, place))
    filled = [_fill_in(child, place / child.name) for child in list(source.iterdir())] if both_folders else []
    return any(filled)


def _name_the_missing(workspace: Workspace, last: Checkpoint | None) -> None:
    lacking = [
        path
        for path in (last.skipped if last else ())
        if not os.path.lexists(workspace.feature.worktree / path)
    ]
    since = "since that checkpoint" if last else "as there is no checkpoint"
    workspace.fleet.warn(
        f"not brought back: {''.join(f'{path}, ' for path in lacking)}ignored files, and any unstaged change {since}"
    )


def _write_out(git: Git, tree: str) -> None:
    """What is staged stays staged. In a sparse checkout, a path that is not written must not pass for deleted."""
    with scratch_index(git, copy=False) as scratch:
        scratch.run("read-tree", "--reset", "-u", "--no-recurse-submodules", tree)
        outside = {row[2:] for row in scratch.fields("ls-files", "-z", "-t") if row.startswith("S ")}
        if not outside:
            return
        work = outside.intersection(git.changed_paths("HEAD", tree))
        scratch.run(
            "checkout-index", "--ignore-skip-worktree-bits", "-z", "--stdin", stdin=null_terminated(work)
        )
    absent = (outside - work).intersection(git.fields("ls-files", "-z"))
    git.run("update-index", "--skip-worktree", "-z", "--stdin", stdin=null_terminated(absent))


def _register_again(workspace: Workspace, draft: Path, fallback: str) -> Path:
    """git has forgotten the worktree too, and perhaps its branch."""
    feature, repository = workspace.feature, workspace.repository
    if (admin_dir := repository.admin_dir(draft)) is None:  # a killed rebuild may have got this far
        start = None if repository.git.tip(feature.branch) else fallback
        worktrees.register(repository, draft, feature.branch, start, feature.id)
        admin_dir = repository.admin_dir(draft)
    assert admin_dir is not None
    repository.git.with_env(GIT_DIR=str(admin_dir)).run("read-tree", "HEAD")
    worktrees.point_back(admin_dir, feature.worktree)
    return admin_dir
