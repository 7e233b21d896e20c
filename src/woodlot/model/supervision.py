"""What the supervisor should do about a feature, given what it has seen."""

from enum import StrEnum

from msgspec import Struct

from woodlot.model.activity import Activity, Pulse
from woodlot.model.feature import Feature
from woodlot.model.lifecycle import PREPARING, Phase

CHECKPOINT_INTERVAL = 180  # seconds, while an agent works
WAITER_SILENCE = 3.0  # seconds without a heartbeat, after which a `ready` has stopped waiting


class Observation(Struct, frozen=True):
    run_alive: bool = False  # the agent or its runner
    holder_alive: bool = False
    request: str = ""  # the id of a `ready` request in the worktree
    request_silence: float = 0
    pulse: Pulse = Pulse()
    checkpointed_at: float = 0
    now: float = 0


class Action(StrEnum):
    END_RUN = "end-run"
    CHECK = "check"
    FORWARD_ANSWER = "forward-answer"
    DELIVER = "deliver"
    CHECKPOINT = "checkpoint"


def next_actions(feature: Feature, seen: Observation) -> list[Action]:
    if feature.finished or feature.removing:
        return []
    actions = []
    agent = feature.agent
    if agent and agent.runner and not seen.run_alive:
        actions.append(Action.END_RUN)
    if seen.request:
        if feature.answer is None or feature.answer.request != seen.request:
            actions.append(Action.CHECK)
        elif seen.request_silence > WAITER_SILENCE:
            actions.append(Action.FORWARD_ANSWER)
    if feature.outbox and agent and agent.process and seen.run_alive and feature.phase not in PREPARING:
        actions.append(Action.DELIVER)
    if _checkpoint_due(feature, seen):
        actions.append(Action.CHECKPOINT)
    return actions


def _checkpoint_due(feature: Feature, seen: Observation) -> bool:
    if feature.phase is not Phase.IMPLEMENTING:
        return False
    running = seen.run_alive or seen.holder_alive
    if not running or seen.pulse.activity in (Activity.IDLE, Activity.STOPPED):
        return (seen.pulse.heard_at or 0) > seen.checkpointed_at
    return seen.now - max(seen.checkpointed_at, seen.pulse.launched_at or 0) > CHECKPOINT_INTERVAL


def needs_watching(seen: Observation) -> bool:
    return seen.run_alive or seen.holder_alive or bool(seen.request)
