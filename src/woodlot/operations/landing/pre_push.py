"""What git would do before a push: run the pre-push hook, which also uploads the files that LFS stores."""

from woodlot.model.errors import External
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.worktree.git_hooks import git_hook, run_git_hook
from woodlot.operations.worktree.scripts import ScriptFailed
from woodlot.system import files, programs

_UPLOAD_TIMEOUT = 3600


def before_push(workspace: Workspace, remote: str, commit: str, there: str | None) -> None:
    """`there` is the tip of the feature's branch on the remote, if it has one."""
    git = workspace.gate_git
    url = git.text("remote", "get-url", "--push", remote)
    update = f"{commit} {commit} refs/heads/{workspace.feature.branch} {there or '0' * len(commit)}\n"

    hook = git_hook(workspace, "pre-push")
    if hook:
        files.write_atomically(workspace.files.push_update, update.encode())
        site = location_of(workspace).git_hook_site()
        try:
            run_git_hook(workspace, hook, remote, url, site=site, stdin=workspace.files.push_update)
        except ScriptFailed as failure:
            raise External(failure.message, output=failure.output, hint=failure.hint) from None

    # In its sandbox the hook cannot upload.
    if (workspace.repository.git_dir / "lfs/objects").is_dir() and programs.find("git-lfs", git.env):
        workspace.repository.git.run("lfs", "pre-push", remote, url, stdin=update, timeout=_UPLOAD_TIMEOUT)
