"""Whether what is at a feature's path is still its worktree.

A person may remove a worktree and put something of their own in its place, even on a branch of the same name. So a
worktree is known by the feature's id in its git directory, which git deletes with it. Only files are read, since
`list` asks this of every feature.
"""

import os
from pathlib import Path

from woodlot.model.errors import Conflict
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.system import files, worktrees
from woodlot.system.git import linked_git_dir
from woodlot.system.repository import Repository

_REFTABLE_HEAD = ".invalid"  # with reftable, the HEAD file names this instead of the branch


def owns(feature: Feature, admin_dir: Path) -> bool:
    """Whether this git directory is that of the feature's worktree."""
    if worktrees.belongs_to(admin_dir, feature.id):
        return True
    if feature.worktree_marked:
        return False
    # The worktree has no mark yet, as while it is being adopted, so only its branch can identify it.
    head = os.fsdecode(files.read_bytes(admin_dir / "HEAD") or b"").strip()
    return head.removeprefix("ref: refs/heads/") in (feature.branch, _REFTABLE_HEAD)


def own_admin_dir(feature: Feature) -> Path | None:
    """Return the git directory of the feature's worktree, if git still has that worktree at the recorded path."""
    registered = _registered_admin_dir(feature)
    if registered is None or owns(feature, registered):
        return registered
    # Another repository's worktree is at the path, so this repository may still have the feature's.
    for admin_dir in Path(feature.git_dir).glob("worktrees/*"):
        if worktrees.folder_of(admin_dir) == feature.worktree and owns(feature, admin_dir):
            return admin_dir.resolve()
    return None


def is_in_place(feature: Feature) -> bool:
    """Whether the feature's worktree is at its path. Its link to git may be damaged, but is nobody else's."""
    linked = linked_git_dir(feature.worktree)
    if linked and linked.is_dir():
        return owns(feature, linked)
    return (feature.worktree / ".git").is_file() and not is_replaced(feature)


def is_replaced(feature: Feature) -> bool:
    """Whether something that is not the feature's has taken its path."""
    folder = feature.worktree
    linked = linked_git_dir(folder)
    if linked and linked.is_dir() and owns(feature, linked):
        return False
    registered = _registered_admin_dir(feature)
    if registered and not owns(feature, registered):
        return True
    if not folder.is_dir():
        return os.path.lexists(folder)
    if _has_its_status_file(feature):
        return False  # only its link was lost, as by `git init`
    if (folder / ".git").is_dir() or (linked and linked.is_dir()):
        return True
    # A folder that git still has as the feature's is what is left of it, as after a partial deletion.
    return registered is None and not (folder / ".git").exists() and any(folder.iterdir())


def replaced_error(feature: Feature) -> Conflict:
    """Return the error for a feature whose path something else has taken."""
    return Conflict(
        f"what is at {feature.worktree} is no longer the worktree of {feature.name}",
        hint="move it away (a worktree with `git worktree move`), then run"
        f" `{command('restore', feature.name)}`; or `{command('abandon', feature.name)}`, which leaves it alone",
    )


def _registered_admin_dir(feature: Feature) -> Path | None:
    """Return the git directory of whichever worktree git has at the feature's path, if any."""
    return Repository(Path(feature.repo), Path(feature.git_dir), {}).admin_dir(feature.worktree)


def _has_its_status_file(feature: Feature) -> bool:
    """Whether the folder at the feature's path has a status file that names the feature's branch."""
    text = files.read_bytes(feature.worktree / feature.status_file) or b""
    return os.fsencode(feature.branch) in text
