"""`spawn`: a feature with an agent."""

from msgspec.structs import replace

from woodlot.agents.catalog import client_for
from woodlot.model.feature import Feature
from woodlot.model.pipeline import Mode
from woodlot.model.problem import Problem
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.create import create
from woodlot.operations.features.new_record import Order
from woodlot.operations.sessions.launch import launch, require_programs
from woodlot.store.settings import read_settings
from woodlot.system.repository import Repository


def spawn(fleet: Fleet, repository: Repository, order: Order) -> Feature:
    """Returns once the worktree exists. Set-up goes on in tmux."""
    assert order.agent is not None
    if order.mode is Mode.PHASED and not order.task.strip():
        raise Problem("a phased run needs a task", hint="give it as TEXT, or with --prompt-file")
    fleet.caller.permit("spawn", unattended=order.agent.unattended)
    client = client_for(order.agent.kind, read_settings(fleet.home, repository, order.base or "HEAD").config)
    client.check_args(order.agent.args, from_agent=fleet.caller.is_agent)
    require_programs(order.agent, client)
    with fleet.working_on(create(fleet, repository, order), "starting") as feature:
        space = Workspace(fleet, feature)
        launch(space, replace(order.agent, hooked=client.hooked))
        return space.feature
