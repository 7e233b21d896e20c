"""The last check before a target moves or a commit is pushed: a person has approved all that the target gains.

It shares nothing with the code that builds the commit, so a bug there cannot land unapproved work. It only reads git's
objects, and compares them with the approved request. It looks at two things:

- Commits. Each new one was shown in the request, comes from the target's upstream, or is one that woodlot makes.
- Paths. Only paths of the request may change, and each must end up as approved unless someone else changed it too.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from woodlot.model.errors import CheckFailed, WrongState
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Review, Submission
from woodlot.model.text import listed
from woodlot.model.transitions import reviews
from woodlot.system.git import Git

_WOODLOTS_MERGE_MESSAGE = re.compile(r"Merge (branch|commit) '\S+' into \S+")
_DIFF_TREE = ("diff-tree", "-r", "-z", "--ignore-submodules=none")


class _Commit(NamedTuple):
    id: str
    parents: list[str]
    authorship: str  # the author's name, address and date, which a rebase keeps
    message: str


def require_only_approved(
    git: Git,
    feature: Feature,
    *,
    tip: str,
    before: str,
    after: str,
    upstreams: Callable[[], Sequence[str]] = tuple,
) -> None:
    """Refuse the commit `after` if it would give the target a commit or a change that was not approved.

    `tip` is the target's present commit, and `before` is the commit whose files `after` would replace. `upstreams`
    returns the tips of the target's upstream branches.
    """
    if feature.review is None or feature.approval is None:
        raise WrongState(f"{feature.name} is not approved", hint=command("review", feature.name))

    request = reviews.approved_submission(feature)
    gained = _log(git, after, f"^{tip}")
    from_upstream = _gained_from_upstream(git, feature.review, tip, gained, upstreams)
    shown = _log(git, *request.parents, f"^{request.base}")

    shown_ids = [commit.id for commit in shown]
    paths = _PathCheck(git, request, before, after, shown=shown_ids, from_upstream=from_upstream)
    faults = [
        *_unapproved_commits(git, gained, request, shown, from_upstream, paths.allowed),
        *paths.faults(),
    ]
    if faults:
        raise CheckFailed(
            f"the result is not what you approved, so nothing has moved: {listed(faults)}",
            hint=f"run `{command('update', feature.name)}` and `{command('ready', feature.name)}`, then review it",
        )


def _gained_from_upstream(
    git: Git, review: Review, tip: str, gained: list[_Commit], upstreams: Callable[[], Sequence[str]]
) -> set[str]:
    """Return the ids of the gained commits that lie under the change and that the target's own upstream has.

    No other commit under the change may come along, nor one that the target had at the review and has since dropped.
    """
    if review.base == tip:
        return set()
    had_already = [f"^{commit}" for commit in (tip, review.onto) if commit]
    under_the_change = _ids(gained) & _ids(_log(git, review.base, *had_already))
    if not under_the_change:
        return set()

    upstream_tips = upstreams()
    if not upstream_tips:
        return set()
    return under_the_change & _ids(_log(git, *upstream_tips, f"^{tip}"))


def _unapproved_commits(
    git: Git,
    gained: list[_Commit],
    request: Submission,
    shown: list[_Commit],
    from_upstream: set[str],
    allowed_paths: set[str],
) -> Iterator[str]:
    """Yield a description of each gained commit that the approval does not account for."""
    known_ids = from_upstream | _ids(shown)
    shown_authors_and_messages = {(commit.authorship, commit.message) for commit in shown}
    for commit in gained:
        if commit.id in known_ids:
            continue

        # The commits that woodlot makes say nothing new, and change no path that is not accounted for.
        has_approved_message = commit.message == request.message.strip()
        is_rebased_copy = (commit.authorship, commit.message) in shown_authors_and_messages
        is_woodlots_merge = len(commit.parents) == 2 and _WOODLOTS_MERGE_MESSAGE.fullmatch(commit.message)
        has_known_message = has_approved_message or is_rebased_copy or is_woodlots_merge
        if not has_known_message or not _touched_paths(git, [commit.id]) <= allowed_paths:
            subject = commit.message.partition("\n")[0]
            yield f"commit {commit.id[:10]} ({subject})"


class _PathCheck:
    """Compares the paths that a landing changes with those that the approved request accounts for."""

    def __init__(
        self,
        git: Git,
        request: Submission,
        before: str,
        after: str,
        *,
        shown: list[str],
        from_upstream: set[str],
    ) -> None:
        in_request = _changed_paths(git, request.base, request.tree)
        in_upstream_commits = _touched_paths(git, from_upstream)

        # Where someone else has also been at work. Only there may the result differ from the approved tree.
        self._changed_by_others = _changed_paths(git, request.base, before) | in_upstream_commits
        # Where the landing may change the target.
        self.allowed = in_request | _touched_paths(git, shown) | in_upstream_commits

        self._changed_by_landing = _changed_paths(git, before, after)
        self._differing_from_approved = _changed_paths(git, request.tree, after)
        if self.faults():
            self._allow_for_renames(git, request, before, after, in_request | in_upstream_commits)

    def faults(self) -> list[str]:
        """Return the paths that the landing changes without approval, or leaves other than as approved."""
        not_allowed = self._changed_by_landing - self.allowed
        not_as_approved = self._differing_from_approved - self._changed_by_others
        return sorted(not_allowed | not_as_approved)

    def _allow_for_renames(
        self, git: Git, request: Submission, before: str, after: str, approved_paths: set[str]
    ) -> None:
        """Allow for a merge carrying one side's edit to where the other side has moved the file, or its folder."""
        # The target has moved a file that the request changes, or the folder that it is in.
        folders_changed_by_others = {_folder_of(path) for path in self._changed_by_others}
        for old, new in (*_renames(git, request.base, before), *_renames(git, request.tree, after)):
            is_carried_over = old in approved_paths and new in self._changed_by_landing
            if is_carried_over and _folder_of(old) in folders_changed_by_others:
                self.allowed.add(new)
                self._changed_by_others |= {old, new}

        # The request moves a file that the target has changed.
        request_renames = _renames(git, request.base, request.tree)
        self._changed_by_others |= {new for old, new in request_renames if old in self._changed_by_others}

        # The request moves a folder that the target has added a file to.
        folder_moves = {(_folder_of(old), _folder_of(new)) for old, new in request_renames}
        for old, new in _renames(git, before, after):
            if old not in self._changed_by_others:
                continue
            if any(_moves_with_folder(old, new, *folder_move) for folder_move in folder_moves):
                self.allowed |= {old, new}
                self._changed_by_others.add(new)


def _folder_of(path: str) -> PurePosixPath:
    return PurePosixPath(path).parent


def _moves_with_folder(old: str, new: str, old_folder: PurePosixPath, new_folder: PurePosixPath) -> bool:
    """Whether renaming `old_folder` to `new_folder` takes the file `old` to `new`."""
    old_path = PurePosixPath(old)
    if not old_path.is_relative_to(old_folder):
        return False
    return new_folder / old_path.relative_to(old_folder) == PurePosixPath(new)


def _ids(commits: list[_Commit]) -> set[str]:
    return {commit.id for commit in commits}


def _log(git: Git, *revisions: str) -> list[_Commit]:
    """Return the commits that `git log` lists for these revisions."""
    flags = ["-z", "--no-show-signature", "--encoding=UTF-8", "--format=%H%n%P%n%an <%ae> %at%n%B"]
    commits = []
    for row in git.fields("log", *flags, *revisions, "--"):
        commit_id, parents, authorship, message = row.split("\n", 3)
        commits.append(_Commit(commit_id, parents.split(), authorship, message.strip()))
    return commits


def _changed_paths(git: Git, old: str, new: str) -> set[str]:
    """Return the paths that differ between two trees or commits. A renamed file counts under both names."""
    if old == new:
        return set()
    return set(git.fields(*_DIFF_TREE, "--name-only", "--no-renames", old, new))


def _touched_paths(git: Git, commits: Sequence[str] | set[str]) -> set[str]:
    """Return the paths that these commits change. A merge counts only where it differs from all of its parents."""
    if not commits:
        return set()
    flags = ["--stdin", "-c", "--root", "--name-only", "--no-renames", "--no-commit-id"]
    stdin = "".join(f"{commit}\n" for commit in commits)
    return set(git.fields(*_DIFF_TREE, *flags, stdin=stdin))


def _renames(git: Git, old: str, new: str) -> list[tuple[str, str]]:
    """Return the old and the new path of each file that is renamed between two trees or commits."""
    fields = git.fields(*_DIFF_TREE, "--name-status", "--find-renames", "-l0", "--diff-filter=R", old, new)
    return list(zip(fields[1::3], fields[2::3], strict=True))
