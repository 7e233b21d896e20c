"""Making a worktree again, after its folder was deleted by hand."""

import os
import shutil
from pathlib import Path

from woodlot.model import names
from woodlot.model.problem import Problem
from woodlot.operations.checkpoints import list_checkpoints
from woodlot.operations.set_up import set_up
from woodlot.operations.workspace import Workspace
from woodlot.store import requests
from woodlot.system import worktrees
from woodlot.system.git import Git, null_terminated
from woodlot.system.snapshot import scratch_index


def rebuild(space: Workspace) -> None:
    feature, repository = space.feature, space.repository
    if feature.phase is None:
        space.require_worktree()
    last = next(reversed(list_checkpoints(feature)), None)
    with space.fleet.lock_repository(repository, "worktrees", f"restoring {feature.name}"):
        admin_dir = repository.admin_dir(feature.worktree) or _register_again(
            space, last.parents[0] if last else feature.base_commit
        )
    present = {path.name for path in feature.worktree.iterdir()} if feature.worktree.exists() else set()
    if present - {feature.status_file, requests.FOLDER}:
        worktrees.point(feature.worktree, admin_dir)  # only its link to git was lost
        return
    draft = feature.worktree.with_name(f".woodlot-rebuild-{feature.id}")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    worktrees.point(draft, admin_dir)
    git = Git.at(draft)
    # The branch may have moved since the checkpoint, so what was uncommitted then is merged onto it.
    merged = git.merge_trees("HEAD", last.tree, base=last.parents[0]) if last else None
    source = merged.tree if merged and merged.clean else "HEAD"
    if last and source == "HEAD":
        way = names.command("restore", feature.name, f"--checkpoint {last.number}")
        space.fleet.report.warn(
            f"the last checkpoint clashes with commits made since, and was left out; `{way}` applies it"
        )
    _write_out(git, source)
    shutil.rmtree(feature.worktree, ignore_errors=True)
    draft.rename(feature.worktree)
    space.fleet.report.step(
        f"Rebuilt from checkpoint {last.number} of {last.at}"
        if last and source != "HEAD"
        else "Rebuilt from its branch"
    )
    try:
        with space.noting_byproducts(always=True):
            set_up(space, feature.worktree)
    except Problem as problem:
        space.fleet.report.warn(problem.report())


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


def _register_again(space: Workspace, fallback: str) -> Path:
    """git has forgotten the worktree too, and perhaps its branch."""
    feature, repository = space.feature, space.repository
    if os.path.lexists(feature.worktree):
        raise Problem(
            f"{feature.worktree} is there, but git no longer knows it",
            hint="move it away, then restore again",
        )
    start = None if repository.git.tip(feature.branch) else fallback
    worktrees.register(repository, feature.worktree, feature.branch, start, feature.id)
    Git.at(feature.worktree).run("read-tree", "HEAD")
    admin_dir = repository.admin_dir(feature.worktree)
    assert admin_dir is not None
    (feature.worktree / ".git").unlink()  # it has no files yet, so it must not pass for whole
    return admin_dir
