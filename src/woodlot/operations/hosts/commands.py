"""Running one of woodlot's usual commands for a feature on its host."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from woodlot.model.authority import ON_ITS_OWN_FEATURE
from woodlot.model.feature import Feature
from woodlot.model.history import Deed
from woodlot.model.hosts import Inquiry
from woodlot.model.problem import PassedOn, Problem
from woodlot.model.results import Done, Result
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.hosts.link import PATIENCE, link_to
from woodlot.operations.hosts.notices import tell_host
from woodlot.operations.hosts.reports import inquire
from woodlot.operations.hosts.views import in_our_words
from woodlot.system.ssh import Ssh


class _Said(Result, frozen=True):
    summary: str = ""


def look_up(fleet: Fleet, twin: Feature, verb: str) -> Any:
    return link_to(fleet, twin.host).woodlot(verb, "--", twin.id, timeout=PATIENCE)


def carry_out(fleet: Fleet, twin: Feature, verb: str, *texts: str, **options: object) -> Any:
    """Returns its JSON. An option that is true is a flag, one that is false is left out, and a tuple is repeated."""
    link = link_to(fleet, twin.host)
    if fleet.current(twin).owed:
        tell_host(Workspace(fleet, twin))
    flags = [
        f"--{name.replace('_', '-')}" + ("" if one is True else f"={one}")
        for name, value in options.items()
        for one in (value if isinstance(value, tuple) else [value] * bool(value))
    ]
    try:
        with fleet.report.running(f"Asking {link.name}"):
            reply = link.woodlot(verb, *flags, "--", twin.id, *texts)
    except PassedOn as refusal:
        with suppress(Problem):
            inquire(link, Inquiry([twin.id]))
        refusal.message, refusal.hint = (
            in_our_words(fleet, twin, text) for text in (refusal.message, refusal.hint)
        )
        raise
    fleet.record(twin, verb, anyway=bool(options.get("anyway")))
    with suppress(Problem):  # it is done, and the next look will show that
        inquire(link, Inquiry([twin.id], "detail"))
    wake_supervisor(fleet)
    reply = reply[0] if isinstance(reply, list) else reply
    for warning in link.read(reply, _Said).warnings:
        fleet.warn(in_our_words(fleet, twin, warning))
    return reply


def done(fleet: Fleet, twin: Feature, verb: str, *texts: str, **options: object) -> Done:
    """For a command that changes the feature."""
    reply = carry_out(fleet, twin, verb, *texts, **options)
    summary = link_to(fleet, twin.host).read(reply, _Said).summary
    return Done(fleet.current(twin), in_our_words(fleet, twin, summary))


def agents_deeds(fleet: Fleet, twin: Feature) -> list[Deed]:
    """What was asked from here is on record here, with who really asked."""
    try:
        deeds = link_to(fleet, twin.host).read(look_up(fleet, twin, "history"), list[Deed])
    except Problem as problem:
        fleet.warn(f"{problem.message}, so this lacks what its agent did")
        return []
    return [deed for deed in deeds if deed.actor.kind == "agent" and deed.action in ON_ITS_OWN_FEATURE]


@operation("run")
def running_on_host(
    fleet: Fleet, twin: Feature, args: Sequence[str], *, base: bool, terminal: bool
) -> list[str]:
    """The command that runs `args` in its worktree."""
    link = link_to(fleet, twin.host)
    script = link.script("run", *["--base"] * base, twin.id, "--", *args)
    return Ssh(link.host.destination, fleet.env, may_ask=terminal).command(script, terminal=terminal)
