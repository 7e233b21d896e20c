"""Bringing an agent back: the same conversation, in the same worktree, with the same arguments."""

from msgspec.structs import replace

from woodlot.agents.catalog import client_for
from woodlot.model import prompts
from woodlot.model.feature import Agent, Feature
from woodlot.model.lifecycle import Phase
from woodlot.model.problem import Problem
from woodlot.operations.caller import agent_running
from woodlot.operations.fleet import Fleet
from woodlot.operations.launch import launch
from woodlot.operations.send import queue_message
from woodlot.operations.workspace import Workspace
from woodlot.system import environment


def resume(fleet: Fleet, feature: Feature) -> Feature:
    fleet.caller.permit("resume", feature)
    if agent_running(feature):
        fleet.report.step(f"The agent of {feature.name} is running already")
        return feature
    with fleet.working_on(feature, "starting") as feature:
        if not feature.open:
            raise Problem(f"{feature.name} is {feature.status}", hint="woodlot list")
        space = Workspace(fleet, feature)
        agent = feature.agent or Agent("claude")
        # After a reboot the old environment's sockets are gone, so the caller's values win.
        env = space.files.environment() | environment.inherited()
        space.files.save_environment(env)
        continuing = bool(agent.conversation) and client_for(agent.kind).can_resume(agent.conversation, env)
        if agent.conversation and not continuing:
            fleet.report.warn(
                f"{feature.name} has no conversation to resume, so its agent starts afresh with the task"
            )
        space.update(lambda feature: replace(feature, agent=agent))
        launch(space)
        if continuing and feature.phase is Phase.IMPLEMENTING and not feature.outbox:
            space.update(queue_message(space.files, prompts.CARRY_ON))
        return space.feature
