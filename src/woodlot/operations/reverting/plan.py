"""Working out what a revert would undo."""

from typing import NamedTuple

from woodlot.model.errors import Conflict, NotFound, WrongState
from woodlot.model.features import groups
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.results import Result
from woodlot.model.review.patch import FileChange
from woodlot.model.spawning.queue import awaited_ids
from woodlot.model.text import listed
from woodlot.model.transitions.phases import reopening_command
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find, unfinished_in
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.queries.history import history_of_id, newest_id_for
from woodlot.operations.repository.base_branch import Base, resolve_base
from woodlot.operations.repository.fetch import fetch_or_use_last
from woodlot.operations.worktree.landed import landed_change
from woodlot.system import diffs, remotes


class RevertPreview(Result, frozen=True):
    """What a revert would do."""

    name: str  # the feature that would be undone
    commit: str  # the commit that it landed as, if that is known; across repositories, the first
    target: str  # the branch that it landed on
    land: str  # how the revert would land: merge or pr
    files: list[FileChange]  # what the revert would change
    built_on_it: list[str]  # the features and queued tasks that build on it
    later_commits: list[str]  # the id and subject of each later commit that has changed one of its files
    earlier_landings: list[str]  # the commits of earlier rounds that it landed, which stay

    @property
    def question(self) -> str:
        """One paragraph that says all of that, for a screen that asks whether to go on."""
        how = "by a pull request to" if self.land == "pr" else "on"
        text = f"Revert {self.name} {how} {self.target}? That changes {listed(file.path for file in self.files)}."
        if self.built_on_it:
            text += f" Features that have its change: {listed(self.built_on_it)}."
        if self.later_commits:
            text += f" Later commits in its files: {listed(self.later_commits)}."
        if self.earlier_landings:
            text += (
                f" What it landed earlier stays: {listed(commit[:10] for commit in self.earlier_landings)}."
            )
        return text


class PlannedPart(NamedTuple):
    """What a revert would do in one repository."""

    base: Base  # the target as it is now
    tree: str  # that without the feature's change
    landed_tree: str


class RevertPlan(NamedTuple):
    feature: Feature
    parts: list[PlannedPart]  # one for each of its repositories
    preview: RevertPreview

    @property
    def tree(self) -> str:
        """What the targets would have afterwards, which identifies the plan."""
        return groups.joined(part.tree for part in self.parts)


@operation("revert")
def landed_feature(fleet: Fleet, name: str | None) -> Feature:
    """Return the feature that `name` means, even if its record has moved to the archive."""
    try:
        return find(fleet, name)
    except NotFound:
        if name is None:
            raise
        feature_id = newest_id_for(fleet, name)
        archived = fleet.registry.archived([feature_id])
        if not archived:
            raise
        return fleet.lead(archived[feature_id])


@operation("revert")
def plan_revert(fleet: Fleet, feature: Feature) -> RevertPlan:
    """Return what reverting a feature would do. Refuse if it is not on its target, or cannot be taken out cleanly."""
    if not feature.merged_at or feature.report:
        raise WrongState(
            f"{feature.name} is not a merged change now",
            hint=f"`{command('history', feature.name)}` names any commit that it has landed, for `git revert`",
        )
    workspace = Workspace(fleet, feature)
    members = workspace.members
    by_pull_request = feature.landing is None and any(member.feature.pr for member in members)
    built_on_it = list(dict.fromkeys(name for member in members for name in _built_on(member)))

    parts = []
    files = []
    later_commits: list[str] = []
    for member in members:
        with member.labelling_errors():
            part, own_later_commits = _plan_part(member, built_on_it, on_remote=by_pull_request)
        parts.append(part)
        changes = diffs.file_changes(member.repository.git, part.base.commit, part.tree)
        files += [change.under(member.feature.path_prefix) for change in changes]
        later_commits += map(member.feature.labelled, own_later_commits)
    if not files:
        raise WrongState(
            f"{parts[0].base.name} no longer has the change of {feature.name}",
            hint=f"`{reopening_command(feature)}` opens it for more work",
        )

    _refuse_if_reverted_in_part(members, parts)

    first_landed = next(member.feature for member in members if not member.feature.landed_nothing)
    preview = RevertPreview(
        feature.name,
        first_landed.landed_commit,
        first_landed.target,
        "pr" if by_pull_request else "merge",
        files,
        built_on_it,
        later_commits,
        [commit for member in members for commit in _earlier_landings(fleet, member.feature)],
    )
    return RevertPlan(feature, parts, preview)


def _refuse_if_reverted_in_part(members: list[Workspace], parts: list[PlannedPart]) -> None:
    """Refuse if a target has lost its part already. Reopening the feature would then leave that part out."""
    for member, part in zip(members, parts, strict=True):
        feature = member.feature
        is_unchanged = part.tree == member.repository.git.tree_of(part.base.commit)
        if is_unchanged and not feature.landed_nothing:
            raise WrongState(
                feature.labelled(f"{part.base.name} no longer has the change of {feature.name}"),
                hint=f"take it out of the others with `git revert`; `{reopening_command(feature)}` then opens it again",
            )


def _plan_part(
    workspace: Workspace, built_on_it: list[str], *, on_remote: bool
) -> tuple[PlannedPart, list[str]]:
    """Take the feature's change out of one repository's target. Also return the later commits in its files."""
    feature = workspace.feature
    git = workspace.repository.git
    base = latest_target(workspace, on_remote=on_remote)
    if feature.landed_nothing:
        return PlannedPart(base, git.tree_of(base.commit), feature.landed_tree), []

    old, landed_tree = _change_to_undo(workspace)
    before, after = _what_the_target_gained(workspace, old) or (old, landed_tree)
    later_commits = _later_commits(workspace, base.commit, git.changed_paths(before, after))
    # This git reads no attributes: a union merge would keep the very lines that are to go.
    undone = git.merge_trees(base.commit, before, base=after)
    if not undone.clean:
        what = feature.landed_commit[:10] or feature.name
        raise Conflict(
            f"{feature.name} cannot be reverted cleanly, so nothing has changed:"
            f" later commits conflict in {listed(undone.conflicts)}",
            output="\n".join([*later_commits, *(f"{name} builds on it" for name in built_on_it)]),
            hint=f'revert what came later first, or have an agent resolve it: `woodlot spawn "Revert {what}"`',
        )
    # After an early landing, an update may have brought the worktree further than what landed.
    last_tree = feature.landed_tree if feature.early_landing else landed_tree
    return PlannedPart(base, undone.tree, last_tree), later_commits


def latest_target(workspace: Workspace, *, on_remote: bool) -> Base:
    """Return the feature's target as a base: the local branch, or the remote's after a fetch."""
    name = workspace.feature.target
    if on_remote and workspace.repository.git.text("remote"):  # an unchanged repository needs none
        remote = remotes.base_remote(workspace.repository.git)
        fetch_or_use_last(workspace.fleet, workspace.repository, remote, name)
        name = f"{remote}/{name}"
    return resolve_base(workspace.repository, name, workspace.config)


def _change_to_undo(workspace: Workspace) -> tuple[str, str]:
    """Return the two trees or commits between which the feature's landed change lies."""
    change = landed_change(workspace)
    if change:
        return change

    # git has pruned what was reviewed, as some time after a squash, but the target still has what landed.
    feature = workspace.feature
    commit = feature.landed_commit
    if commit and workspace.repository.git.resolve(f"{commit}^{{commit}}"):
        return feature.landing.before if feature.landing else f"{commit}^", commit
    raise NotFound(
        f"git no longer has what {feature.name} landed",
        hint="find its commit with `git log`, and use `git revert`",
    )


def _what_the_target_gained(workspace: Workspace, base: str) -> tuple[str, str] | None:
    """Return the target's commits before and after the feature's change, if nothing else lies between them.

    That is less than what was reviewed where another feature had landed the same lines first.
    """
    feature, git = workspace.feature, workspace.repository.git
    after = feature.landed_commit
    if not after or not git.resolve(f"{after}^{{commit}}"):
        return None
    if feature.landing and not feature.early_landing:
        before = feature.landing.before
    elif feature.pr and not _was_rebased(workspace, base, feature.pr.pushed):
        before = f"{after}^"
    else:
        return None
    if not git.is_ancestor(base, before) or not git.changed_paths(before, after):
        return None
    approved = git.resolve(f"{feature.approval.commit}^{{commit}}") if feature.approval else None
    was_merged_in_part = approved and git.merge_base(approved, before) != base  # by hand
    return None if was_merged_in_part else (before, after)


def _was_rebased(workspace: Workspace, base: str, pushed: str) -> bool:
    """Whether the forge may have landed the pushed commits one by one, so that the last has only part of the change."""
    git = workspace.repository.git
    if not git.resolve(f"{pushed}^{{commit}}"):
        return True
    messages = [commit.message for commit in diffs.commits_between(git, [base], [pushed])]
    return len(messages) > 1 and git.message_of(f"{workspace.feature.landed_commit}^") in messages


def _built_on(workspace: Workspace) -> list[str]:
    """Return the names of the work that waited for the feature, is stacked on it, or has started from it."""
    fleet, feature = workspace.fleet, workspace.feature
    features = fleet.registry.read().features.values()
    names = [
        other.name
        for other in features
        if feature.id in (other.parent, *other.came_after) and (other.open or other.merged_at)
    ]
    if feature.landed_commit:
        git = workspace.repository.git
        started = [
            other for other in unfinished_in(fleet, workspace.repository) if other.open and not other.reverts
        ]
        names += [
            other.name for other in started if git.is_ancestor(feature.landed_commit, other.base_commit)
        ]
    names += [item.name for item in fleet.queued_items() if feature.id in awaited_ids([item])]
    return list(dict.fromkeys(names))


def _later_commits(workspace: Workspace, tip: str, paths: list[str]) -> list[str]:
    """Return the id and subject of the commits that have changed these paths since the feature landed."""
    landed = workspace.feature.landed_commit
    if not landed:
        return []
    pathspecs = "".join(f"{path}\n" for path in paths if "\n" not in path)
    flags = ["--no-merges", "--no-show-signature", "--format=%h %s", "--stdin"]
    log = workspace.repository.git.text(
        "--literal-pathspecs", "log", *flags, stdin=f"{landed}..{tip}\n--\n{pathspecs}"
    )
    return log.splitlines()


def _earlier_landings(fleet: Fleet, feature: Feature) -> list[str]:
    """Return the commits that the feature landed as before its last landing, and that no revert has taken out."""
    commits: list[str] = []
    repository = feature.member.name if feature.group else ""
    for entry in history_of_id(fleet, feature.lead_id):
        if entry.repository != repository:
            continue
        if entry.action == "merge" and entry.commit:
            commits.append(entry.commit)
        elif entry.action == "revert":
            commits = commits[:-1]
    return [commit for commit in commits if commit != feature.landed_commit]
