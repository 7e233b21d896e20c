"""Which files a session may change. Every denial says what to do instead."""

import json

from woodlot.hook.dialects import Event
from woodlot.hook.index import Entry
from woodlot.hook.paths import checkout_of, resolve, within
from woodlot.hook.session import Session
from woodlot.system.identity import start_time

_CLOSED = {
    "human-manual-review": "is in review, so its files are frozen. To change them, run `woodlot revise` first",
    "merged": "is merged, so a change there would never land. Ask the user for a new feature",
}
_NOT_SET_UP = "is not set up yet. Wait, or ask the user to run `woodlot advance`"


class Guard:
    def __init__(self, session: Session) -> None:
        self.session = session

    def judge(self, event: Event) -> str | None:
        for path in event.writes:
            if denial := self.write(resolve(path, event.cwd)):
                return f"woodlot: {denial}."
        return None

    def write(self, path: str) -> str | None:
        """Why the session may not change `path`, which has no symlinks left in it."""
        owner = self.owner(path)
        if owner is None and within(path, self.session.home):
            return f"{path} is woodlot's own state. Use woodlot's commands to change it"
        if owner is not None and (denial := self._woodlots_own(path, owner)):
            return denial
        held = self.session.held
        if held and owner is not held and (denial := self._elsewhere(path, owner, held)):
            return denial
        return self._closed(owner) if owner else None

    def owner(self, path: str) -> Entry | None:
        """The feature whose worktree has this path."""
        inside = [feature for feature in self.session.features if within(path, feature.worktree)]
        return max(inside, key=lambda feature: len(feature.worktree), default=None)

    def _woodlots_own(self, path: str, owner: Entry) -> str | None:
        if path == f"{owner.worktree}/{owner.status_file}":
            return f"{path} is written by woodlot. To finish your work, run `woodlot ready -m MESSAGE`"
        if path == f"{owner.worktree}/.git" or within(path, f"{owner.worktree}/.woodlot"):
            return f"{path} ties the worktree to git and to woodlot. Leave it as it is"
        return None

    def _elsewhere(self, path: str, owner: Entry | None, held: Entry) -> str | None:
        if owner:
            root, place = owner.worktree, f"the worktree of {owner.name}"
        elif within(path, held.git_dir):
            return (
                f"{path} is in the git directory that all worktrees share. Work on files in {held.worktree}"
            )
        elif within(path, held.repo):
            root, place = held.repo, "the main checkout"
        elif root := checkout_of(path, held.git_dir):
            place = "another worktree"
        else:
            return None
        return f"{path} is in {place}, and you work on {held.name}. Use {held.worktree}{path[len(root) :]} instead"

    def _closed(self, feature: Entry) -> str | None:
        if feature.phase != "implementing":
            return f"{feature.name} {_CLOSED.get(feature.phase or '', _NOT_SET_UP)}"
        if feature is not self.session.held and feature.holder_alive():
            return f"another agent is working on {feature.name}. Start your own with `woodlot new NAME`"
        if self._being_checked(feature):
            return f"{feature.name} is being checked. Wait for the result of `woodlot ready` before you edit"
        return None

    def _being_checked(self, feature: Entry) -> bool:
        try:
            with open(f"{self.session.folder(feature)}/check.lock", "rb") as file:
                job = json.loads(file.read())["process"]
        except (OSError, ValueError):
            return False
        return bool(start_time(job["pid"]) == job["started"])
