"""Running a repository's commit hooks at `ready`, so that a person reviews the change as they leave it."""

from pathlib import Path

from woodlot.model.errors import CheckError
from woodlot.model.text import listed, plain
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.worktree.git_hooks import configured_hooks_folder, git_hook, run_git_hook
from woodlot.operations.worktree.scripts import ScriptFailed
from woodlot.system.snapshot import Snapshot

MAX_PASSES = 4  # one formatter's output may make another change a file, but not for ever


def stage_and_pre_commit(workspace: Workspace, base: str) -> tuple[Snapshot, CheckError | None]:
    """Stage everything, and run the pre-commit hook until it changes nothing more. Without a change, it is not run.

    Return the final snapshot, and the hook's failure on that snapshot if it failed.
    """
    hook = git_hook(workspace, "pre-commit")
    workspace.unstage_ignored()
    snapshot = workspace.snapshot(store_large=True)
    for _ in range(MAX_PASSES):
        workspace.stage(snapshot.tree)
        if hook is None or snapshot.tree == workspace.git.tree_of(base):
            return snapshot, None

        # A formatter fails when it has changed a file, and passes the next time.
        failure = _run_pre_commit(workspace, hook)
        previous = snapshot
        snapshot = workspace.snapshot(store_large=True)
        if snapshot.tree == previous.tree:
            return snapshot, failure

    workspace.stage(snapshot.tree)
    return snapshot, keeps_rewriting_error(workspace, "git's pre-commit hook", previous, snapshot)


def _run_pre_commit(workspace: Workspace, hook: Path) -> ScriptFailed | None:
    """Run the hook once, and return its failure if it fails."""
    purpose = f"checking {workspace.feature.name}"
    try:
        # lint-staged keeps its backup in the stash, which all worktrees share.
        with workspace.fleet.lock_repository(workspace.repository, "commit-hooks", purpose):
            run_git_hook(workspace, hook)
    except ScriptFailed as failure:
        return failure
    return None


def keeps_rewriting_error(workspace: Workspace, script: str, before: Snapshot, after: Snapshot) -> CheckError:
    """Return the error for a script that changes files on every run, given the snapshots around its last."""
    paths = listed(workspace.git.changed_paths(before.tree, after.tree))
    return CheckError(
        f"{script} changes these files on every run: {paths}", hint="delete them, or have git ignore them"
    )


def run_message_hook(workspace: Workspace, name: str, message: str, *args: str) -> str:
    """Run git's prepare-commit-msg or commit-msg hook, if there is one, and return the message as it leaves it."""
    hook = git_hook(workspace, name)
    if hook is None:
        return message

    site = location_of(workspace).git_hook_site()
    file = workspace.files.path / "COMMIT_EDITMSG" if site else workspace.git.path("COMMIT_EDITMSG")
    file.write_text(message + "\n", encoding="utf-8")
    run_git_hook(workspace, hook, str(file), *args, site=site)

    edited = plain(file.read_text(encoding="utf-8-sig", errors="replace")).strip()
    return edited or message


def missed_hook_notes(workspace: Workspace, base: str) -> list[str]:
    """Return a note for the review if the pre-commit hook did not run, or did not see the whole change."""
    git = workspace.git
    if git_hook(workspace, "pre-commit") is None:
        return _missing_hooks_folder_notes(workspace)

    # The hook is shown what is staged, which leaves out what is committed.
    unseen = set(git.changed_paths(base, "HEAD"))
    if unseen:
        approved = git.resolve(workspace.feature.ref("approved"))
        if approved:  # the hook has seen what was approved in an earlier round
            unseen &= set(git.changed_paths(approved, "HEAD"))
    if not unseen:
        return []
    return [f"The pre-commit hook did not see what was committed already: {listed(sorted(unseen))}"]


def _missing_hooks_folder_notes(workspace: Workspace) -> list[str]:
    """Return a note if core.hooksPath names a folder that neither the main checkout nor the worktree has."""
    folder = configured_hooks_folder(workspace)
    roots = (workspace.repository.root, workspace.feature.worktree)
    if not folder or any((root / folder).exists() for root in roots):
        return []
    return [f"No commit hooks ran: core.hooksPath is {plain(folder)}, which does not exist"]
