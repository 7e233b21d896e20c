"""Binding an agent's session to a feature, and freeing it."""

from woodlot.model.errors import BadInput, Busy, NotPermitted, WrongState
from woodlot.model.features.history import Actor
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Holder, Process
from woodlot.model.guard.permissions import JOB
from woodlot.model.results import Done
from woodlot.model.transitions import runs
from woodlot.operations.core.caller import agent_running, live_holder, session_of
from woodlot.operations.core.fleet import Fleet, on_host_error
from woodlot.operations.core.operation import operation
from woodlot.system import clock


def _caller_holds(fleet: Fleet, feature: Feature) -> bool:
    return fleet.caller.held is not None and fleet.caller.held.id == feature.id


@operation("claim", unless=_caller_holds)
def claim(fleet: Fleet, feature: Feature) -> Done:
    """Make the calling agent's session the holder of the feature, unless it is already."""
    if not _caller_holds(fleet, feature):
        feature = _bind_caller(fleet, feature)
    return Done(feature, f"This session holds {feature.name}. Work in {feature.worktree}")


def _bind_caller(fleet: Fleet, feature: Feature) -> Feature:
    """Make the calling agent the feature's holder. Raise if the caller is not in an agent's session."""
    session, process = session_of(fleet.caller)
    if not session:
        raise BadInput(
            "claim binds an agent's session to a feature, and this shell is not in one",
            hint=f"have the agent run it, or start one with `{command('resume', feature.name)}`",
        )
    return bind(fleet, feature, session, process, fleet.caller.actor.name, did="claim")


def claim_for_caller(fleet: Fleet, feature: Feature) -> Feature:
    """Make the calling agent the holder of a feature that it has made or adopted. For a person, do nothing."""
    session, process = session_of(fleet.caller)
    return bind(fleet, feature, session, process, fleet.caller.actor.name) if session else feature


@operation(JOB)
def claim_by_first_edit(
    fleet: Fleet, feature: Feature, session: str, process: Process | None, client: str
) -> None:
    """Make a session the holder of the feature whose files it has begun to edit."""
    with fleet.acting_for(Actor("agent", client, fleet.context.via)):
        bind(fleet, feature, session, process, client, did="claim")


def bind(
    fleet: Fleet, feature: Feature, session: str, process: Process | None, client: str, did: str = ""
) -> Feature:
    """Make the session the feature's holder, if the feature is free or its holder has died."""
    if feature.host:
        raise on_host_error(feature)

    def with_holder(feature: Feature) -> Feature:
        holder = feature.holder
        if holder and session in holder.sessions:
            return feature
        if not feature.open:
            raise WrongState(
                f"{feature.name} is {feature.status}", hint="start your own with `woodlot new NAME`"
            )
        # A holder whose process is not known may well be alive.
        if holder and (
            agent_running(feature) or live_holder(feature) or not (holder.spawned or holder.process)
        ):
            raise Busy(
                f"another agent is working on {feature.name}", hint="start your own with `woodlot new NAME`"
            )
        return runs.hold(feature, Holder((session,), clock.now(), process), client)

    return fleet.update(feature, with_holder, did=did)


@operation("release")
def release(fleet: Fleet, feature: Feature) -> Done:
    """Free the feature from the session that holds it."""
    spawned = feature.holder is not None and feature.holder.spawned
    if spawned and fleet.caller.is_agent:
        raise NotPermitted(
            "an agent that woodlot spawned cannot release its feature",
            hint="when the work is done, run `woodlot ready -m MESSAGE`",
        )
    if agent_running(feature):
        raise WrongState(f"the agent of {feature.name} is running", hint=command("stop", feature.name))

    feature = fleet.update(
        feature,
        lambda current: runs.release(current, forgive=not fleet.caller.is_agent),
        did="release" if feature.holder else "",
    )
    return Done(feature, f"No session holds {feature.name} now")


@operation(JOB)
def follow_session(fleet: Fleet, feature: Feature, session: str, process: Process | None) -> None:
    """Record the holder's new session id or process, after `/clear`, a fork or a resume."""
    fleet.update(feature, lambda current: runs.add_session(current, session, process))
