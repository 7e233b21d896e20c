"""Telling a confined agent why its command failed. Left to itself, it would try to mend the file system."""

from woodlot.hook.paths import linked_git_dir
from woodlot.model.guarded import Entry
from woodlot.system.git_markers import SYMPTOM, clear_markers

_READ_ONLY = ("read-only file system", "erofs")
_NO_SUDO = ("no new privileges", "must be owned by uid 0", "is owned by uid 65534")


def explanation(output: str, held: Entry) -> str:
    said = output.lower()
    if SYMPTOM in said:
        if "conflict" not in said and (admin_dir := linked_git_dir(held.worktree)):
            clear_markers(admin_dir)
        return (
            f"woodlot: as you are confined, git cannot take {SYMPTOM}, and so cannot delete a branch or a tag. After a "
            "commit, rebase, cherry-pick, revert or reset, that error is harmless, and woodlot has tidied up."
        )
    if any(sign in said for sign in _READ_ONLY):
        return (
            "woodlot: that write was stopped on purpose. You are confined: the main checkout, other worktrees, other "
            f"branches, git's config and woodlot's records are read-only. Make the change in {held.worktree} instead. "
            "If it must be made there, ask the user, who can do it or list the path in `confine_writable`."
        )
    if any(sign in said for sign in _NO_SUDO):
        return (
            "woodlot: sudo cannot work, as you are confined. Install what you need into your worktree or your home "
            "folder, or ask the user to run that command."
        )
    return ""
