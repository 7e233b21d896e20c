"""A repository's commit hooks, run at `ready` so that a person sees what they make of the change."""

from woodlot.model.errors import CheckError
from woodlot.model.text import listed, plain
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.worktree.git_hooks import git_hook, run_git_hook
from woodlot.operations.worktree.scripts import ScriptFailed
from woodlot.system.snapshot import Snapshot

PASSES = 4  # formatters may feed each other, but not for ever


def stage_and_pre_commit(workspace: Workspace) -> tuple[Snapshot, CheckError | None]:
    """Stage everything, and run the hook until it changes nothing more. Returns the result, and any objection."""
    hook, taken = git_hook(workspace, "pre-commit"), workspace.snapshot(store_large=True)
    for _ in range(PASSES):
        workspace.stage(taken.tree)
        if hook is None:
            return taken, None
        failure = None
        try:
            # lint-staged keeps its backup in the stash, which all worktrees share.
            with workspace.fleet.lock_repository(
                workspace.repository, "commit-hooks", f"checking {workspace.feature.name}"
            ):
                run_git_hook(workspace, hook)
        except ScriptFailed as failed:
            failure = failed  # a formatter fails when it has changed a file, and passes the next time
        before, taken = taken, workspace.snapshot(store_large=True)
        if taken.tree == before.tree:
            return taken, failure
    workspace.stage(taken.tree)
    return taken, restless(workspace, "git's pre-commit hook", before, taken)


def restless(workspace: Workspace, what: str, before: Snapshot, after: Snapshot) -> CheckError:
    paths = listed(workspace.git.changed_paths(before.tree, after.tree))
    return CheckError(
        f"{what} changes these files on every run: {paths}", hint="delete them, or have git ignore them"
    )


def through_message_hook(workspace: Workspace, name: str, message: str, *args: str) -> str:
    hook = git_hook(workspace, name)
    if hook is None:
        return message
    site = location_of(workspace).git_hook_site()
    file = workspace.files.path / "COMMIT_EDITMSG" if site else workspace.git.path("COMMIT_EDITMSG")
    file.write_text(message + "\n", encoding="utf-8")
    run_git_hook(workspace, hook, str(file), *args, site=site)
    return plain(file.read_text(encoding="utf-8-sig", errors="replace")).strip() or message


def what_hooks_missed(workspace: Workspace, base: str) -> list[str]:
    """Notes for the review."""
    git, feature = workspace.git, workspace.feature
    if git_hook(workspace, "pre-commit") is None:
        folder = workspace.repository.git.setting("core.hooksPath", "path")
        absent = folder and not any(
            (root / folder).exists() for root in (workspace.repository.root, feature.worktree)
        )
        note = f"No commit hooks ran: core.hooksPath is {plain(folder)}, which does not exist"
        return [note] if absent else []
    # The hook is shown what is staged, which leaves out what is committed. It has seen what was approved before.
    unseen = set(git.changed_paths(base, "HEAD"))
    if unseen and (approved := git.resolve(feature.ref("approved"))):
        unseen &= set(git.changed_paths(approved, "HEAD"))
    note = f"The pre-commit hook did not see what was committed already: {listed(sorted(unseen))}"
    return [note] if unseen else []
