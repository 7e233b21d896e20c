"""`diff`: a feature's change."""

import os

from woodlot.model.errors import WrongState
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.hosts.shared_results import Change
from woodlot.model.results import Result
from woodlot.model.review.patch import CONTEXT, FileChange, FileDiff
from woodlot.model.text import listed
from woodlot.model.transitions import reviews
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import query
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.hosts.relayed import relayed
from woodlot.operations.review.rounds import on_present_base
from woodlot.system import diffs


class Diff(Result, frozen=True):
    """A feature's change."""

    base: str  # the commit that it is measured from; with --since-review, a tree
    tree: str  # in review, the frozen tree; otherwise the files as they are
    files: list[FileChange]  # what differs
    patch: str  # as `git apply` takes it
    submodule_patch: str  # the same of the files that change inside submodules
    too_large: list[str]  # changed files that are not stored before `ready`, so that the tree lacks them
    since_frozen: list[str]  # in review, the paths where the worktree is no longer the tree


@query
def diff(
    fleet: Fleet,
    feature: Feature,
    *,
    since_review: bool = False,
    context: int = CONTEXT,
    whitespace: bool = True,
) -> Diff:
    base, tree, too_large, since_frozen = change_of(fleet, feature)
    if since_review:
        base = _last_reviewed(fleet, feature, base, tree)
    if too_large:
        fleet.warn(f"too large to show before `ready`: {listed(too_large)}")
    if since_frozen:
        fleet.warn(
            f"this is the tree under review; the worktree now differs from it in {listed(since_frozen)}"
        )
    files = changed_files(fleet, feature, base, tree)
    git = fleet.repository(feature).git
    text = diffs.patch(git, base, tree, context=context, whitespace=whitespace)
    in_submodules = diffs.submodule_patch(git, base, tree, context=context, whitespace=whitespace)
    return Diff(base, tree, files, text, in_submodules, too_large, since_frozen)


def _last_reviewed(fleet: Fleet, feature: Feature, base: str, tree: str) -> str:
    seen = (feature.review and feature.review.since) or feature.seen_tree or feature.opened_tree
    if not seen:
        raise WrongState(f"{feature.name} has not been reviewed yet", hint=command("diff", feature.name))
    return on_present_base(fleet.repository(feature).git, seen, reviews.base_of(feature, seen), base, tree)


@query
@relayed
def change_of(fleet: Fleet, feature: Feature) -> Change:
    """In review, the frozen tree. Otherwise the files as they are, uncommitted and new ones included."""
    workspace = Workspace(fleet, feature)
    frozen = feature.review if feature.review and feature.review.tree else None
    if frozen and feature.open:
        return Change(
            frozen.base, frozen.tree, [], workspace.changed_since(frozen.tree) if workspace.exists else []
        )
    landed = frozen if feature.merged_at else None
    if landed and not workspace.exists:
        return Change(landed.base, landed.tree, [], [])
    base, taken = landed.base if landed else workspace.fork_point(*workspace.parents()), workspace.snapshot()
    return Change(base, taken.tree, taken.large, [])


@query
def patch(fleet: Fleet, feature: Feature, old: str, new: str) -> str:
    return diffs.whole_patch(fleet.repository(feature).git, old, new)


def changed_files(fleet: Fleet, feature: Feature, old: str, new: str) -> list[FileChange]:
    return diffs.file_changes(fleet.repository(feature).git, old, new)


@query
def file_diffs(
    fleet: Fleet, feature: Feature, old: str, new: str, *, whitespace: bool = True
) -> list[FileDiff]:
    return diffs.file_diffs(fleet.repository(feature).git, old, new, whitespace=whitespace)


@query
def file_in_context(
    fleet: Fleet, feature: Feature, old: str, new: str, change: FileChange, *, context: int, whitespace: bool
) -> FileDiff:
    return diffs.file_diff(
        fleet.repository(feature).git, old, new, change, context=context, whitespace=whitespace
    )


@query
def file_content(fleet: Fleet, feature: Feature, tree: str, path: str, limit: int) -> bytes | None:
    """None if the tree has no such file, or it has more bytes than `limit`."""
    git = fleet.repository(feature).git
    size = git.run("cat-file", "-s", f"{tree}:{path}", accept=(0, 128)).out
    text = diffs.text_in(git, tree, path) if size and int(size) <= limit else None
    return None if text is None else os.fsencode(text)
