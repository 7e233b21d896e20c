"""Noticing that someone has taken commits off a feature's pushed branch, as with a force push."""

from woodlot.operations.core.workspace import Workspace


def tip_before_rewrite(workspace: Workspace, remote_tip: str | None) -> str | None:
    """Return the tip that woodlot last knew on the remote, if the branch there no longer has it, and otherwise None."""
    feature = workspace.feature
    if not (remote_tip and feature.pr):
        return None

    # woodlot may replace its own commits, and may have been killed before it could record that.
    is_unrecorded_push = remote_tip in feature.pushed[-1:] and remote_tip != feature.pr.pushed
    known_tip = feature.remote_tip or feature.pr.pushed
    if not known_tip or is_unrecorded_push or workspace.repository.git.is_ancestor(known_tip, remote_tip):
        return None
    return known_tip
