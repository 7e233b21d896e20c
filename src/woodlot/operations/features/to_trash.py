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
from woodlot.operations.worktree.submodule_commits import share_submodule_commits
from woodlot.store import ownership, record_copies
from woodlot.store.trash import Receipt, Trash, TrashEntry, nested_owner
from woodlot.system import files, lfs, shared_hooks, worktrees
from woodlot.system.git import Git

_OBJECT_ID = re.compile(rb"\b(?:[0-9a-f]{64}|[0-9a-f]{40})\b")
# The files in a worktree's git directory that can be the only thing to name a commit.
_COMMIT_HOLDERS = ("*HEAD", "logs/HEAD", "rebase-*/*", "sequencer/*", "refs/**/*")


def move_to_trash(workspace: Workspace) -> None:
    """Move a feature's worktree and git directory to the trash, write its receipt, and delete its branch."""
    feature = workspace.feature
    repository = workspace.repository
    fleet = workspace.fleet
    if not is_known_to_repository(fleet, feature):
        reason = "no longer has it, as after a new clone" if repository.git_dir.is_dir() else "is gone"
        fleet.warn(f"{repository.root} {reason}, so only the record of {feature.name} was closed")
        return

    if workspace.exists:
        try:
            share_submodule_commits(workspace)
        except WoodlotError as error:
            fleet.warn(f"only the trash has the commits of its submodules: {error.report()}")
    remove_dead_trials(fleet, repository)

    trash = Trash(fleet.home)
    entry = TrashEntry(feature)
    with fleet.lock_repository(repository, "worktrees", f"removing {feature.name}"):
        admin_dir = ownership.own_admin_dir(feature)
        receipt = trash.receipt(feature.id)
        is_replaced = ownership.is_replaced(feature)
        if not is_replaced:
            # A confined process can only empty its worktree. Without the folder, `restore` rebuilds the files.
            with suppress(OSError):
                feature.worktree.rmdir()

        tip = repository.git.tip(feature.branch)
        if admin_dir or receipt is None:
            _keep_objects_reachable(workspace, admin_dir, tip)
            entry.path.mkdir(parents=True, exist_ok=True)
            receipt = Receipt(feature, tip, admin_dir.name if admin_dir else "", time.time())
            trash.record(receipt)

        if not is_replaced:
            _lock_nested_worktrees(workspace)
            _repoint_git_hooks(workspace)
        if admin_dir:
            entry.take(None if is_replaced else feature.worktree, admin_dir)
        if os.path.lexists(feature.worktree):
            fleet.warn(
                f"what is at {feature.worktree} is no longer the worktree of {feature.name}, and was left alone"
            )
        if tip and receipt.tip == tip:
            _delete_branch(workspace, tip)


def is_known_to_repository(fleet: Fleet, feature: Feature) -> bool:
    """Whether the repository at the feature's recorded path is still the one that it was made in.

    A new clone at that path has none of the feature's commits, and any branch of that name there is someone else's.
    """
    repository = fleet.repository(feature)
    return repository.git_dir.is_dir() and bool(
        feature.phase is None
        or ownership.own_admin_dir(feature)
        or record_copies.file_of(feature).exists()
        or repository.git.text("for-each-ref", "--count=1", feature.ref(""))
    )


def _repoint_git_hooks(workspace: Workspace) -> None:
    """Point the git hooks that lead into this worktree at another checkout, and warn of any that cannot be."""
    broken = shared_hooks.repoint_hooks(workspace.repository, workspace.feature.worktree, drop=False)
    if broken:
        workspace.fleet.warn(
            f"git's {listed(broken)} leads into the removed worktree; install it from the main checkout"
        )


def _lock_nested_worktrees(workspace: Workspace) -> None:
    """Lock each worktree inside this one, so that git keeps it and its commits while it is in the trash."""
    feature = workspace.feature
    for admin_dir in workspace.repository.git_dir.glob("worktrees/*"):
        checkout_path = os.fsdecode(files.read_bytes(admin_dir / "gitdir") or b"")
        if f"/{feature.worktree.name}/" not in checkout_path:
            continue
        nested = worktrees.folder_of(admin_dir)
        if nested and nested != feature.worktree and nested.is_relative_to(feature.worktree):
            workspace.fleet.warn(f"the worktree {nested} lies inside it, and goes to the trash too")
            if not (admin_dir / "locked").exists():
                worktrees.lock(admin_dir, nested_owner(feature))


def _keep_objects_reachable(workspace: Workspace, admin_dir: Path | None, tip: str | None) -> None:
    """Make one ref that reaches all the feature's commits and staged files, as git does not look in the trash."""
    feature = workspace.feature
    git = workspace.repository.git
    object_ids = _ids_in_ref_files(workspace, admin_dir)
    if workspace.repository.has_reftable:
        worktree_git = git.with_env(GIT_DIR=str(admin_dir)) if admin_dir else git
        object_ids |= _ids_in_reftable(worktree_git, feature.branch)
    object_ids |= {feature.base_commit, tip or feature.base_commit}

    candidates = "".join(f"{object_id}\n" for object_id in object_ids)
    types = git.text("cat-file", "--batch-check=%(objectname) %(objecttype)", stdin=candidates)
    commits = [line.split()[0] for line in types.split("\n") if line.endswith(" commit")]
    tree = _index_tree(git, admin_dir) if admin_dir else git.text("mktree")
    removed = git.private_commit(tree, commits, f"woodlot: removed {feature.name}")
    lfs.keep(workspace.repository, removed, feature.base_commit, workspace.files.lfs)
    git.set_ref(feature.ref("removed"), removed)


def _ids_in_ref_files(workspace: Workspace, admin_dir: Path | None) -> set[str]:
    """Return the object ids in the branch's reflog, and in the worktree's own refs, reflog and rebase state."""
    sources = [workspace.repository.git_dir / "logs" / "refs" / "heads" / workspace.feature.branch]
    if admin_dir:
        for pattern in _COMMIT_HOLDERS:
            sources += [file for file in admin_dir.glob(pattern) if file.is_file()]

    object_ids: set[str] = set()
    for file in sources:
        object_ids.update(match.decode() for match in _OBJECT_ID.findall(files.read_bytes(file) or b""))
    return object_ids


def _ids_in_reftable(git: Git, branch: str) -> set[str]:
    """Return the object ids in a worktree's own refs and reflogs, in a repository where those are not files."""
    patterns = ("*HEAD", "refs/worktree", "refs/bisect", "refs/rewritten")
    in_refs = git.text("for-each-ref", "--include-root-refs", "--format=%(objectname)", *patterns)
    in_reflogs = git.text(
        "rev-list", "--walk-reflogs", "--ignore-missing", "HEAD", f"refs/heads/{branch}", "--"
    )
    return {*in_refs.split(), *in_reflogs.split()}


def _index_tree(shared: Git, admin_dir: Path) -> str:
    """Return a tree that reaches every file in the index of the worktree whose git directory is `admin_dir`."""
    git = shared.with_env(GIT_INDEX_FILE=str(admin_dir / "index"))
    try:
        return git.text("write-tree")
    except WoodlotError:
        # The index has conflicts, or is locked or damaged. A flat tree keeps whatever blobs can be listed.
        listing = git.run("ls-files", "-z", "--format=%(objectmode) %(objectname)", accept=(0, 128))
        rows = (row.split() for row in listing.out.split("\0")[:-1])
        blobs = {blob for mode, blob in rows if mode != "160000"}  # a submodule's entry is not a blob
        entries = "".join(f"100644 blob {blob}\t{blob}\n" for blob in blobs)
        return shared.text("mktree", "--missing", stdin=entries)


def _delete_branch(workspace: Workspace, tip: str) -> None:
    """Delete the feature's branch, unless it existed before the feature or is checked out elsewhere."""
    feature, repository = workspace.feature, workspace.repository
    if not feature.own_branch:
        workspace.fleet.report.step(f"Kept the branch {feature.branch}, which was there before the feature")
        return
    if any(worktree.branch == feature.branch for worktree in repository.worktrees()):
        workspace.fleet.warn(f"the branch {feature.branch} was kept, as it is checked out elsewhere")
        return
    repository.git.run("update-ref", "-d", f"refs/heads/{feature.branch}", tip)
