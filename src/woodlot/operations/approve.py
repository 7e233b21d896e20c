"""A person's approval: it names a tree, and commits exactly that tree."""

from msgspec.structs import replace

from woodlot.model import prompts, transitions
from woodlot.model.feature import Approval, Feature, Review
from woodlot.model.names import command
from woodlot.model.problem import Problem
from woodlot.model.text import listed, printable
from woodlot.operations.fleet import Fleet
from woodlot.operations.gate import Gate
from woodlot.operations.review import branch_as_reviewed, is_reviewed_commit, review_of
from woodlot.operations.workspace import Workspace
from woodlot.system import clock
from woodlot.system.snapshot import stage

_SHORTEST_ID = 7


def approve(fleet: Fleet, feature: Feature, tree: str, message: str = "") -> Feature:
    """`tree` is the id that the person was shown, or the start of it. `message` replaces the proposed one."""
    fleet.caller.permit("approve", feature)
    with fleet.working_on(feature, "approving") as feature:
        space, review = Workspace(fleet, feature), review_of(feature)
        again = command("review", feature.name)
        if len(tree) < _SHORTEST_ID or not review.tree.startswith(tree):
            raise Problem(f"{tree} is not the tree under review for {feature.name}", hint=again)
        if not branch_as_reviewed(space):
            raise Problem(f"the branch {feature.branch} has moved since it was checked", hint=again)
        if message and feature.approval is None:
            prompts.check_text(message, "the message")
            review = replace(review, message=Gate(space, anyway=False).checked_message(printable(message)))
            space.update(lambda feature: replace(feature, review=review, proposed_message=review.message))
        if feature.approval is None:
            approval = Approval(review.tree, _commit(space, review), clock.now())
            space.update(lambda feature: transitions.approve(feature, approval))
        if drift := _changed_since_approval(space):
            fleet.report.warn(f"{listed(drift)} changed meanwhile, so nothing lands until you run `{again}`")
        return space.feature


def approved_commit(space: Workspace) -> str:
    feature, git = space.feature, space.repository.git
    review_of(feature)
    again = command("review", feature.name)
    if feature.approval is None:
        raise Problem(f"{feature.name} is not approved", hint=again)
    space.require_own_branch()
    if drift := _changed_since_approval(space):
        raise Problem(f"{feature.name} changed after you approved it: {listed(drift)}", hint=again)
    # A reworded commit lands as reworded. Any other new history was never shown, so it stays behind.
    tip = space.git.head()
    return tip if git.is_rewording(tip, feature.approval.commit) else feature.approval.commit


def _changed_since_approval(space: Workspace) -> list[str]:
    """The paths where the worktree or the branch no longer has the approved tree."""
    assert space.feature.approval is not None
    approved, git = space.feature.approval.tree, space.git
    now = {space.snapshot().tree, git.tree_of(f"refs/heads/{space.feature.branch}")} - {approved}
    return sorted({path for tree in now for path in git.changed_paths(approved, tree)})


def _commit(space: Workspace, review: Review) -> str:
    git, feature = space.git, space.feature
    commit = head = git.head()
    committed = is_reviewed_commit(space, head) or (
        len(review.parents) == 1 and git.tree_of(head) == review.tree
    )
    if not committed:
        commit = git.commit(review.tree, review.parents, review.message)
        git.move_branch(feature.branch, old=head, new=commit, reason="approve")
    git.set_ref(feature.ref("approved"), commit)
    if len(review.parents) > 1:
        git.run("merge", "--quit")
    stage(git, review.tree)
    return commit
