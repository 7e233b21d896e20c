"""Which files a session may change."""

import os

from woodlot.hook.index import holder_alive
from woodlot.hook.paths import checkout_of, respelled, within
from woodlot.hook.session import Session
from woodlot.model.guard.index_entry import Entry
from woodlot.model.shared_names import LOCKS_FOLDER, REQUEST_FOLDER

_IN_REVIEW = "is in review, so its files are frozen. To change them, run `woodlot revise` first"
_MERGED = "is merged, so a change there would never land. Ask the user for a new feature"
_LOCK_FILES = "lock files are written by woodlot. Use `woodlot claim` or `woodlot release`"
_FLEET_FOLDER = "the fleet folder is woodlot's own state. Use woodlot's commands to change it"
_NOT_SET_UP = "is not set up yet. Wait, or ask the user to run `woodlot advance`"


class FileRules:
    """Paths given here have no symlinks left in them. A NUL stands for a part that is not known."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.first_edit: Entry | None = None  # a free feature that the session is about to edit

    def as_known(self, path: str) -> str:
        """The rules compare paths as text, so each must be spelt as woodlot has it."""
        features = self.session.features
        roots = {
            self.session.home,
            *(found.worktree for found in features),
            *(found.repo for found in features),
        }
        path = respelled(path, roots)
        if owner := self.owner(path):
            return respelled(
                path, [f"{owner.worktree}/{own}" for own in (owner.status_file, ".git", REQUEST_FOLDER)]
            )
        return path

    def write(self, path: str) -> str | None:
        """Why the session may not change `path`."""
        owner = self.owner(path)
        if denial := self._woodlots_own(path, owner) or self.trespass(path):
            return denial
        if owner is None or (denial := self._closed(owner)):
            return denial
        if self.session.held is None:
            self.first_edit = self.first_edit or owner
        return None

    def remove(self, path: str) -> str | None:
        """The same, for a path and all that is below it."""
        for feature in self.session.features:
            if within(feature.worktree, path):
                return (
                    f"that would remove the worktree of {feature.name}. Ask the user to run `woodlot abandon`"
                )
            if within(f"{feature.repo}/{LOCKS_FOLDER}", path):
                return _LOCK_FILES
        if within(self.session.home, path):
            return _FLEET_FOLDER
        return self.write(path)

    def trespass(self, path: str) -> str | None:
        """Why `path` is somebody else's, whatever phase it is in."""
        owner, held = self.owner(path), self.session.held
        if held:
            return None if owner is held else self._elsewhere(path, owner, held)
        if owner and holder_alive(owner):
            return f"another agent is working on {owner.name}. Start your own feature with `woodlot new NAME`"
        former = self.session.formerly_held
        if former and owner is None and within(path, former.repo):
            return (
                f"this session worked on {former.name}, so it stays out of the main checkout. "
                "Start a feature with `woodlot new NAME`"
            )
        return None

    def owner(self, path: str) -> Entry | None:
        """The feature whose worktree has this path."""
        inside = [feature for feature in self.session.features if within(path, feature.worktree)]
        return max(inside, key=lambda feature: len(feature.worktree), default=None)

    def _woodlots_own(self, path: str, owner: Entry | None) -> str | None:
        if path.endswith(".json") and self._switches_hooks_off(path, owner):
            return "that could switch woodlot's hooks off. Leave them in, and change other settings with the Edit tool"
        if owner is None:
            if f"/{LOCKS_FOLDER}" in path and any(
                within(path, f"{found.repo}/{LOCKS_FOLDER}") for found in self.session.features
            ):
                return _LOCK_FILES
            return _FLEET_FOLDER if within(path, self.session.home) else None
        if path == f"{owner.worktree}/{owner.status_file}":
            return f"{path} is written by woodlot. To finish your work, run `woodlot ready -m MESSAGE`"
        if path == f"{owner.worktree}/.git" or within(path, f"{owner.worktree}/{REQUEST_FOLDER}"):
            return f"{path} ties the worktree to git and to woodlot. Leave it as it is"
        return None

    def _switches_hooks_off(self, path: str, owner: Entry | None) -> bool:
        from woodlot.hook import hook_switch

        folders = [os.path.expanduser("~"), *(feature.repo for feature in self.session.features)]
        if owner:
            folders.append(owner.worktree)
        return hook_switch.is_settings_file(path, folders) and hook_switch.switches_off(
            self.session.event, path
        )

    def _elsewhere(self, path: str, owner: Entry | None, held: Entry) -> str | None:
        if (
            path.endswith("\0")
            and within(held.worktree, folder := os.path.dirname(path))
            and folder != held.repo
        ):
            return None  # it may well lead into its own worktree
        if owner:
            root, place = owner.worktree, f"the worktree of {owner.name}"
        elif within(path, held.git_dir):
            return (
                f"{path} is in the git directory that all worktrees share. Work on files in {held.worktree}"
            )
        elif root := checkout_of(path, f"{held.git_dir}/worktrees"):
            place = "another worktree"
        elif within(path, held.repo):
            root, place = held.repo, "the main checkout"
        else:
            return None
        return f"{path} is in {place}, and you work on {held.name}. Use {held.worktree}{path[len(root) :]} instead"

    def _closed(self, feature: Entry) -> str | None:
        if not feature.implementing:
            return f"{feature.name} {_IN_REVIEW if feature.in_review else _MERGED if feature.merged else _NOT_SET_UP}"
        if self.session.is_being_checked(feature):
            return f"{feature.name} is being checked. Wait for the result of `woodlot ready` before you edit"
        return None
