"""Opening a feature again once its revert has landed, with its whole change on top of the new target."""

from contextlib import suppress

from woodlot.model.errors import Conflict, NotFound
from woodlot.model.features.lifecycle import Phase, Purpose
from woodlot.model.features.record import Agent, Feature, Revert, Update
from woodlot.model.guard.permissions import JOB
from woodlot.model.sessions import prompts
from woodlot.model.text import storable
from woodlot.model.transitions import creation, landings, reviews
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.outbox import queue_message
from woodlot.operations.core.trees import Trees
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.create import create
from woodlot.operations.features.new_record import Order, TakenNames
from woodlot.operations.features.rebuild import rebuild
from woodlot.operations.features.remove import clean_without_asking
from woodlot.operations.features.restore import restore_from_trash
from woodlot.operations.landing.update import bring_base_in
from woodlot.operations.repository.base_branch import Base
from woodlot.operations.reverting.plan import latest_target
from woodlot.operations.sessions.send import wake_agent
from woodlot.operations.setup.steps import StepFailed, prepare
from woodlot.operations.worktree.checkpoints import save_checkpoint
from woodlot.store.trash import Trash
from woodlot.system import clock, locks


@operation(JOB)
def finish_revert_in_background(fleet: Fleet, undoing: Feature) -> None:
    """Finish a revert whose pull request has been merged, or whose command was killed."""
    with fleet.acting_as_woodlot():
        finish_revert(fleet, undoing)


def finish_revert(fleet: Fleet, undoing: Feature) -> Feature:
    """Reopen the feature that `undoing` has reverted, remove `undoing`, and return the reopened one.

    Each step looks at what has been done already, so a repeat finishes a run that was killed.
    """
    revert = undoing.reverts
    assert revert is not None
    with locks.lock(fleet.home.lock(f"revert-{revert.feature}"), f"finishing {undoing.name}"):
        undone = Workspace(fleet, undoing).members
        bases = [latest_target(member, on_remote=undoing.landing is None) for member in undone]
        feature = _with_worktree(fleet, undoing, revert, bases)
        with fleet.working_on(feature, Purpose.UPDATING) as feature:
            workspace = Workspace(fleet, feature)
            if feature.reverted is None or feature.reverted.id != revert.id:
                _begin_reopening(workspace, [member.feature for member in undone], revert, bases)
            if workspace.feature.updating:
                with suppress(Conflict):  # its agent has been told
                    bring_base_in(workspace, tell_agent=True)
            wake_agent(workspace)
        clean_without_asking(fleet, fleet.current(undoing))
    return fleet.current(feature)


def _with_worktree(fleet: Fleet, undoing: Feature, revert: Revert, bases: list[Base]) -> Feature:
    """Return the reverted feature, from the trash if need be, or else a new one for the same task."""
    contents = fleet.registry.read()
    for feature in contents.unfinished():
        if undoing.id in feature.came_after or (feature.id == revert.feature and not feature.host):
            return feature

    receipt = Trash(fleet.home).receipt(revert.feature)
    if receipt and not receipt.feature.host:
        with suppress(Conflict, NotFound):  # its name or its branch is in use again
            return restore_from_trash(fleet, receipt, "")

    known = fleet.registry.archived([revert.feature]) | {
        feature.id: feature for feature in contents.features.values()
    }
    return _successor(Workspace(fleet, known[revert.feature]), undoing, bases)


def _successor(old: Workspace, undoing: Feature, bases: list[Base]) -> Feature:
    """Make and set up a feature for the task of one whose worktree cannot be had."""
    feature = old.feature
    name = feature.bare_name
    taken = TakenNames(old.fleet, [(member.repository, member.config) for member in old.members])
    try:
        taken.take(name)
    except Conflict:
        name = taken.make_free_name(name)

    agent = None
    if feature.agent and not feature.host:  # what a host's agent was allowed is not allowed here
        agent = Agent(
            feature.agent.kind, feature.agent.args, feature.agent.unattended, confine=feature.agent.confine
        )
    task = old.files.task() or feature.description
    order = Order(
        name,
        task,
        agent=agent,
        awaited=(undoing.id,),
        land=undoing.land,
        start=bases[0],
        also=tuple(other.feature.repo for other in old.others),
        other_starts=tuple(bases[1:]),
    )
    successor = create(old.fleet, old.repository, order)
    try:
        return prepare(old.fleet, successor)
    except StepFailed as failure:
        old.fleet.warn(failure.message)
        return failure.feature


def _begin_reopening(workspace: Workspace, undoing: list[Feature], revert: Revert, bases: list[Base]) -> None:
    """In one write, open the feature, post the reason to its agent, and record the update that is to follow.

    `undoing` and `bases` have an item for each of its repositories.
    """
    for member in workspace.members:
        if not member.exists:
            rebuild(member)
        member.require_own_branch()
    save_checkpoint(workspace, "before a revert", staged_too=True)

    is_same_feature = workspace.feature.id == revert.feature
    steps = []
    for (member, landed_tree), own_undoing, base in zip(
        Trees(workspace).each(revert.tree), undoing, bases, strict=True
    ):
        files_before = landed_tree if is_same_feature else member.feature.base_commit
        plan = _plan_update(member, own_undoing, files_before, base)
        steps.append(
            (member, Revert(revert.id, revert.feature, landed_tree, revert.reason), plan, own_undoing)
        )

    has_agent = workspace.feature.agent or workspace.feature.holder
    message = prompts.reverted(workspace.feature, revert.reason) if has_agent else ""
    with_message = queue_message(workspace.files, message)

    with workspace.fleet.registry.transaction() as registry:
        for member, own_revert, plan, own_undoing in steps:
            feature = registry.current(member.feature)
            if feature.phase is Phase.MERGED:
                feature = creation.reopen_after_merge(feature, feature.base_commit, clock.now())
            feature = landings.record_revert(reviews.forget_reviews(feature), own_revert)
            registry.put(landings.begin_update(feature, plan))
            if not own_undoing.landed_nothing:
                workspace.fleet.note(
                    registry, feature, "revert", why=revert.reason, commit=own_undoing.landed_commit
                )
        registry.put(with_message(registry.current(workspace.feature)))
    workspace.reload()


def _plan_update(workspace: Workspace, undoing: Feature, files_before: str, base: Base) -> Update:
    """Plan to put the branch on the new target, and to give the worktree that with the revert undone.

    `files_before` is what the worktree had when it landed. Whatever has been done there since is kept.
    """
    git = workspace.git
    assert undoing.review is not None
    reverted = undoing.early_landing or undoing.review
    with_change = git.merge_trees(base.commit, reverted.base, base=reverted.tree)

    files = workspace.snapshot().tree
    merged = git.merge_trees(files, with_change.tree, base=files_before)
    unmerged = tuple(map(storable, merged.unmerged or with_change.unmerged))
    return Update(base.commit, git.head(), base.commit, files, merged.tree, False, unmerged, approved=False)
