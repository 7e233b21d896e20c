"""Messages to an agent. They wait in the record's outbox until the agent has them."""

import time

from woodlot.model.errors import BadInput, External, WoodlotError, WrongState
from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.results import Done
from woodlot.model.sessions import prompts
from woodlot.model.sessions.stalls import AT_DIALOG, AT_PROMPT
from woodlot.operations.core.caller import agent_running
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.outbox import as_message_text, queue_message
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.hosts.relayed import relayed
from woodlot.operations.sessions.attach import how_to_get_an_agent, how_to_watch, no_running_agent
from woodlot.operations.sessions.deliver import mark_delivered
from woodlot.operations.sessions.launch import relaunch
from woodlot.operations.sessions.slots import back_to_work, give_slot
from woodlot.store.feature_files import FeatureFiles


def must_wait_for_slot(workspace: Workspace) -> bool:
    """Whether an agent that is called back from review must first get a slot under `max_agents`."""
    workspace = workspace.lead
    feature = workspace.feature
    is_spawned = feature.holder is not None and feature.holder.spawned
    return bool(workspace.config.max_agents) and is_spawned and feature.phase is Phase.REVIEW


def take_slot(workspace: Workspace) -> None:
    """End the feature's wait for a slot, and wake its agent. Needs the feature's lock."""
    workspace.feature = give_slot(workspace.fleet, workspace.feature)
    wake_agent(workspace)


def wake_agent(workspace: Workspace) -> None:
    """See that the outbox gets read, resuming the agent if it has stopped. Needs the feature's lock."""
    feature, fleet = workspace.feature, workspace.fleet
    if feature.host:
        from woodlot.operations.hosts.notices import (
            tell_host_if_reachable,  # slow, and most fleets have no hosts
        )

        tell_host_if_reachable(workspace)
    elif agent_running(feature) or feature.awaits_slot:
        wake_supervisor(fleet)
    elif feature.agent and (feature.holder is None or feature.holder.spawned):
        try:
            relaunch(workspace)
        except WoodlotError as error:
            resume = command("resume", feature.name)
            fleet.warn(f"{error.message}; the agent gets the message after `{resume}`")


def require_listener(feature: Feature, text: str) -> None:
    """Raise unless the text is a valid message, and the feature has a running agent that can be given it."""
    prompts.check_text(text, "the message")
    if not text.strip():
        raise BadInput("the message is empty", hint=command("send", feature.name, "TEXT"))
    if feature.awaits_slot:
        raise WrongState(
            f"{feature.name} waits for a place under max_agents",
            hint=f"send it once that has started, which `{command('advance', feature.name)}` does now",
        )

    if not agent_running(feature):
        raise no_running_agent(feature)
    if feature.agent and feature.agent.foreground and not feature.agent.hooked:
        raise WrongState(
            f"the agent of {feature.name} runs in the foreground", hint="type it in that terminal"
        )


def waiting_message(files: FeatureFiles, feature: Feature, text: str) -> str | None:
    """Return the id of a message with this text in the outbox, so that a repeated command sends no second copy."""
    wanted = as_message_text(text)
    for message_id in feature.outbox:
        if files.message(message_id).read() == wanted:
            return message_id
    return None


@operation("send")
@relayed
def post(fleet: Fleet, feature: Feature, text: str) -> str:
    """Queue a message for a running agent, and return its id."""
    require_listener(feature, text)
    files = fleet.files(feature)
    message_id = waiting_message(files, feature, text)
    if not message_id:
        message_id = back_to_work(fleet, feature, queue_message(files, text), did="send").outbox[-1]
    wake_supervisor(fleet)
    return message_id


@operation("send")
@relayed
def send(fleet: Fleet, feature: Feature, text: str) -> Done:
    """Send a message to a running agent, and wait until the agent has it."""
    message_id = post(fleet, feature, text)
    feature = fleet.current(feature)
    if feature.awaits_slot:
        return Done(feature, f"{feature.name} gets that when max_agents leaves it a place")
    await_delivery(fleet, feature, message_id)
    return Done(fleet.current(feature), f"Delivered to {feature.name}")


def await_delivery(fleet: Fleet, feature: Feature, message_id: str) -> None:
    """Wait until the agent has the message. Ctrl-C withdraws it, unless it has been pasted already."""
    try:
        _await_delivery(fleet, feature, message_id)
    except KeyboardInterrupt:
        if not fleet.files(feature).message(message_id).pasted.exists():
            mark_delivered(fleet, feature, (message_id,))  # withdrawn
        raise


def _await_delivery(fleet: Fleet, feature: Feature, message_id: str) -> None:
    """Poll until the message leaves the outbox, reporting a long wait. Raise unless the agent confirmed it."""
    report_at = time.monotonic() + 3
    told_of_wait = False
    told_of_dialog = False
    while message_id in (feature := fleet.current(feature)).outbox:
        if not agent_running(feature):
            raise WrongState(
                f"the agent of {feature.name} stopped; the message is kept for it",
                hint=how_to_get_an_agent(feature),
            )
        if not told_of_wait and time.monotonic() > report_at:
            told_of_wait = True
            fleet.report.step("Waiting until the agent can take input. Ctrl-C withdraws the message")
        if (
            told_of_wait
            and not told_of_dialog
            and feature.block
            and feature.block.reason in (AT_DIALOG, AT_PROMPT)
        ):
            told_of_dialog = True
            fleet.report.step(f"{feature.name}: {feature.block.reason}; see `{how_to_watch(fleet, feature)}`")
        fleet.report.pause(0.1)

    if not fleet.files(feature).message(message_id).received.exists():
        look = how_to_watch(fleet, feature)
        raise External(f"the agent of {feature.name} did not confirm the message", hint=f"see with `{look}`")
