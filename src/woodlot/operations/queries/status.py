"""`list` and `show`. Nothing here takes a lock or changes a file, so it also works in a sandbox."""

import time
from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from woodlot.model import transitions
from woodlot.model.activity import STARTUP_SECONDS, Activity, Pulse
from woodlot.model.feature import Feature, Status
from woodlot.model.lifecycle import Phase
from woodlot.model.problem import Problem
from woodlot.model.standing import World, standing, verbs
from woodlot.operations.core.caller import agent_running, live_holder
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.queries.ahead_behind import git_states
from woodlot.operations.sessions.tokens import token_use
from woodlot.operations.worktree.strays import left_running
from woodlot.store.event_log import Json
from woodlot.store.registry import Contents
from woodlot.system import clock, locks


def overview(
    fleet: Fleet, *, everything: bool = False, known: Mapping[str, Json] | None = None
) -> list[Json]:
    """Features that need a person come first, the longest wait on top. With `known`, git is not asked."""
    contents = fleet.registry.read()
    names = [name for name in contents.records if everything or not contents.is_finished(name)]
    if known is None:
        known = git_states(fleet, [contents.features[name] for name in names if name in contents.features])
    rows = [_describe(fleet, contents, name, known.get(name, {})) for name in names]
    return sorted(rows, key=lambda row: (not row["needsPerson"], row["needsPerson"] and row["waitingSince"]))


def describe(fleet: Fleet, name: str | None) -> Json:
    contents = fleet.registry.read()
    name = fleet.resolve_name(contents, name)
    feature = contents.features.get(name)
    if feature is None:
        return _describe(fleet, contents, name, {}) | {"tokens": None, "processes": []}
    return _describe(fleet, contents, name, git_states(fleet, [feature])[name]) | {
        "tokens": token_use(fleet, feature),
        "processes": [] if fleet.caller.sandboxed else msgspec.to_builtins(left_running(feature)),
    }


def describe_quickly(fleet: Fleet, name: str) -> Json:
    return _describe(fleet, fleet.registry.read(), name, {})


def _describe(fleet: Fleet, contents: Contents, name: str, from_git: Json) -> Json:
    record = contents.records[name]
    unknown = {"activity": Activity.UNKNOWN, "dirty": None, "ahead": None, "behind": None, "reviewTree": None}
    row: Json = {"name": name} | record | {"name": name} | unknown
    feature = contents.features.get(name)
    if feature is None:
        state = f"{record.get('status', 'unknown')} (another tool's)"
        return row | {"state": state, "needsPerson": False, "reason": "", "next": "", "verbs": []}
    space = Workspace(fleet, feature)
    pulse = _pulse(space)
    busy = locks.holder(fleet.home.feature_lock(name))
    row |= from_git
    seen = World(
        busy=busy.purpose if busy else "",
        missing=not space.exists,
        damage=row.pop("damage", ""),
        drifted=row.pop("drifted", False) and feature.approval is not None,
        unlanded=row.pop("unlanded", ""),
        gone=not (fleet.caller.sandboxed or agent_running(feature)),
    )
    now = standing(feature, pulse.activity, seen)
    if feature.review and feature.review.carried_over:
        row["review"] = row["review"] | msgspec.to_builtins(transitions.as_it_stands(feature.review))
    return row | {
        "activity": pulse.activity,
        "reviewTree": (feature.phase is Phase.REVIEW and feature.review and feature.review.tree) or None,
        "state": now.state,
        "needsPerson": now.needs_person,
        "reason": now.reason or pulse.reason,
        "next": now.next_command,
        "verbs": verbs(feature, now),
        "hookHeardAt": pulse.heard_at and clock.iso(pulse.heard_at),
        "hookSilent": _hook_is_silent(feature, pulse),
        "lastScreen": str(space.files.last_screen)
        if feature.status is Status.CRASHED and space.files.last_screen.exists()
        else None,
        "log": str(space.files.log),
    }


def _pulse(space: Workspace) -> Pulse:
    feature = space.feature
    pulse = space.files.pulse()
    if agent_running(feature) and feature.agent and feature.agent.process is None:
        return Pulse()  # still setting up
    if agent_running(feature) or live_holder(feature):
        return pulse
    known_to_have_stopped = feature.agent or feature.holder is None or feature.holder.process
    return replace(pulse, activity=Activity.STOPPED, reason="") if known_to_have_stopped else pulse


def _hook_is_silent(feature: Feature, pulse: Pulse) -> bool:
    """The agent has been running for a while, and its hook has not been heard from since it started."""
    hookless = feature.agent is not None and not feature.agent.hooked
    if feature.holder is None or hookless or pulse.heard_at is not None or not live_holder(feature):
        return False
    return time.time() - (pulse.launched_at or clock.epoch(feature.holder.since)) > STARTUP_SECONDS


def longest_waiting(fleet: Fleet) -> Feature:
    """Inside a worktree, its own feature."""
    contents = fleet.registry.read()
    running = (
        contents.features[row["name"]] for row in overview(fleet, known={}) if "attach" in row["verbs"]
    )
    if feature := fleet.here(contents) or next(running, None):
        return feature
    raise Problem("no agent is running", hint="woodlot list")
