"""`new` and `spawn`: a feature to work on, by hand or with an agent."""

from woodlot.agents.catalog import client_for
from woodlot.model.feature import Feature
from woodlot.model.lifecycle import PREPARING
from woodlot.operations.create import Order, create
from woodlot.operations.fleet import Fleet
from woodlot.operations.hold import claim_for_caller
from woodlot.operations.launch import launch, require_programs
from woodlot.operations.prepare import prepare
from woodlot.operations.workspace import Workspace
from woodlot.system.repository import Repository


def new(fleet: Fleet, repository: Repository, order: Order, *, claim: bool) -> Feature:
    held = fleet.caller.held
    if not (
        held and held.name == order.name and held.phase in PREPARING
    ):  # a repeat, after its shell timed out
        fleet.caller.permit("new")
    feature = create(fleet, repository, order)
    return prepare(fleet, claim_for_caller(fleet, feature) if claim else feature)


def spawn(fleet: Fleet, repository: Repository, order: Order) -> Feature:
    """Returns once the worktree exists. Set-up goes on in tmux."""
    assert order.agent is not None
    fleet.caller.permit("spawn", unattended=order.agent.unattended)
    client_for(order.agent.kind).check_args(order.agent.args, from_agent=fleet.caller.is_agent)
    require_programs(order.agent)
    with fleet.working_on(create(fleet, repository, order), "starting") as feature:
        space = Workspace(fleet, feature)
        launch(space)
        return space.feature
