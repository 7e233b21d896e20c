"""`new`: a feature to work on by hand."""

from woodlot.model.features.lifecycle import PREPARING
from woodlot.model.features.names import command
from woodlot.model.results import Done
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.features.create import create
from woodlot.operations.features.new_record import Order
from woodlot.operations.sessions.claim import claim_for_caller
from woodlot.operations.setup.steps import prepare
from woodlot.system.repository import Repository


def _is_repeat(fleet: Fleet, order: Order) -> bool:
    """Whether the caller already holds the feature that it asks for, and that feature is still being set up.

    An agent repeats `new` when its shell has timed out during set-up.
    """
    held = fleet.caller.held
    return held is not None and held.bare_name == order.name and held.phase in PREPARING


@operation("new", unless=_is_repeat)
def new(fleet: Fleet, order: Order, repository: Repository, *, claim: bool) -> Done:
    """Create a feature without an agent, and set it up. With `claim`, an agent that calls this holds the feature."""
    held = fleet.caller.held
    if held and held.git_dir != str(repository.git_dir):
        fleet.permit("new")  # the same name in another repository is not a repeat

    feature = create(fleet, repository, order)
    if claim:
        feature = claim_for_caller(fleet, feature)
    feature = prepare(fleet, feature)
    return Done(
        feature,
        f"Made {feature.name} in {feature.worktree}",
        f"work there, then `{command('ready', feature.name)}`",
    )
