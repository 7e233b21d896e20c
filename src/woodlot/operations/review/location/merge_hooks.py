"""Running a merge hook in a fresh checkout of the approved commit."""

from typing import Literal

from woodlot.model.errors import CheckError, WoodlotError
from woodlot.model.features.lifecycle import Phase
from woodlot.operations.checks.peers import Peer
from woodlot.operations.checks.trial import fresh_checkouts
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree import scripts


def run_post_merge_hook(workspace: Workspace, target: str) -> None:
    """Run the post_merged hook unconfined, and warn if it fails.

    It may not run in the worktree, whose ignored files and installed packages no review has shown.
    """
    try:
        run_merge_hook(workspace, "post", target)
    except WoodlotError as error:
        workspace.fleet.warn(error.report())


def run_merge_hook(workspace: Workspace, when: Literal["pre", "post"], target: str) -> None:
    """Set up a fresh checkout of what was approved, and run the hook there. Raise if the hook fails."""
    approval = workspace.feature.approval
    script = workspace.config.hook(when, Phase.MERGED)
    if approval is None or not script:
        return

    peers = tuple(
        Peer(other, other.feature.approval.commit, other.feature.base_commit)
        for other in workspace.others
        if other.feature.approval
    )
    with fresh_checkouts(workspace, approval.commit, workspace.checks, peers) as checkouts:
        try:
            checkouts.set_up()
        except CheckError as failure:
            # The toolchain may be only on a host. A hook that needs it then fails by itself.
            workspace.fleet.warn(f"{failure.message}, so the hook runs without it")
        scripts.run_if_present(
            workspace,
            f"the {when}_{Phase.MERGED} hook",
            script,
            site=checkouts.site,
            variables={"MERGE_TARGET": target},
            confined=when == "pre",
        )
