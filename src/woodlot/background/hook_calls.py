"""Jobs for the rare events that the hook does not handle itself. What a job prints goes back to the hook."""

from functools import partial

from woodlot.model.errors import WoodlotError
from woodlot.model.features.record import Feature
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.wake import wake_for_hook
from woodlot.operations.repository.agent_hooks import guard_index
from woodlot.operations.sessions.claim import claim_by_first_edit, follow_session
from woodlot.operations.sessions.deliver import hand_over
from woodlot.system import processes


def claim_feature(fleet: Fleet, feature: Feature, session: str, pid: str, client: str) -> None:
    """Assign a feature to the agent session that is making its first edit, or print why that is refused."""
    try:
        claim_by_first_edit(fleet, feature, session, processes.identify(int(pid)), client)
    except WoodlotError as error:
        print(f"{error.message}. Instead, {error.hint}")
    else:
        wake_for_hook(fleet)


def record_session(fleet: Fleet, feature: Feature, session: str, pid: str) -> None:
    """Record that the feature's agent now runs as this session and process."""
    follow_session(fleet, feature, session, processes.identify(int(pid)))
    wake_for_hook(fleet)


def print_messages(fleet: Fleet, feature: Feature, occasion: str) -> None:
    """Print the messages that are waiting for the feature's agent.

    `occasion` is "result" if the hook was called after a tool call, in the middle of a turn.
    """
    hand_over(fleet, feature, partial(print, flush=True), mid_turn=occasion == "result")


def wake_supervisor(fleet: Fleet, _feature: Feature) -> None:
    """Start the supervisor if it is needed and not running."""
    wake_for_hook(fleet)


def print_index(fleet: Fleet) -> None:
    """Print an up-to-date index of the registry for the hook."""
    print(guard_index(fleet))
