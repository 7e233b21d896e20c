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


class Caller(NamedTuple):
    actor: Actor
    session: str = ""
    process: Process | None = None
    held: Feature | None = None
    sandboxed: bool = False  # it cannot see the other processes, so it must not judge or start any
    only_looks: bool = False

    @property
    def is_agent(self) -> bool:
        return self.actor.kind == "agent"

    def permit(self, verb: str, feature: Feature | None = None) -> None:
        """Refuse what this caller may not do."""
        if self.actor.kind == "woodlot" and verb not in BY_WOODLOT:
            raise NotPermitted(f"woodlot does not `{verb}` by itself", hint="run it yourself")
        if self.only_looks:
            raise NotPermitted(
                f"`{verb}` needs a person, and this is a reviewing agent", hint="say it in your last message"
            )
        held = self.held.name if self.held else None
        own = feature is None or (self.held is not None and feature.id == self.held.id)
        about = feature.name if feature and not own else None
        if self.is_agent and (refused := refusal(verb, held, about)):
            raise NotPermitted(refused[0], hint=refused[1])


def identify_caller(context: Context, features: Iterable[Feature]) -> Caller:
    env, home = context.env, context.home.path
    if context.origin is Origin.WOODLOT:
        return Caller(Actor("woodlot", "woodlot", context.via))
    if context.origin is Origin.PERSON:
        return Caller(_person(context))
    session = next(filter(None, (env.get(known.session) for known in CLIENTS.values())), "")
    pid = next(filter(None, (env.get(known.pid) for known in CLIENTS.values())), "")
    process = processes.identify(int(pid)) if pid.isdecimal() else None
    holding = {feature.key: feature for feature in features if feature.holder}
    # Markers can be unset, so ancestry counts too.
    lineage = cache(lambda: [process, *processes.ancestors()])
    entry = held_by(
        list(map(entry_of, holding.values())),
        env,
        session,
        lambda entry: (holder := live_holder(holding[entry.key])) is not None and holder in lineage(),
    )
    held = holding[entry.key] if entry else None
    marks = [client for marker, client in MARKERS.items() if env.get(marker)]
    client = next(filter(None, marks), client_of(held) if held else "unknown")
    actor = Actor("agent", client, context.via) if held or marks else _person(context)
    spawned = held is not None and held.key == env.get("WOODLOT_FEATURE")
    # In a pid namespace of its own, a shell cannot see the agent that runs it.
    hidden = (bool(pid) and process is None) or (spawned and held is not None and not agent_running(held))
    confined = CONFINED in env or (home.exists() and not os.access(home, os.W_OK))
    return Caller(actor, session, process, held, sandboxed=hidden or confined, only_looks=REVIEWER in env)


def session_of(caller: Caller) -> tuple[str, Process | None]:
    """What an agent would hold a feature by. A client that tells its shell no session is known by its process."""
    client = caller.actor.name
    if caller.session or not caller.is_agent or client not in CLIENTS:
        return caller.session, caller.process
    process = caller.process or next(
        (above for above in processes.ancestors() if _runs_client(above, client)), None
    )
    return (f"{client}-{process.pid}-{process.started}" if process else ""), process


def _runs_client(process: Process, client: str) -> bool:
    """Its name is the program, or the script that an interpreter is given. A shell's command may mention it too."""
    words = processes.arguments(process)
    named = [word for word in words if not word.startswith("-")][: 1 if "-c" in words else 2]
    return any(re.search(rf"(^|/)\.?{client}\b[^/]*(/(dist|bundle)/[^/]*)?$", word) for word in named)


def _person(context: Context) -> Actor:
    name = context.env.get("USER") or context.env.get("LOGNAME", "")
    with suppress(KeyError):  # a container's user may have no name
        name = name or pwd.getpwuid(os.getuid()).pw_name
    return Actor("person", printable(name) or str(os.getuid()), context.via)


def client_of(feature: Feature) -> str:
    """The kind of agent that holds a feature."""
    holder = feature.holder
    if holder and holder.sessions and not holder.spawned:
        return feature.conversations.get(holder.sessions[-1], "unknown")
    return feature.agent.kind if feature.agent else "unknown"


def live_holder(feature: Feature) -> Process | None:
    process = feature.holder.process if feature.holder else None
    return process if processes.alive(process) else None


def agent_running(feature: Feature) -> bool:
    """Whether the agent that woodlot launched is running, or being set up."""
    agent = feature.agent
    return agent is not None and (processes.alive(agent.runner) or processes.alive(agent.process))
