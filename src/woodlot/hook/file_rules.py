"""Which files a session may change."""

import os

from woodlot.hook.index import holder_alive
from woodlot.hook.paths import checkout_of, respelled, within
from woodlot.hook.session import Session
from woodlot.model.guard.index_entry import Entry
from woodlot.model.shared_names import LOCKS_FOLDER, REQUEST_FOLDER

_IN_REVIEW = (
    "is in review, so its files are frozen, and the user may be reading them. Say what you would change, and end "
    "your turn. Only if the user has asked you for this change, run `woodlot revise` first"
)
_MERGED = "is merged, so a change there would never land. Ask the user for a new feature"
_LOCK_FILES = "lock files are written by woodlot. Use `woodlot claim` or `woodlot release`"
_FLEET_FOLDER = "the fleet folder is woodlot's own state. Use woodlot's commands to change it"
_NOT_SET_UP = "is not set up yet. Wait, or ask the user to run `woodlot advance`"


class FileRules:
    """Checks the paths that a session would change. Each check returns the reason to deny, or None to allow.

    Paths given here have no symlinks left in them. A NUL stands for a part that is not known.
    """

    def __init__(self, session: Session) -> None:
        self.session = session
        self.first_edit: Entry | None = None  # a free feature that the session is about to edit

    def canonical(self, path: str) -> str:
        """Return `path` with woodlot's own spelling of the folders in it, since the rules compare paths as text."""
        roots = {self.session.home}
        roots.update(feature.worktree for feature in self.session.features)
        for repo, git_dir in {(feature.repo, feature.git_dir) for feature in self.session.features}:
            roots.update((repo, git_dir, f"{repo}/{LOCKS_FOLDER}"))
        path = respelled(path, roots)

        owner = self.owner(path)
        if owner is None:
            return path
        protected = [f"{owner.worktree}/{name}" for name in (owner.status_file, ".git", REQUEST_FOLDER)]
        return respelled(path, protected)

    def check_write(self, path: str) -> str | None:
        """Return why the session may not change `path`, or None if it may.

        If the session holds no feature, the first one that it is allowed to edit is noted in `first_edit`.
        """
        owner = self.owner(path)
        denial = self._check_woodlots_own_files(path, owner) or self.check_ownership(path)
        if denial:
            return denial
        if owner is None:
            return None

        denial = self._check_phase(owner)
        if denial:
            return denial
        if self.session.held is None and self.first_edit is None:
            self.first_edit = self.session.lead_of(owner)
        return None

    def check_remove(self, path: str) -> str | None:
        """Return why the session may not remove `path` and all that is below it, or None if it may."""
        for feature in self.session.features:
            if within(feature.worktree, path):
                return (
                    f"that would remove the worktree of {feature.name}. Ask the user to run `woodlot abandon`"
                )
            if within(f"{feature.repo}/{LOCKS_FOLDER}", path):
                return _LOCK_FILES
        if within(self.session.home, path):
            return _FLEET_FOLDER
        return self.check_write(path)

    def check_ownership(self, path: str) -> str | None:
        """Return why this session may not write `path`, which is in another checkout, or None if it may."""
        owner = self.owner(path)
        held = self.session.held
        if held:
            if owner and owner.lead_id == held.id:
                return None
            return self._check_outside_worktrees(path, owner, self.session.members_of(held))

        if owner and holder_alive(self.session.lead_of(owner)):
            return f"another agent is working on {owner.name}. Start your own feature with `woodlot new NAME`"
        former = self.session.formerly_held
        former_members = self.session.members_of(former) if former and owner is None else []
        for member in former_members:
            if within(path, member.repo):
                return (
                    f"this session worked on {member.name}, so it stays out of the main checkout. "
                    "Start a feature with `woodlot new NAME`"
                )
        return None

    def owner(self, path: str) -> Entry | None:
        """Return the feature whose worktree contains `path`, the innermost if they are nested, or None."""
        inside = [feature for feature in self.session.features if within(path, feature.worktree)]
        return max(inside, key=lambda feature: len(feature.worktree), default=None)

    def _check_woodlots_own_files(self, path: str, owner: Entry | None) -> str | None:
        """Return why `path` is woodlot's to write, as its state, locks and hooks are. None if it is not."""
        if path.casefold().endswith(".json") and self._switches_hooks_off(path, owner):
            return "that could switch woodlot's hooks off. Leave them in, and change other settings with the Edit tool"
        if owner is None:
            if self._is_in_locks_folder(path):
                return _LOCK_FILES
            if within(path, self.session.home):
                return _FLEET_FOLDER
            return None
        if path == f"{owner.worktree}/{owner.status_file}":
            return f"{path} is written by woodlot. To finish your work, run `woodlot ready -m MESSAGE`"
        if path == f"{owner.worktree}/.git" or within(path, f"{owner.worktree}/{REQUEST_FOLDER}"):
            return f"{path} ties the worktree to git and to woodlot. Leave it as it is"
        return None

    def _is_in_locks_folder(self, path: str) -> bool:
        """Whether `path` is in the folder of lock files of any feature's repository."""
        if f"/{LOCKS_FOLDER}" not in path:  # the usual case needs no look at each feature
            return False
        return any(within(path, f"{feature.repo}/{LOCKS_FOLDER}") for feature in self.session.features)

    def _switches_hooks_off(self, path: str, owner: Entry | None) -> bool:
        """Whether `path` is a client's settings file, and this call could disable woodlot's hooks in it."""
        from woodlot.hook import hook_switch  # kept off the hook's usual path

        folders = [os.path.expanduser("~"), *(feature.repo for feature in self.session.features)]
        if owner:
            folders.append(owner.worktree)
        if not hook_switch.is_settings_file(path, folders):
            return False
        return hook_switch.switches_off(self.session.event, path)

    def _check_outside_worktrees(self, path: str, owner: Entry | None, members: list[Entry]) -> str | None:
        """Return why a feature's holder may not change a path outside the worktrees of `members`, which are its own.

        Return None if the path is in no feature's worktree and no part of the holder's repositories.
        """
        if path.endswith("\0"):
            known_folder = os.path.dirname(path)
            if any(within(held.worktree, known_folder) and known_folder != held.repo for held in members):
                return None  # the unknown part may well lead into its own worktree

        if owner:
            held = next((member for member in members if member.git_dir == owner.git_dir), members[0])
            return _wrong_checkout(path, owner.worktree, f"the worktree of {owner.name}", held)
        for held in members:
            denial = _check_in_repository(path, held)
            if denial:
                return denial
        return None

    def _check_phase(self, feature: Entry) -> str | None:
        """Return why a feature's files may not change just now, as in review or during a check. None if they may."""
        if not feature.implementing:
            if feature.in_review:
                return f"{feature.name} {_IN_REVIEW}"
            if feature.merged:
                return f"{feature.name} {_MERGED}"
            return f"{feature.name} {_NOT_SET_UP}"
        if self.session.is_being_checked(feature):
            return f"{feature.name} is being checked. Wait for the result of `woodlot ready` before you edit"
        return None


def _check_in_repository(path: str, held: Entry) -> str | None:
    """Return the denial for a path in the git directory or another checkout of `held`'s repository, or else None."""
    if within(path, held.git_dir):
        return f"{path} is in the git directory that all worktrees share. Work on files in {held.worktree}"
    other_worktree = checkout_of(path, f"{held.git_dir}/worktrees")
    if other_worktree:
        return _wrong_checkout(path, other_worktree, "another worktree", held)
    if within(path, held.repo):
        return _wrong_checkout(path, held.repo, "the main checkout", held)
    return None


def _wrong_checkout(path: str, root: str, description: str, held: Entry) -> str:
    """Return the denial for a path in the checkout at `root`, which names the same file in the held worktree."""
    right_path = held.worktree + path[len(root) :]
    return f"{path} is in {description}, and you work on {held.name}. Use {right_path} instead"
