"""`ask`: a question for an agent, and its answer."""

import time
from collections.abc import Callable

from woodlot.model.errors import BadInput, External, OnlyAsked, WrongState
from woodlot.model.features.lifecycle import Phase, Purpose
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.guard import permissions
from woodlot.model.hosts.shared_results import Exchange
from woodlot.model.sessions import prompts
from woodlot.model.sessions.activity import Activity
from woodlot.model.sessions.turns import answer_after
from woodlot.model.transitions.phases import refuse_closed
from woodlot.operations.core.caller import agent_running
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.outbox import queue_message
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.hosts.relayed import relayed
from woodlot.operations.sessions.agent_state import current_activity
from woodlot.operations.sessions.attach import (
    how_to_watch,
    in_own_terminal,
    no_running_agent,
)
from woodlot.operations.sessions.send import await_delivery, wake_agent

_SETTLED = 3.0  # seconds of idleness, after which a turn has ended without a word


@operation("ask")
@relayed
def ask(fleet: Fleet, feature: Feature, question: str) -> Exchange:
    """Put a question to the feature's agent, and wait for its answer. An agent that has stopped is resumed."""
    prompts.check_text(question, "the question")
    if not question.strip():
        raise BadInput("the question is empty", hint=command("ask", feature.name, "QUESTION"))

    _require_listener(fleet, feature)
    files = fleet.files(feature)
    text = prompts.question(question, frozen=feature.phase is Phase.REVIEW)
    if agent_running(feature):
        # In mid-turn, the words that end that turn would pass for the answer.
        _wait_until(
            fleet,
            feature,
            lambda current: not current.outbox and _is_free(fleet, current),
            "Waiting for its turn to end",
        )

    with fleet.lock(fleet.home.job_lock("ask", feature.id), fleet.repository(feature), "asking"):
        asked_at = time.time()
        files.mark_asked()
        feature = fleet.update(feature, queue_message(files, text), did="ask")
        message = feature.outbox[-1]
        if agent_running(feature):
            wake_supervisor(fleet)
        else:
            with fleet.working_on(feature, Purpose.STARTING) as feature:
                wake_agent(Workspace(fleet, feature))
        try:
            await_delivery(fleet, feature, message)
        except KeyboardInterrupt:
            if not files.message(message).pasted.exists() and not files.message(message).received.exists():
                files.asked.unlink(missing_ok=True)  # it was withdrawn
            raise
        _wait_until(
            fleet, feature, lambda current: _has_answered(fleet, current, asked_at), "Waiting for its answer"
        )
    return Exchange(feature.key, question, answer_after(files.turns(), asked_at) or "")


def refuse_while_asked(fleet: Fleet, feature: Feature) -> None:
    """Raise if the feature is in review and its agent was only asked a question, so must not change it."""
    if feature.phase is Phase.REVIEW and fleet.files(feature).asked.exists():
        raise OnlyAsked(permissions.ONLY_ASKED, hint="answer it, and end your turn")


def _require_listener(fleet: Fleet, feature: Feature) -> None:
    """Raise unless woodlot can both reach the feature's agent and hear its answer."""
    agent, holder = feature.agent, feature.holder
    refuse_closed(feature)
    by_hand = holder is not None and not holder.spawned
    # A session whose process is not known may well be alive.
    if in_own_terminal(feature) or (by_hand and holder and holder.process is None):
        raise WrongState(f"the agent of {feature.name} runs in a terminal of yours", hint="ask it there")
    if agent is None or by_hand:
        raise no_running_agent(feature)

    if not agent.hooked:
        if not agent_running(feature):
            raise no_running_agent(feature)
        raise WrongState(
            f"{agent.kind} has no hooks, so woodlot cannot hear its answer",
            hint=f"`{command('send', feature.name, 'TEXT')}`, then `{how_to_watch(fleet, feature)}`",
        )


def _is_free(fleet: Fleet, feature: Feature) -> bool:
    """Whether the agent is between turns, and neither at a dialog nor stalled."""
    state = current_activity(fleet, feature)
    return state.activity in (Activity.IDLE, Activity.WAITING) and not (state.dialog_open or state.stall)


def _has_answered(fleet: Fleet, feature: Feature, asked_at: float) -> bool:
    """Whether the agent has answered since `asked_at`. Raise if its turn ended without an answer."""
    state = current_activity(fleet, feature)
    if answer_after(fleet.files(feature).turns(), asked_at) is not None:
        return True
    if _is_free(fleet, feature) and time.time() - (state.heard_at or time.time()) > _SETTLED:
        raise External(
            f"the agent of {feature.name} did not answer: {state.reason or 'it was interrupted'}",
            hint=how_to_watch(fleet, feature),
        )
    return False


def _wait_until(fleet: Fleet, feature: Feature, condition: Callable[[Feature], bool], waiting: str) -> None:
    """Poll until the condition holds, reporting `waiting` or what holds the agent up. Raise if the agent stops."""
    last_status = ""
    while not condition(feature := fleet.current(feature)):
        if not agent_running(feature):
            raise no_running_agent(feature)
        state = current_activity(fleet, feature)
        status = f"Waiting, as {state.reason}" if state.dialog_open or state.stall else waiting
        if status != last_status:
            last_status = status
            fleet.report.step(status)
        fleet.report.pause(0.2)
