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
    "this command is too long to check. Split it into shorter commands, or write it to a file and run that"
)
_DENIED_WHILE_HOLDING = {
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


# Names that can only mean a commit, and never a file.
_COMMIT_NAME = r"[0-9a-f]{7,64}|(FETCH|ORIG)_HEAD|.*[~^]\d*|.*@\{.*"


class CommandRules:
    """Checks the effects of a shell command. Each check returns the reason to deny one, or None to allow it."""

    def __init__(self, files: FileRules) -> None:
        self.files = files
        self.held = files.session.held

    def check(self, effect: Effect) -> str | None:
        """Return why the session may not cause this effect, or None if it may."""
        effect.subject = self.files.canonical(effect.subject)
        match effect.kind:
            case effects.WRITE | effects.REPLACE | effects.CHANGE_FILES:
                return self.files.check_write(effect.subject)
            case effects.REMOVE if os.path.basename(effect.subject) in _CACHES:
                return self.files.check_ownership(effect.subject)
            case effects.REMOVE:
                return self.files.check_remove(effect.subject)
            case effects.CHANGE_INDEX | effects.INSTALL:
                return self.files.check_ownership(effect.subject)
            case effects.COMMIT | effects.MERGE:
                return self._check_commit(effect)
            case effects.DROP_WORKTREE:
                return self._check_drop_worktree(effect)
            case effects.KILL_BY_NAME | effects.KILL_TMUX:
                return self._check_kill(effect)
            case effects.TOO_LONG:
                return _TOO_LONG
            case effects.WOODLOT:
                return self._check_woodlot(effect)
        return self._check_shared_state(effect)

    def _check_commit(self, effect: Effect) -> str | None:
        """Return why the session may not commit or merge in that checkout, or None if it may."""
        denial = self.files.check_ownership(effect.subject)
        if denial:
            return denial

        feature = self.files.owner(effect.subject)
        if feature is None or feature.worktree != effect.subject or feature.approved:
            return None  # a submodule or a scratch repository has its own history
        if feature.commits_freely:
            return self.files.check_write(effect.subject)
        if effect.kind == effects.MERGE:
            return "that would make commits before approval. Bring the base in with `woodlot update`"
        if feature.in_review:
            return (
                f"{feature.name} is committed when a person approves it. To change it, run `woodlot revise`"
            )
        return (
            "woodlot commits once a person approves. Leave it uncommitted, and run `woodlot ready -m MESSAGE`"
        )

    def _check_shared_state(self, effect: Effect) -> str | None:
        """Return why a feature's holder may not push, stash, switch, or change what all worktrees share."""
        if self.held is None:
            return None
        if effect.kind == effects.MERGE_PULL_REQUEST:
            return _DENIED_WHILE_HOLDING[effect.kind]
        members = self.files.session.members_of(self.held)
        held = next((member for member in members if self._is_our_repository(effect.subject, member)), None)
        if held is None:
            return None
        if effect.kind == effects.SWITCH and effect.detail and not self._leaves_branch(effect, held):
            return None
        if effect.kind == effects.MOVE_BRANCH and not self._may_be_other_branch(effect.detail, held):
            return None
        return _DENIED_WHILE_HOLDING[effect.kind]

    def _is_our_repository(self, root: str, held: Entry) -> bool:
        """Whether `root` is a checkout or git directory of the held feature's repository."""
        return (
            root in (held.repo, held.worktree)
            or within(root, held.git_dir)
            or checkout_of(root, held.git_dir) == root
        )

    def _leaves_branch(self, effect: Effect, held: Entry) -> bool:
        """Whether checking out `effect.detail`, which may be a file's name, would switch to another revision."""
        name = effect.detail.removeprefix("refs/heads/")
        is_already_there = name == held.branch and effect.subject == held.worktree
        if name in ("HEAD", "@") or effects.UNKNOWN in name or is_already_there:
            return False
        if effect.detail.startswith("refs/heads/") or re.fullmatch(_COMMIT_NAME, name):
            return True
        refs = [f"refs/{kind}/{name}" for kind in ("heads", "tags", "remotes", "remotes/origin")]
        return _any_ref_exists(held.git_dir, refs)

    def _may_be_other_branch(self, branch: str, held: Entry) -> bool:
        """Whether `branch` is, or may be, an existing branch other than the held feature's.

        A name that does not exist yet is harmless: making a new branch moves none.
        """
        if effects.UNKNOWN in branch or branch == "HEAD":
            return True
        return branch != held.branch and _any_ref_exists(held.git_dir, [f"refs/heads/{branch}"])

    def _check_drop_worktree(self, effect: Effect) -> str | None:
        """Return why `git worktree` may not remove, move or unlock that worktree, or None if it is no feature's."""
        # git also accepts just the last parts of a worktree's path.
        ending = f"/{effect.detail.rstrip('/')}"
        for feature in self.files.session.features:
            if feature.worktree == effect.subject or feature.worktree.endswith(ending):
                return self.files.check_remove(feature.worktree)
        return None

    def _check_kill(self, effect: Effect) -> str | None:
        """Return why a feature's holder may not kill processes by name or end tmux, or None if it may.

        A pattern that names the holder's own worktree is allowed.
        """
        if self.held is None:
            return None
        if any(member.worktree in effect.subject for member in self.files.session.members_of(self.held)):
            return None
        if effect.kind == effects.KILL_TMUX:
            return "other agents live in that tmux server. Use `tmux -L NAME` for a private one"
        return "ending processes by name also ends other agents' work. Find your own process's pid, and use `kill PID`"

    def _check_woodlot(self, effect: Effect) -> str | None:
        """Return why the session may not use this woodlot command or flag, or None if it may."""
        action = effect.subject
        held_name = self.held.name if self.held else None
        checked_here = permissions.PERSON_ONLY | permissions.PERSON_ONLY_FLAGS
        if held_name:  # otherwise, an earlier command of the same line may have claimed a feature
            checked_here |= permissions.WHILE_HOLDING_NONE | permissions.ON_ITS_OWN_FEATURE

        target = self.files.session.find_feature(effect.detail)
        refusal = None
        if action in checked_here:
            refusal = permissions.refusal(action, held_name, target.name if target else None)

        if action == "revise" and self.held and self.held.in_review:
            if self.files.session.is_being_asked(self.held):
                return permissions.ONLY_ASKED
            # The rest of this command line runs after the feature has left review.
            for member in self.files.session.members_of(self.held):
                member.in_review = False
                member.implementing = True

        if refusal:
            reason, alternative = refusal
            return f"{reason}. Instead, {alternative}"
        return None


def _any_ref_exists(git_dir: str, refs: list[str]) -> bool:
    """Whether any of these refs exists, found by reading git's files and not by starting git."""
    if os.path.isdir(f"{git_dir}/reftable"):
        # A reftable is binary, so only the usual default branches are assumed to exist.
        return any(ref in ("refs/heads/main", "refs/heads/master") for ref in refs)
    if any(os.path.isfile(f"{git_dir}/{ref}") for ref in refs):
        return True
    try:
        with open(f"{git_dir}/packed-refs", "rb") as file:
            packed = file.read()
    except OSError:
        return False
    return any(os.fsencode(f" {ref}\n") in packed for ref in refs)
