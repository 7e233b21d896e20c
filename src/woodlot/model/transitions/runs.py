"""Transitions for a feature's agent: its runs, its hold on the feature, and its messages."""

from typing import NamedTuple

from msgspec.structs import replace

from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.record import Agent, Answer, Feature, HeldReply, Holder, Need, Process, Status
from woodlot.model.sessions.known_clients import DEFAULT
from woodlot.model.transitions.blocks import block, unblock


class Run(NamedTuple):
    """The runner's process and the tmux session of one launch of an agent."""

    runner: Process
    tmux_socket: str
    tmux_session: str
    tmux_session_id: str
    hooked: bool


def _current_session(holder: Holder | None) -> str:
    """Return the holder's latest session id, or "" if there is none."""
    if holder is None or not holder.sessions:
        return ""
    return holder.sessions[-1]


def agent_to_resume(feature: Feature, *, fresh: bool, kind: str) -> Agent:
    """Return the agent that `resume` should launch. With `fresh` or a `kind`, it begins a new conversation."""
    agent = feature.agent
    if agent is None:  # any agent that it had was started by hand
        session = _current_session(feature.holder)
        agent = Agent(feature.conversations.get(session, DEFAULT), conversation=session)
    if kind and kind != agent.kind:
        # The arguments are dropped, because they were for the other client.
        return Agent(kind, unattended=agent.unattended, confined=agent.confined, confine=agent.confine)
    if fresh or kind:
        return replace(agent, conversation="")
    return agent


def with_kind(agent: Agent, kind: str) -> Agent:
    """Return the agent with another client."""
    return replace(agent, kind=kind)


def with_confine_flag(agent: Agent, confine: str) -> Agent:
    """Record on the agent what a flag chose for its sandbox: always or never. An empty choice changes nothing."""
    return replace(agent, confine=confine) if confine else agent


def confined_unless(agent: Agent, reason: str) -> Agent:
    """Mark the agent as confined, or as unconfined if there is a `reason`."""
    confine = agent.confine or "settings"
    return replace(agent, confine=confine, confined=not reason, unconfined_because=reason, own_sandbox="")


def in_own_sandbox(agent: Agent, reason: str) -> Agent:
    """Mark the agent as using its client's sandbox in place of woodlot's."""
    return replace(confined_unless(agent, reason), own_sandbox="used")


def without_own_sandbox(agent: Agent) -> Agent:
    """Mark the agent as confined, with its client's sandbox switched off."""
    return replace(confined_unless(agent, ""), own_sandbox="off")


def lose_sandbox(feature: Feature, reason: str) -> Feature:
    """Record that the agent runs unconfined after all, because its sandbox failed when it was tried."""
    assert feature.agent is not None
    return replace(feature, agent=confined_unless(feature.agent, reason))


def in_terminal(agent: Agent, *, foreground: bool) -> Agent:
    """Record whether the agent runs in its caller's terminal, and not in tmux."""
    return replace(agent, foreground=foreground)


def launch(feature: Feature, agent: Agent, run: Run, now: str) -> Feature:
    """Record that a run of the agent has begun, and make the agent the feature's holder."""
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
        sessions = (agent.conversation,) if agent.conversation else ()
        feature = hold(feature, Holder(sessions, now, spawned=True), agent.kind)
    return replace(
        clear_crash(feature),
        agent=agent,
        awaits_slot=False,
        held_reply=None,
        limited_until=0,
        tmux_session=run.tmux_session,
        tmux_session_id=run.tmux_session_id,
    )


def begin_conversation(feature: Feature, conversation: str) -> Feature:
    """Record the id of the agent's new conversation.

    The id is empty for a client that chooses it by itself, and whose hook reports it later.
    """
    assert feature.agent is not None
    feature = replace(feature, agent=replace(feature.agent, conversation=""))
    return add_session(feature, conversation) if conversation else feature


def record_process(feature: Feature, process: Process | None, *, holder_alive: bool) -> Feature:
    """Record the process of the agent that has just started."""
    assert feature.agent is not None
    holder = feature.holder
    # If the holder is alive, its hook has already reported its process.
    if holder and not holder_alive:
        holder = replace(holder, process=process)
    return replace(feature, agent=replace(feature.agent, process=process), holder=holder)


def begin_stop(feature: Feature) -> Feature:
    """Record that a running agent was asked to stop, so that its exit is not taken for a crash."""
    agent = feature.agent
    if agent is None or agent.runner is None:
        return feature
    return replace(feature, agent=replace(agent, stopping=True))


def end_run(feature: Feature, exit_code: int | None, now: str) -> Feature:
    """Record that the agent's run is over.

    Unless the agent was asked to stop, any exit code but 0 is a crash, and an exit before `ready` blocks the
    feature.
    """
    agent = feature.agent
    if agent is None or agent.runner is None:
        return feature
    ended = replace(agent, runner=None, process=None, stopping=False, exit_code=exit_code)
    feature = replace(unblock(feature, Need.INPUT), agent=ended)
    if agent.stopping or not feature.open:
        return feature
    if exit_code != 0:
        return replace(feature, status=Status.CRASHED, waiting_since=now)
    if feature.phase is Phase.IMPLEMENTING and feature.block is None and not feature.awaits_slot:
        return block(feature, Need.AGENT, "the agent exited before it was ready", now)
    return feature


def lose_run(feature: Feature, now: str) -> Feature:
    """End a run whose agent and runner have both vanished without recording an exit."""
    feature = end_run(feature, None, now)
    if feature.agent is None:
        return feature
    return replace(feature, agent=replace(feature.agent, vanished=True))


def count_automatic_resume(feature: Feature) -> Feature:
    """Count one more time that woodlot has resumed the agent by itself."""
    agent = feature.agent
    if agent is None:
        return feature
    return replace(feature, agent=replace(agent, automatic_resumes=agent.automatic_resumes + 1))


def set_awaiting_slot(feature: Feature, waits: bool) -> Feature:
    """Record whether the feature's feedback waits for a free slot under max_agents."""
    return replace(feature, awaits_slot=waits, held_reply=feature.held_reply if waits else None)


def hold_reply(feature: Feature, reply: HeldReply) -> Feature:
    """Keep a reply to the agent's dialog until there is a slot for it."""
    return replace(feature, held_reply=reply)


def set_usage_limit(feature: Feature, until: float) -> Feature:
    """Record when the agent's usage limit lifts, or 0 if it is not at one."""
    return replace(feature, limited_until=until)


def clear_crash(feature: Feature) -> Feature:
    """Clear the crashed status, and any block that the last run caused, before an agent runs again."""
    feature = replace(
        unblock(feature, Need.AGENT, Need.INPUT),
        notified=tuple(key for key in feature.notified if key != "crash"),
    )
    if feature.status is not Status.CRASHED:
        return feature
    return replace(feature, status=Status.BLOCKED if feature.block else Status.ACTIVE)


def hold(feature: Feature, holder: Holder, kind: str) -> Feature:
    """Hand the feature to a new holder. The sessions of the old one stay barred from the main checkout."""
    earlier = feature.former_sessions
    if feature.holder:
        earlier += feature.holder.sessions
    former = tuple(session for session in earlier if session not in holder.sessions)
    conversations = dict.fromkeys(holder.sessions, kind) | feature.conversations
    return replace(feature, holder=holder, former_sessions=former, conversations=conversations)


def add_session(feature: Feature, session: str, process: Process | None = None) -> Feature:
    """Make this session id the holder's current one. A spawned agent will also be resumed with it."""
    holder = feature.holder
    if holder is None:
        return feature

    agent = feature.agent
    if agent and holder.spawned:
        agent = replace(agent, conversation=session)
        kind = agent.kind
    else:
        kind = feature.conversations.get(_current_session(holder), DEFAULT)

    other_sessions = tuple(other for other in holder.sessions if other != session)
    return replace(
        feature,
        holder=replace(holder, sessions=(*other_sessions, session), process=process or holder.process),
        agent=agent,
        former_sessions=tuple(other for other in feature.former_sessions if other != session),
        conversations=feature.conversations | {session: kind},
    )


def release(feature: Feature, *, forgive: bool) -> Feature:
    """End the current hold. With `forgive`, former sessions are also let into the main checkout again."""
    return replace(feature, holder=None, former_sessions=() if forgive else feature.former_sessions)


def post(feature: Feature, ids: tuple[str, ...]) -> Feature:
    """Add these messages to the agent's outbox."""
    return replace(feature, outbox=feature.outbox + ids)


def delivered(feature: Feature, ids: tuple[str, ...]) -> Feature:
    """Remove these messages from the agent's outbox."""
    return replace(
        feature, outbox=tuple(message_id for message_id in feature.outbox if message_id not in ids)
    )


def record_answer(feature: Feature, outcome: Answer) -> Feature:
    """Record the outcome of the agent's last request."""
    return replace(feature, answer=outcome)


def answer_forwarded(feature: Feature) -> Feature:
    """Record that the outcome of the agent's last request was sent to it as a message."""
    assert feature.answer is not None
    return replace(feature, answer=replace(feature.answer, forwarded=True))
