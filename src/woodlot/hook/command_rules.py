"""What a session may do from its shell: to a repository, to processes, and with woodlot itself."""

import os
import re

from woodlot.hook.file_rules import FileRules
from woodlot.hook.paths import checkout_of, within
from woodlot.hook.shell import effects
from woodlot.hook.shell.effects import Effect
from woodlot.model.guard import permissions
from woodlot.model.guard.index_entry import Entry

_CACHES = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache")  # never part of what is reviewed
_TOO_LONG = (
    "this command is too long to check, so none of it ran. Split it into shorter commands, or write it to a file "
    "and run that"
)
_WHILE_HOLDING = {
    effects.PUSH: "only a person pushes, and only approved work. Finish with `woodlot ready -m MESSAGE`",
    effects.MERGE_PULL_REQUEST: "merging a pull request needs a person. Tell the user when it is ready",
    effects.STASH: (
        "every worktree shares one stash, so agents pop each other's work. To see whether something failed "
        "before your change, use `woodlot run --base -- COMMAND`. To set changes aside, use "
        "`git diff > /tmp/NAME.patch`"
    ),
    effects.CONFIGURE: "every worktree shares git's config. Use `git -c KEY=VALUE ...` for one command",
    effects.SWITCH: "a feature stays on its branch. Read another with `git show BRANCH:PATH` or `git diff BRANCH`",
    effects.MOVE_BRANCH: "other branches are not yours to move. Finish with `woodlot ready -m MESSAGE`",
}


class CommandRules:
    def __init__(self, files: FileRules) -> None:
        self.files = files
        self.held = files.session.held

    def judge(self, effect: Effect) -> str | None:
        effect.subject = self.files.as_known(effect.subject)
        match effect.kind:
            case effects.WRITE | effects.REPLACE | effects.CHANGE_FILES:
                return self.files.write(effect.subject)
            case effects.REMOVE if os.path.basename(effect.subject) in _CACHES:
                return self.files.trespass(effect.subject)
            case effects.REMOVE:
                return self.files.remove(effect.subject)
            case effects.CHANGE_INDEX | effects.INSTALL:
                return self.files.trespass(effect.subject)
            case effects.COMMIT | effects.MERGE:
                return self._commit(effect)
            case effects.DROP_WORKTREE:
                return self._drop_worktree(effect)
            case effects.KILL_BY_NAME | effects.KILL_TMUX:
                return self._kill(effect)
            case effects.TOO_LONG:
                return _TOO_LONG
            case effects.WOODLOT:
                return self._woodlot(effect)
        return self._shared(effect)

    def _commit(self, effect: Effect) -> str | None:
        feature = self.files.owner(effect.subject)
        if denial := self.files.trespass(effect.subject):
            return denial
        if feature is None or feature.worktree != effect.subject or feature.approved:
            return None  # a submodule or a scratch repository has its own history
        if feature.commits_freely:
            return self.files.write(effect.subject)
        if effect.kind == effects.MERGE:
            return "that would make commits before approval. Bring the base in with `woodlot update`"
        if feature.in_review:
            return (
                f"{feature.name} is committed when a person approves it. To change it, run `woodlot revise`"
            )
        return (
            "woodlot commits once a person approves. Leave it uncommitted, and run `woodlot ready -m MESSAGE`"
        )

    def _shared(self, effect: Effect) -> str | None:
        held = self.held
        if held is None or not (
            effect.kind == effects.MERGE_PULL_REQUEST or self._is_our_repository(effect.subject, held)
        ):
            return None
        if effect.kind == effects.SWITCH and effect.detail and not self._leaves_branch(effect, held):
            return None
        if effect.kind == effects.MOVE_BRANCH and not self._is_anothers_branch(effect.detail, held):
            return None
        return _WHILE_HOLDING[effect.kind]

    def _is_our_repository(self, root: str, held: Entry) -> bool:
        return (
            root in (held.repo, held.worktree)
            or within(root, held.git_dir)
            or checkout_of(root, held.git_dir) == root
        )

    def _leaves_branch(self, effect: Effect, held: Entry) -> bool:
        name = effect.detail.removeprefix("refs/heads/")
        if (
            name in ("HEAD", "@")
            or effects.UNKNOWN in name
            or (name == held.branch and effect.subject == held.worktree)
        ):
            return False
        if name != effect.detail or re.fullmatch(r"[0-9a-f]{7,64}|(FETCH|ORIG)_HEAD|.*[~^]\d*|.*@\{.*", name):
            return True
        return _ref_exists(
            held.git_dir, [f"refs/{kind}/{name}" for kind in ("heads", "tags", "remotes", "remotes/origin")]
        )

    def _is_anothers_branch(self, branch: str, held: Entry) -> bool:
        """Making a new branch moves none, and neither does a name that is not there."""
        if effects.UNKNOWN in branch or branch == "HEAD":
            return True
        return branch != held.branch and _ref_exists(held.git_dir, [f"refs/heads/{branch}"])

    def _drop_worktree(self, effect: Effect) -> str | None:
        for feature in self.files.session.features:
            # git also takes the last parts of a worktree's path for it.
            if feature.worktree == effect.subject or feature.worktree.endswith(
                f"/{effect.detail.rstrip('/')}"
            ):
                return self.files.remove(feature.worktree)
        return None

    def _kill(self, effect: Effect) -> str | None:
        if self.held is None or self.held.worktree in effect.subject:
            return None
        if effect.kind == effects.KILL_TMUX:
            return "other agents live in that tmux server. Use `tmux -L NAME` for a private one"
        return "ending processes by name also ends other agents' work. Find your own process's pid, and use `kill PID`"

    def _woodlot(self, effect: Effect) -> str | None:
        action, held = effect.subject, self.held.name if self.held else None
        certain = permissions.PERSON_ONLY | permissions.PERSON_ONLY_FLAGS
        if held:  # otherwise, an earlier command of the same line may have claimed one
            certain |= permissions.WHILE_HOLDING_NONE | permissions.ON_ITS_OWN_FEATURE
        named = self.files.session.named(effect.detail)
        refused = (
            permissions.refusal(action, held, named.name if named else None) if action in certain else None
        )
        if action == "revise" and self.held and self.held.in_review:
            if self.files.session.is_being_asked(self.held):
                return permissions.ONLY_ASKED
            self.held.in_review, self.held.implementing = False, True  # for the rest of this command line
        return f"{refused[0]}. Instead, {refused[1]}" if refused else None


def _ref_exists(git_dir: str, refs: list[str]) -> bool:
    if os.path.isdir(f"{git_dir}/reftable"):
        return any(ref in ("refs/heads/main", "refs/heads/master") for ref in refs)  # its format is binary
    if any(os.path.isfile(f"{git_dir}/{ref}") for ref in refs):
        return True
    try:
        with open(f"{git_dir}/packed-refs", "rb") as file:
            packed = file.read()
    except OSError:
        return False
    return any(os.fsencode(f" {ref}\n") in packed for ref in refs)
