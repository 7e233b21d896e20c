"""A feature's agent: its runs, its hold on the feature, and its messages."""

from typing import NamedTuple

from msgspec.structs import replace

from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.record import Agent, Answer, Feature, Holder, Need, Process, Status
from woodlot.model.sessions.known_clients import DEFAULT
from woodlot.model.transitions.blocks import block, unblock


class Run(NamedTuple):
    runner: Process
    tmux_socket: str
    tmux_session: str
    tmux_session_id: str
    hooked: bool


def agent_to_resume(feature: Feature, *, fresh: bool, kind: str) -> Agent:
    by_hand = feature.holder.sessions[-1] if feature.holder and feature.holder.sessions else ""
    agent = feature.agent or Agent(feature.conversations.get(by_hand, DEFAULT), conversation=by_hand)
    if kind and kind != agent.kind:
        # Without the arguments, which were for the other client.
        return Agent(kind, unattended=agent.unattended, confined=agent.confined, confine=agent.confine)
    return replace(agent, conversation="") if fresh or kind else agent


def of_kind(agent: Agent, kind: str) -> Agent:
    return replace(agent, kind=kind)


def asking_for(agent: Agent, confine: str) -> Agent:
    return replace(agent, confine=confine) if confine else agent


def confined_unless(agent: Agent, reason: str) -> Agent:
    return replace(agent, confine=agent.confine or "settings", confined=not reason, unconfined_because=reason)


def in_terminal(agent: Agent, *, foreground: bool) -> Agent:
    return replace(agent, foreground=foreground)


def launch(feature: Feature, agent: Agent, run: Run, now: str) -> Feature:
    agent = replace(
        agent,
        runner=run.runner,
        process=None,
        stopping=False,
        tmux_socket=run.tmux_socket,
        exit_code=None,
        hooked=run.hooked,
        vanished=False,
    )
    if not (feature.holder and feature.holder.spawned):
        feature = hold(
            feature, Holder(tuple(filter(None, [agent.conversation])), now, spawned=True), agent.kind
        )
    return replace(
        revive(feature),
        agent=agent,
        awaits_place=False,
        limited_until=0,
        tmux_session=run.tmux_session,
        tmux_session_id=run.tmux_session_id,
    )


def begin_conversation(feature: Feature, conversation: str) -> Feature:
    """Some clients choose its id themselves, and their hook reports it."""
    assert feature.agent is not None
    feature = replace(feature, agent=replace(feature.agent, conversation=""))
    return add_session(feature, conversation) if conversation else feature


def started(feature: Feature, process: Process | None, *, holder_alive: bool) -> Feature:
    """If the holder is alive, its hook has reported in already."""
    assert feature.agent is not None
    holder = (
        replace(feature.holder, process=process) if feature.holder and not holder_alive else feature.holder
    )
    return replace(feature, agent=replace(feature.agent, process=process), holder=holder)


def begin_stop(feature: Feature) -> Feature:
    agent = feature.agent
    return replace(feature, agent=replace(agent, stopping=True)) if agent and agent.runner else feature


def end_run(feature: Feature, exit_code: int | None, now: str) -> Feature:
    """The agent's run is over: as asked, by its own choice, or by a crash (no exit code, or not 0)."""
    agent = feature.agent
    if agent is None or agent.runner is None:
        return feature
    ended = replace(agent, runner=None, process=None, stopping=False, exit_code=exit_code)
    feature = replace(unblock(feature, Need.INPUT), agent=ended)
    if agent.stopping or not feature.open:
        return feature
    if exit_code != 0:
        return replace(feature, status=Status.CRASHED, waiting_since=now)
    if feature.phase is Phase.IMPLEMENTING and feature.block is None and not feature.awaits_place:
        return block(feature, Need.AGENT, "the agent exited before it was ready", now)
    return feature


def lose_run(feature: Feature, now: str) -> Feature:
    """Neither the agent nor its runner is there any more."""
    feature = end_run(feature, None, now)
    return replace(feature, agent=feature.agent and replace(feature.agent, vanished=True))


def revived_unasked(feature: Feature) -> Feature:
    agent = feature.agent
    return replace(feature, agent=agent and replace(agent, revivals=agent.revivals + 1))


def awaiting_place(feature: Feature, waits: bool) -> Feature:
    return replace(feature, awaits_place=waits)


def limited(feature: Feature, until: float) -> Feature:
    return replace(feature, limited_until=until)


def revive(feature: Feature) -> Feature:
    """An agent is about to run again."""
    feature = replace(
        unblock(feature, Need.AGENT, Need.INPUT),
        notified=tuple(key for key in feature.notified if key != "crash"),
    )
    if feature.status is not Status.CRASHED:
        return feature
    return replace(feature, status=Status.BLOCKED if feature.block else Status.ACTIVE)


def hold(feature: Feature, holder: Holder, kind: str) -> Feature:
    """Hand the feature to a new holder. The sessions of the old one stay barred from the main checkout."""
    earlier = feature.former_sessions + (feature.holder.sessions if feature.holder else ())
    former = tuple(session for session in earlier if session not in holder.sessions)
    conversations = dict.fromkeys(holder.sessions, kind) | feature.conversations
    return replace(feature, holder=holder, former_sessions=former, conversations=conversations)


def add_session(feature: Feature, session: str, process: Process | None = None) -> Feature:
    """The holder goes on under this session id, which a spawned agent will also be resumed with."""
    holder = feature.holder
    if holder is None:
        return feature
    sessions = (*(known for known in holder.sessions if known != session), session)
    agent = (
        replace(feature.agent, conversation=session) if feature.agent and holder.spawned else feature.agent
    )
    former = tuple(known for known in feature.former_sessions if known != session)
    by_hand = feature.conversations.get("".join(holder.sessions[-1:]), DEFAULT)
    kind = agent.kind if agent and holder.spawned else by_hand
    feature = replace(feature, conversations=feature.conversations | {session: kind})
    return replace(
        feature,
        holder=replace(holder, sessions=sessions, process=process or holder.process),
        agent=agent,
        former_sessions=former,
    )


def release(feature: Feature, *, forgive: bool) -> Feature:
    """`forgive` also lets its former sessions into the main checkout again."""
    return replace(feature, holder=None, former_sessions=() if forgive else feature.former_sessions)


def post(feature: Feature, ids: tuple[str, ...]) -> Feature:
    return replace(feature, outbox=feature.outbox + ids)


def delivered(feature: Feature, ids: tuple[str, ...]) -> Feature:
    return replace(feature, outbox=tuple(id for id in feature.outbox if id not in ids))


def answer(feature: Feature, answer: Answer) -> Feature:
    return replace(feature, answer=answer)


def answer_forwarded(feature: Feature) -> Feature:
    assert feature.answer is not None
    return replace(feature, answer=replace(feature.answer, forwarded=True))
