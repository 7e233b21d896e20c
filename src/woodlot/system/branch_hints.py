"""The git command that puts a worktree back on its branch."""

import shlex

from woodlot.system.git import Git


def way_back_to_branch(git: Git, branch: str) -> str:
    """For a worktree that is on another branch, or on none. The command works from any folder."""

    def git_line(*words: str) -> str:
        return shlex.join(["git", "-C", str(git.folder), *words])

    if git.path("rebase-merge").exists() or git.path("rebase-apply").exists():
        return git_line("rebase", "--continue")
    if git.path("BISECT_LOG").exists():
        return git_line("bisect", "reset")
    tip = git.tip(branch)
    if tip is None:
        was_renamed = git.current_branch() is not None
        return git_line("branch", "-m", branch) if was_renamed else git_line("switch", "-c", branch)
    head = git.resolve("HEAD")
    if head and head != tip and git.is_ancestor(tip, head):
        return git_line("switch", "-C", branch)  # a plain switch would leave the newer commits behind
    return git_line("switch", branch)
