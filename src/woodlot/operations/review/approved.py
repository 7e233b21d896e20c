"""Whether an approval still holds when its feature is about to land."""

from woodlot.model.errors import Conflict, WrongState
from woodlot.model.features.names import command
from woodlot.model.features.record import Approval
from woodlot.model.text import listed
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.frozen import branch_as_reviewed, catch_up, review_of


def approved_commit(workspace: Workspace) -> str:
    """Refuses if the feature has changed since a person approved it."""
    on_host = catch_up(workspace) if workspace.feature.approval else []
    feature = workspace.reload() if workspace.feature.host else workspace.feature
    review_of(feature)
    if feature.approval is None:
        raise WrongState(f"{feature.name} is not approved", hint=command("review", feature.name))
    if on_host:
        raise _changed(feature.name, on_host)
    if not feature.host:
        _require_worktree_as_approved(workspace, feature.approval)
    return feature.approval.commit


def _require_worktree_as_approved(workspace: Workspace, approval: Approval) -> None:
    name, branch = workspace.feature.name, workspace.feature.branch
    in_place = workspace.git.position() == (branch, approval.commit, approval.tree)
    if in_place and not workspace.changed_since(approval.tree):
        return  # as it nearly always is
    workspace.require_own_branch()
    if drift := changed_since_approval(workspace):
        raise _changed(name, drift)
    if not branch_as_reviewed(workspace):
        raise Conflict(
            f"the commits of {name} were rewritten after you approved them", hint=command("review", name)
        )
    if workspace.git.head() != approval.commit:
        workspace.warn_once(
            f"the commits added to {branch} after the approval change nothing, and stay behind"
        )


def changed_since_approval(workspace: Workspace) -> list[str]:
    """The paths where the worktree or the branch no longer has the approved tree."""
    assert workspace.feature.approval is not None
    approved, branch = workspace.feature.approval.tree, f"refs/heads/{workspace.feature.branch}"
    return sorted({*workspace.changed_since(approved), *workspace.git.changed_paths(approved, branch)})


def _changed(name: str, paths: list[str]) -> Conflict:
    return Conflict(f"{name} changed after you approved it: {listed(paths)}", hint=command("review", name))
