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
from woodlot.operations.sessions.send import await_delivery, rouse

_SETTLED = 3.0  # seconds of idleness, after which a turn has ended without a word


@operation("ask")
@relayed
def ask(fleet: Fleet, feature: Feature, question: str) -> Exchange:
    """An agent that has stopped is resumed for it."""
    prompts.check_text(question, "the question")
    if not question.strip():
        raise BadInput("the question is empty", hint=command("ask", feature.name, "QUESTION"))
    _require_listener(fleet, feature)
    files, text = fleet.files(feature), prompts.question(question, frozen=feature.phase is Phase.REVIEW)
    if agent_running(feature):
        # In mid-turn, the words that end that turn would pass for the answer.
        _until(
            fleet, feature, lambda now: not now.outbox and _is_free(fleet, now), "Waiting for its turn to end"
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
                rouse(Workspace(fleet, feature))
        try:
            await_delivery(fleet, feature, message)
        except KeyboardInterrupt:
            if not files.message(message).pasted.exists() and not files.message(message).received.exists():
                files.asked.unlink(missing_ok=True)  # it was withdrawn
            raise
        _until(fleet, feature, lambda now: _has_answered(fleet, now, asked_at), "Waiting for its answer")
    return Exchange(feature.key, question, answer_after(files.turns(), asked_at) or "")


def refuse_while_asked(fleet: Fleet, feature: Feature) -> None:
    """For what an agent could do to a request that it has only been asked about."""
    if feature.phase is Phase.REVIEW and fleet.files(feature).asked.exists():
        raise OnlyAsked(permissions.ONLY_ASKED, hint="answer it, and end your turn")


def _require_listener(fleet: Fleet, feature: Feature) -> None:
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
    pulse = current_activity(fleet, feature)
    return pulse.activity in (Activity.IDLE, Activity.WAITING) and not (pulse.dialog_open or pulse.stall)


def _has_answered(fleet: Fleet, feature: Feature, asked_at: float) -> bool:
    pulse = current_activity(fleet, feature)
    if answer_after(fleet.files(feature).turns(), asked_at) is not None:
        return True
    if _is_free(fleet, feature) and time.time() - (pulse.heard_at or time.time()) > _SETTLED:
        raise External(
            f"the agent of {feature.name} did not answer: {pulse.reason or 'it was interrupted'}",
            hint=how_to_watch(fleet, feature),
        )
    return False


def _until(fleet: Fleet, feature: Feature, done: Callable[[Feature], bool], waiting: str) -> None:
    said = ""
    while not done(feature := fleet.current(feature)):
        if not agent_running(feature):
            raise no_running_agent(feature)
        pulse = current_activity(fleet, feature)
        news = f"Waiting, as {pulse.reason}" if pulse.dialog_open or pulse.stall else waiting
        if news != said:
            fleet.report.step(said := news)
        fleet.report.pause(0.2)
