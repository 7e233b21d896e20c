"""Moving a worktree, its git directory and its branch to the trash. Every step can be repeated."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from woodlot.model.errors import WoodlotError
from woodlot.model.features.record import Feature
from woodlot.model.text import listed
from woodlot.operations.checks.temporary_checkout import remove_dead_trials
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.submodules import share_submodule_commits
from woodlot.store import ownership, record_copies
from woodlot.store.trash import Receipt, Trash, TrashEntry, nested_owner
from woodlot.system import files, shared_hooks, worktrees
from woodlot.system.git import Git

_OBJECT_ID = re.compile(rb"\b(?:[0-9a-f]{64}|[0-9a-f]{40})\b")
# The files in a worktree's git directory that can be the only thing to name a commit.
_COMMIT_HOLDERS = ("*HEAD", "logs/HEAD", "rebase-*/*", "sequencer/*", "refs/**/*")


def discard(workspace: Workspace) -> None:
    feature, repository = workspace.feature, workspace.repository
    if not is_known_to_repository(workspace.fleet, feature):
        lost = "no longer has it, as after a new clone" if repository.git_dir.is_dir() else "is gone"
        workspace.fleet.warn(f"{repository.root} {lost}, so only the record of {feature.name} was closed")
        return
    if workspace.exists:
        try:
            share_submodule_commits(workspace)
        except WoodlotError as problem:
            workspace.fleet.warn(f"only the trash has the commits of its submodules: {problem.report()}")
    remove_dead_trials(workspace.fleet, repository)
    trash, entry = Trash(workspace.fleet.home), TrashEntry(feature)
    with workspace.fleet.lock_repository(repository, "worktrees", f"removing {feature.name}"):
        admin_dir, receipt = ownership.own_admin_dir(feature), trash.receipt(feature.id)
        replaced = ownership.is_replaced(feature)
        if not replaced:
            # A confined process can only empty its worktree. Without the folder, `restore` rebuilds the files.
            with suppress(OSError):
                feature.worktree.rmdir()
        tip = repository.git.tip(feature.branch)
        if admin_dir or receipt is None:
            _keep_objects(workspace, admin_dir, tip)
            entry.path.mkdir(parents=True, exist_ok=True)
            trash.record(receipt := Receipt(feature, tip, admin_dir.name if admin_dir else "", time.time()))
        if not replaced:
            _protect_nested(workspace)
            _release_hooks(workspace)
        if admin_dir:
            entry.take(None if replaced else feature.worktree, admin_dir)
        if os.path.lexists(feature.worktree):
            workspace.fleet.warn(
                f"what is at {feature.worktree} is no longer the worktree of {feature.name}, and was left alone"
            )
        if tip and receipt.tip == tip:
            _delete_branch(workspace, tip)


def is_known_to_repository(fleet: Fleet, feature: Feature) -> bool:
    """A new clone in the same place has none of its commits, and any branch of that name there is someone else's."""
    repository = fleet.repository(feature)
    return repository.git_dir.is_dir() and bool(
        feature.phase is None
        or ownership.own_admin_dir(feature)
        or record_copies.file_of(feature).exists()
        or repository.git.text("for-each-ref", "--count=1", feature.ref(""))
    )


def _release_hooks(workspace: Workspace) -> None:
    if stranded := shared_hooks.release(workspace.repository, workspace.feature.worktree, drop=False):
        workspace.fleet.warn(
            f"git's {listed(stranded)} leads into the removed worktree; install it from the main checkout"
        )


def _protect_nested(workspace: Workspace) -> None:
    """A worktree inside this one goes to the trash with it. Locked, git neither prunes it nor drops its commits."""
    feature = workspace.feature
    for admin_dir in workspace.repository.git_dir.glob("worktrees/*"):
        back = os.fsdecode(files.read_bytes(admin_dir / "gitdir") or b"")
        nested = worktrees.folder_of(admin_dir) if f"/{feature.worktree.name}/" in back else None
        if nested and nested != feature.worktree and nested.is_relative_to(feature.worktree):
            workspace.fleet.warn(f"the worktree {nested} lies inside it, and goes to the trash too")
            if not (admin_dir / "locked").exists():
                worktrees.lock(admin_dir, nested_owner(feature))


def _keep_objects(workspace: Workspace, admin_dir: Path | None, tip: str | None) -> None:
    """One ref that reaches every commit and staged file, since git no longer sees them in the trash."""
    feature, git = workspace.feature, workspace.repository.git
    sources = [workspace.repository.git_dir / "logs" / "refs" / "heads" / feature.branch]
    if admin_dir:
        sources += [file for pattern in _COMMIT_HOLDERS for file in admin_dir.glob(pattern) if file.is_file()]
    named = {
        found.decode() for file in sources for found in _OBJECT_ID.findall(files.read_bytes(file) or b"")
    }
    if workspace.repository.has_reftable:
        named |= _named_in_reftable(
            git.with_env(GIT_DIR=str(admin_dir)) if admin_dir else git, feature.branch
        )
    candidates = "".join(f"{name}\n" for name in {*named, feature.base_commit, tip or feature.base_commit})
    kinds = git.text("cat-file", "--batch-check=%(objectname) %(objecttype)", stdin=candidates)
    commits = [line.split()[0] for line in kinds.split("\n") if line.endswith(" commit")]
    tree = _index_tree(git, admin_dir) if admin_dir else git.text("mktree")
    git.set_ref(feature.ref("removed"), git.private_commit(tree, commits, f"woodlot: removed {feature.name}"))


def _named_in_reftable(git: Git, branch: str) -> set[str]:
    """The same refs and reflogs, where they are not files."""
    own = ("*HEAD", "refs/worktree", "refs/bisect", "refs/rewritten")
    return {
        *git.text("for-each-ref", "--include-root-refs", "--format=%(objectname)", *own).split(),
        *git.text(
            "rev-list", "--walk-reflogs", "--ignore-missing", "HEAD", f"refs/heads/{branch}", "--"
        ).split(),
    }


def _index_tree(shared: Git, admin_dir: Path) -> str:
    git = shared.with_env(GIT_INDEX_FILE=str(admin_dir / "index"))
    try:
        return git.text("write-tree")
    except (
        WoodlotError
    ):  # it has conflicts, or is locked or damaged: a flat tree keeps what blobs can be listed
        listing = git.run("ls-files", "-z", "--format=%(objectmode) %(objectname)", accept=(0, 128))
        rows = (row.split() for row in listing.out.split("\0")[:-1])
        blobs = {blob for mode, blob in rows if mode != "160000"}
        return shared.text(
            "mktree", "--missing", stdin="".join(f"100644 blob {blob}\t{blob}\n" for blob in blobs)
        )


def _delete_branch(workspace: Workspace, tip: str) -> None:
    feature, repository = workspace.feature, workspace.repository
    if not feature.own_branch:
        workspace.fleet.report.step(f"Kept the branch {feature.branch}, which was there before the feature")
        return
    if any(worktree.branch == feature.branch for worktree in repository.worktrees()):
        workspace.fleet.warn(f"the branch {feature.branch} was kept, as it is checked out elsewhere")
        return
    repository.git.run("update-ref", "-d", f"refs/heads/{feature.branch}", tip)
