"""Which commit an `update` brings in."""

from woodlot.model.problem import Clash, Conflict
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.landing.merge_commit import join
from woodlot.operations.repository.fetch import fetched, followed_remote
from woodlot.operations.repository.stacks import open_parent, submitted_commit


def pushed_by_others(space: Workspace) -> str | None:
    """Their commits on the feature's own branch come first. They are part of the change, so they need review."""
    feature = space.feature
    there = fetched(space.fleet, space.repository, feature.remote, feature.branch) if feature.remote else None
    theirs = [there] if there and there not in feature.pushed else feature.found_pushed
    return there if any(not space.git.is_ancestor(tip, "HEAD") for tip in theirs) else None


def latest_base(space: Workspace) -> str | None:
    feature, git = space.feature, space.git
    if feature.desk:
        return git.resolve(feature.ref("target"))
    if parent := open_parent(space.fleet, feature):
        return submitted_commit(space.fleet, parent) or feature.base_commit
    if remote := followed_remote(git, feature):
        return _with_local(space, fetched(space.fleet, space.repository, remote, feature.target))
    return git.tip(feature.target)


def _with_local(space: Workspace, theirs: str | None) -> str | None:
    """The local target comes in too if a merge has failed on it, or if it came in before."""
    feature, git = space.feature, space.git
    local = git.tip(feature.target)
    if theirs is None or local is None or git.is_ancestor(local, theirs):
        return theirs
    only_local = set(git.commits(local, without=[theirs]))
    if not feature.clashed_with and (
        feature.tracked or only_local.isdisjoint(git.commits(feature.base_commit, without=[theirs]))
    ):
        return theirs
    if git.is_ancestor(theirs, local):
        return local
    if not git.commits(local, theirs, without=[feature.base_commit]):
        return feature.base_commit
    return joined(space, local, theirs, feature.base_branch)


def joined(space: Workspace, local: str, theirs: str, source: str) -> str:
    target = space.feature.target
    try:
        return join(space.landing_git, local, theirs, source, target)
    except Clash as failure:
        hint = f"merge {source} into {target} yourself, then update again"
        raise Conflict(f"{source} cannot come in: {failure.message}", hint=hint) from None
