"""Whether an approval still holds when its feature is about to land."""

from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.location.interface import location_of


def approved_commit(workspace: Workspace) -> str:
    """Return the commit that a person approved. Refuse if there is none, or the feature has changed since."""
    return location_of(workspace).require_valid_approval().commit
