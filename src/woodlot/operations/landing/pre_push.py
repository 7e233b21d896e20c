"""What git would do before a push: run the pre-push hook, and upload the files that LFS stores."""

from woodlot.model.errors import External
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.worktree.git_hooks import git_hook, run_git_hook
from woodlot.operations.worktree.scripts import ScriptFailed
from woodlot.system import files, programs

_UPLOAD_TIMEOUT = 3600  # seconds


def before_push(workspace: Workspace, remote: str, commit: str, remote_tip: str | None) -> None:
    """Run the pre-push hook and upload LFS files. `remote_tip` is the branch's on the remote, if it is there."""
    git = workspace.gate_git
    url = git.text("remote", "get-url", "--push", remote)
    old_commit = remote_tip or "0" * len(commit)
    hook_input = f"{commit} {commit} refs/heads/{workspace.feature.branch} {old_commit}\n"

    hook = git_hook(workspace, "pre-push")
    if hook:
        files.write_atomically(workspace.files.push_update, hook_input.encode())
        site = location_of(workspace).git_hook_site()
        try:
            run_git_hook(workspace, hook, remote, url, site=site, stdin=workspace.files.push_update)
        except ScriptFailed as failure:
            raise External(failure.message, output=failure.output, hint=failure.hint) from None

    # LFS normally uploads from that hook, which cannot do so in its sandbox.
    uses_lfs = (workspace.repository.git_dir / "lfs/objects").is_dir()
    if uses_lfs and programs.find("git-lfs", git.env):
        workspace.repository.git.run(
            "lfs", "pre-push", remote, url, stdin=hook_input, timeout=_UPLOAD_TIMEOUT
        )
