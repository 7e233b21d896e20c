"""Who is running this command: a person, or an agent and the feature that it holds."""

import os
import pwd
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from woodlot.model.errors import NotPermitted
from woodlot.model.features.history import Actor
from woodlot.model.features.record import Feature, Process
from woodlot.model.guard.index_entry import held_by
from woodlot.model.guard.permissions import BY_WOODLOT, MARKERS, REVIEWER, refusal
from woodlot.model.sessions.known_clients import CLIENTS
from woodlot.model.shared_names import CONFINED
from woodlot.model.text import printable
from woodlot.operations.core.context import Context, Origin
from woodlot.store.guard_index import entry_of
from woodlot.system import processes
from woodlot.system.environment import Environment


class Caller(NamedTuple):
    """The person, agent or woodlot process that is running a command."""

    actor: Actor
    session: str = ""
    process: Process | None = None
    held: Feature | None = None  # the feature that the calling agent holds
    sandboxed: bool = False  # it cannot see the other processes, so it must not judge or start any
    is_reviewer: bool = False  # an agent that gives a second opinion, and may change nothing

    @property
    def is_agent(self) -> bool:
        return self.actor.kind == "agent"

    def permit(self, verb: str, feature: Feature | None = None) -> None:
        """Raise NotPermitted unless this caller may run `verb`, on `feature` if one is given."""
        if self.actor.kind == "woodlot" and verb not in BY_WOODLOT:
            raise NotPermitted(f"woodlot does not `{verb}` by itself", hint="run it yourself")
        if self.is_reviewer:
            raise NotPermitted(
                f"`{verb}` needs a person, and this is a reviewing agent", hint="say it in your last message"
            )
        if not self.is_agent:
            return

        held_name = self.held.name if self.held else None
        is_own = feature is None or (self.held is not None and feature.lead_id == self.held.id)
        other_name = feature.name if feature and not is_own else None
        refused = refusal(verb, held_name, other_name)
        if refused:
            raise NotPermitted(refused[0], hint=refused[1])


def identify_caller(context: Context, features: Iterable[Feature]) -> Caller:
    """Work out who is calling, and which of `features` they hold, from their variables and parent processes."""
    if context.origin is Origin.WOODLOT:
        return Caller(Actor("woodlot", "woodlot", context.via))
    if context.origin is Origin.PERSON:
        return Caller(_person_actor(context))

    env = context.env
    session = _first_value(env, [client.session for client in CLIENTS.values()])
    pid = _first_value(env, [client.pid for client in CLIENTS.values()])
    process = processes.identify(int(pid)) if pid.isdecimal() else None
    held = _held_feature(features, env, session, process)
    actor = _shell_actor(context, held)

    # In a pid namespace of its own, a shell cannot see the agent that runs it.
    agent_is_hidden = bool(pid) and process is None
    if not agent_is_hidden and held is not None and held.key == env.get("WOODLOT_FEATURE"):
        agent_is_hidden = not agent_running(held)
    home = context.home.path
    is_confined = CONFINED in env or (home.exists() and not os.access(home, os.W_OK))
    sandboxed = agent_is_hidden or is_confined
    return Caller(actor, session, process, held, sandboxed=sandboxed, is_reviewer=REVIEWER in env)


def _first_value(env: Environment, names: Iterable[str]) -> str:
    """Return the value of the first of these variables that is not empty, or ""."""
    for name in names:
        if env.get(name):
            return env[name]
    return ""


def _held_feature(
    features: Iterable[Feature], env: Environment, session: str, process: Process | None
) -> Feature | None:
    """Return the feature that the calling agent holds, if any."""
    held_features = {feature.key: feature for feature in features if feature.holder}

    @cache
    def lineage() -> list[Process | None]:
        return [process, *processes.ancestors()]

    # An agent can unset its variables, so being a descendant of the holder counts too.
    def descends_from_holder(key: str) -> bool:
        holder = live_holder(held_features[key])
        return holder is not None and holder in lineage()

    entries = [entry_of(feature) for feature in held_features.values()]
    entry = held_by(entries, env, session, lambda candidate: descends_from_holder(candidate.key))
    return held_features[entry.key] if entry else None


def _shell_actor(context: Context, held: Feature | None) -> Actor:
    """Return an agent if the shell has a client's marker variable or holds a feature, or else a person."""
    marked_clients = [client for marker, client in MARKERS.items() if context.env.get(marker)]
    if not (held or marked_clients):
        return _person_actor(context)
    for client in marked_clients:
        if client:
            return Actor("agent", client, context.via)
    return Actor("agent", client_of(held) if held else "unknown", context.via)


def session_of(caller: Caller) -> tuple[str, Process | None]:
    """Return the session id and the process by which the caller would hold a feature.

    If a client gives its shell no session id, one is made up from the client's process.
    """
    client = caller.actor.name
    if caller.session or not caller.is_agent or client not in CLIENTS:
        return caller.session, caller.process
    process = caller.process or _client_ancestor(client)
    if process is None:
        return "", None
    return f"{client}-{process.pid}-{process.started}", process


def _client_ancestor(client: str) -> Process | None:
    """Return the nearest ancestor of this process that runs that client."""
    for ancestor in processes.ancestors():
        if _runs_client(ancestor, client):
            return ancestor
    return None


def _runs_client(process: Process, client: str) -> bool:
    """Whether the process's program, or the script that it interprets, is named after the client."""
    words = processes.arguments(process)
    operands = [word for word in words if not word.startswith("-")]
    # The command of `sh -c` may mention the client without being it.
    candidates = operands[:1] if "-c" in words else operands[:2]
    pattern = rf"(^|/)\.?{client}\b[^/]*(/(dist|bundle)/[^/]*)?$"
    return any(re.search(pattern, word) for word in candidates)


def _person_actor(context: Context) -> Actor:
    """Return the calling person, named by their login name or else their user id."""
    name = context.env.get("USER") or context.env.get("LOGNAME", "")
    with suppress(KeyError):  # a container's user may have no name
        name = name or pwd.getpwuid(os.getuid()).pw_name
    return Actor("person", printable(name) or str(os.getuid()), context.via)


def client_of(feature: Feature) -> str:
    """Return the kind of agent that holds the feature, or "unknown"."""
    holder = feature.holder
    if holder and holder.sessions and not holder.spawned:
        return feature.conversations.get(holder.sessions[-1], "unknown")
    return feature.agent.kind if feature.agent else "unknown"


def live_holder(feature: Feature) -> Process | None:
    """Return the process that holds the feature, if it is known and still running."""
    process = feature.holder.process if feature.holder else None
    return process if processes.alive(process) else None


def agent_running(feature: Feature) -> bool:
    """Whether the agent that woodlot launched is running, or being set up."""
    agent = feature.agent
    return agent is not None and (processes.alive(agent.runner) or processes.alive(agent.process))
