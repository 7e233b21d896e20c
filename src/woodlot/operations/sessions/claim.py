"""Binding an agent's session to a feature, and freeing it."""

from msgspec.structs import replace

from woodlot.model import transitions
from woodlot.model.feature import Feature, Holder, Process
from woodlot.model.names import command
from woodlot.model.problem import Problem
from woodlot.operations.core.caller import agent_running, live_holder
from woodlot.operations.core.fleet import Fleet
from woodlot.system import clock


def claim(fleet: Fleet, feature: Feature) -> Feature:
    caller = fleet.caller
    if caller.held and caller.held.id == feature.id:
        return feature
    caller.permit("claim", feature)
    if not caller.session:
        raise Problem(
            "claim binds an agent's session to a feature, and this shell is not in one",
            hint=f"have the agent run it, or start one with `{command('resume', feature.name)}`",
        )
    return bind(fleet, feature, caller.session, caller.process)


def claim_for_caller(fleet: Fleet, feature: Feature) -> Feature:
    """An agent that makes or adopts a feature holds it. For a person this does nothing."""
    return (
        bind(fleet, feature, fleet.caller.session, fleet.caller.process) if fleet.caller.session else feature
    )


def bind(fleet: Fleet, feature: Feature, session: str, process: Process | None) -> Feature:
    """Take a feature that is free, or whose holder has died."""

    def taken(feature: Feature) -> Feature:
        holder = feature.holder
        if holder and session in holder.sessions:
            return feature
        if not feature.open:
            raise Problem(f"{feature.name} is {feature.status}", hint="woodlot new NAME")
        # A holder whose process is not known may well be alive.
        if holder and (
            agent_running(feature) or live_holder(feature) or not (holder.spawned or holder.process)
        ):
            raise Problem(
                f"another agent is working on {feature.name}", hint="start your own with `woodlot new NAME`"
            )
        return transitions.hold(feature, Holder((session,), clock.now(), process))

    return fleet.update(feature, taken)


def release(fleet: Fleet, feature: Feature) -> Feature:
    fleet.caller.permit("release", feature)
    spawned = feature.holder is not None and feature.holder.spawned
    if spawned and fleet.caller.is_agent:
        raise Problem(
            "an agent that woodlot spawned holds its feature for good", hint="woodlot ready -m MESSAGE"
        )
    if agent_running(feature):
        raise Problem(f"the agent of {feature.name} is running", hint=command("stop", feature.name))
    former = feature.former_sessions if fleet.caller.is_agent else ()
    return fleet.update(feature, lambda now: replace(now, holder=None, former_sessions=former))


def follow_session(fleet: Fleet, feature: Feature, session: str, process: Process | None) -> None:
    """The holder has a new session id or a new process, after `/clear`, a fork or a resume."""
    fleet.update(feature, lambda now: transitions.add_session(now, session, process))
