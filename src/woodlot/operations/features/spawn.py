"""`spawn`: a feature with an agent."""

from woodlot.agents.catalog import client_for
from woodlot.model.names import command
from woodlot.model.pipeline import Mode
from woodlot.model.problem import BadInput
from woodlot.model.purpose import Purpose
from woodlot.model.results import Done
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.create import create
from woodlot.operations.features.new_record import Order
from woodlot.operations.sessions.launch import launch, require_programs
from woodlot.operations.sessions.versions import warn_if_old
from woodlot.store.settings import read_settings
from woodlot.system.repository import Repository


@operation("spawn")
def spawn(fleet: Fleet, order: Order, repository: Repository) -> Done:
    """Returns once the worktree exists. Set-up goes on in tmux."""
    assert order.agent is not None
    if order.mode is Mode.PHASED and not order.task.strip():
        raise BadInput("a phased run needs a task", hint="give it as TEXT, or with --prompt-file")
    if order.agent.unattended:
        fleet.permit("--unattended")
    if order.agent.confine == "never":
        fleet.permit("--no-confine")
    config = read_settings(fleet.home, repository, order.base or "HEAD").config
    client = client_for(order.agent.kind, config)
    client.check_args(order.agent.args, from_agent=fleet.caller.is_agent)
    require_programs(fleet, order.agent, client, config)
    with fleet.working_on(create(fleet, repository, order), Purpose.STARTING) as feature:
        space = Workspace(fleet, feature)
        launch(space, order.agent)
    warn_if_old(fleet, client)
    then = f"`woodlot list` to follow it, or `{command('attach', feature.name)}` to watch"
    return Done(space.feature, f"Spawned {feature.name} in {feature.worktree}", then)
