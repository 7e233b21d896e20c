"""The last check before a target moves or a commit is pushed: all that it gains, a person has approved.

It shares nothing with the code that builds the result. It only reads git's objects, and compares them with the request.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from woodlot.model.errors import CheckFailed, WrongState
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Submission
from woodlot.model.text import listed
from woodlot.model.transitions import reviews
from woodlot.system.git import Git

_JOIN = re.compile(r"Merge (branch|commit) '\S+' into \S+")
_PATHS = ("diff-tree", "-r", "-z", "--ignore-submodules=none")


class _Commit(NamedTuple):
    id: str
    parents: list[str]
    authorship: str
    message: str


def admit(
    git: Git,
    feature: Feature,
    *,
    tip: str,
    before: str,
    after: str,
    upstreams: Callable[[], Sequence[str]] = tuple,
) -> None:
    """`tip` is all that the target has, and `before` the commit whose files `after` would replace."""
    if feature.review is None or feature.approval is None:
        raise WrongState(f"{feature.name} is not approved", hint=command("review", feature.name))
    request, gained = reviews.approved_submission(feature), _log(git, after, f"^{tip}")
    # What lies under the change may come along only from the target's own upstream.
    base, had = feature.review.base, [f"^{commit}" for commit in (tip, feature.review.onto) if commit]
    under = {commit.id for commit in gained}.intersection(
        commit.id for commit in (_log(git, base, *had) if base != tip else ())
    )
    tips = upstreams() if under else ()
    brought = under & {commit.id for commit in _log(git, *tips, f"^{tip}")} if tips else set()
    shown = _log(git, *request.parents, f"^{request.base}")

    paths = _Paths(git, request, before, after, shown=[commit.id for commit in shown], brought=brought)
    faults = [*_strange_commits(git, gained, request, shown, brought, paths.allowed), *paths.faults()]
    if faults:
        raise CheckFailed(
            f"the result is not what you approved, so nothing has moved: {listed(faults)}",
            hint=f"run `{command('update', feature.name)}` and `{command('ready', feature.name)}`, then review it",
        )


def _strange_commits(
    git: Git,
    gained: list[_Commit],
    request: Submission,
    shown: list[_Commit],
    brought: set[str],
    allowed: set[str],
) -> Iterator[str]:
    accounted = brought | {commit.id for commit in shown}
    replayable = {(commit.authorship, commit.message) for commit in shown}
    for commit in gained:
        if commit.id in accounted:
            continue
        # woodlot's own commits say nothing new, and change no path that is not accounted for.
        known_words = (
            commit.message == request.message.strip()
            or (commit.authorship, commit.message) in replayable
            or (len(commit.parents) == 2 and _JOIN.fullmatch(commit.message))
        )
        if not known_words or not _touched(git, [commit.id]) <= allowed:
            yield f"commit {commit.id[:10]} ({commit.message.partition(chr(10))[0]})"


class _Paths:
    def __init__(
        self, git: Git, request: Submission, before: str, after: str, *, shown: list[str], brought: set[str]
    ) -> None:
        mine, incoming = _changed(git, request.base, request.tree), _touched(git, brought)
        # Only where someone else has also been at work may the result differ from the approved tree.
        self.contested = _changed(git, request.base, before) | incoming
        self.allowed = mine | _touched(git, shown) | incoming
        self.moving, self.unlike_approved = _changed(git, before, after), _changed(git, request.tree, after)
        if self.faults():
            self._follow_renames(git, request, before, after, mine | incoming)

    def faults(self) -> list[str]:
        return sorted((self.moving - self.allowed) | (self.unlike_approved - self.contested))

    def _follow_renames(self, git: Git, request: Submission, before: str, after: str, mine: set[str]) -> None:
        """A merge carries one side's edit to where the other side has moved the file, or its folder."""
        disturbed = {PurePosixPath(path).parent for path in self.contested}
        for old, new in (*_renames(git, request.base, before), *_renames(git, request.tree, after)):
            if old in mine and new in self.moving and PurePosixPath(old).parent in disturbed:
                self.allowed.add(new)
                self.contested |= {old, new}
        moved = _renames(git, request.base, request.tree)
        self.contested |= {new for old, new in moved if old in self.contested}
        folders = {(PurePosixPath(old).parent, PurePosixPath(new).parent) for old, new in moved}
        # What the target added to a folder that the request moves.
        for old, new in _renames(git, before, after):
            if old in self.contested and any(_moves(old, new, *pair) for pair in folders):
                self.allowed |= {old, new}
                self.contested.add(new)


def _moves(old: str, new: str, old_folder: PurePosixPath, new_folder: PurePosixPath) -> bool:
    inside = PurePosixPath(old).is_relative_to(old_folder)
    return inside and new_folder / PurePosixPath(old).relative_to(old_folder) == PurePosixPath(new)


def _log(git: Git, *revisions: str) -> list[_Commit]:
    rows = git.fields(
        "log",
        "-z",
        "--no-show-signature",
        "--encoding=UTF-8",
        "--format=%H%n%P%n%an <%ae> %at%n%B",
        *revisions,
        "--",
    )
    return [
        _Commit(commit, parents.split(), authorship, message.strip())
        for commit, parents, authorship, message in (row.split("\n", 3) for row in rows)
    ]


def _changed(git: Git, old: str, new: str) -> set[str]:
    return set(git.fields(*_PATHS, "--name-only", "--no-renames", old, new)) if old != new else set()


def _touched(git: Git, commits: Sequence[str] | set[str]) -> set[str]:
    """A merge counts for what it has that none of its parents has."""
    flags = ["--stdin", "-c", "--root", "--name-only", "--no-renames", "--no-commit-id"]
    return (
        set(git.fields(*_PATHS, *flags, stdin="".join(f"{commit}\n" for commit in commits)))
        if commits
        else set()
    )


def _renames(git: Git, old: str, new: str) -> list[tuple[str, str]]:
    fields = git.fields(*_PATHS, "--name-status", "--find-renames", "-l0", "--diff-filter=R", old, new)
    return list(zip(fields[1::3], fields[2::3], strict=True))
