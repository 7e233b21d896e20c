"""Running one of woodlot's usual commands for a feature on its host."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from woodlot.model.errors import ForwardedError, WoodlotError
from woodlot.model.features.history import HistoryEntry
from woodlot.model.features.record import Feature
from woodlot.model.guard.permissions import ON_ITS_OWN_FEATURE
from woodlot.model.hosts.messages import Inquiry, Message, Report
from woodlot.model.results import Done, Result
from woodlot.model.sessions import prompts
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.hosts import clones
from woodlot.operations.hosts.connection import PATIENCE, Connection, connection_to
from woodlot.operations.hosts.notices import tell_host
from woodlot.operations.hosts.reports import inquire, take_in
from woodlot.operations.hosts.views import in_our_words
from woodlot.system import files
from woodlot.system.ssh import Ssh

_REPEAT_WITHIN = 600  # seconds; after that, the same text is another message


class _Said(Result, frozen=True):
    summary: str = ""


def look_up(fleet: Fleet, twin: Feature, verb: str) -> Any:
    return connection_to(fleet, twin.host).woodlot(verb, "--", twin.id, timeout=PATIENCE)


def carry_out(fleet: Fleet, twin: Feature, verb: str, *texts: str, **options: object) -> Any:
    """Returns its JSON. An option that is true is a flag, one that is false is left out, and a tuple is repeated."""
    link = connection_to(fleet, twin.host)
    _bring_up_to_date(link, twin, base_too=verb == "update")
    flags = [
        f"--{name.replace('_', '-')}" + ("" if one is True else f"={one}")
        for name, value in options.items()
        for one in (value if isinstance(value, tuple) else [value] * bool(value))
    ]
    with _asking(link, twin):
        reply = link.woodlot(verb, *flags, "--", twin.id, *texts)
    fleet.record(twin, verb, anyway=bool(options.get("anyway")))
    with suppress(WoodlotError):  # it is done, and the next look will show that
        inquire(link, Inquiry([twin.id], "detail"))
    wake_supervisor(fleet)
    reply = reply[0] if isinstance(reply, list) else reply
    for warning in link.read(reply, _Said).warnings:
        fleet.warn(in_our_words(fleet, twin, warning))
    return reply


def send_once(fleet: Fleet, twin: Feature, text: str, *, wait: bool) -> str:
    """Until the host has answered, the same text keeps its id, by which the host knows a repeat."""
    prompts.check_text(text, "the message")
    link, own = connection_to(fleet, twin.host), fleet.files(twin)
    _bring_up_to_date(link, twin, base_too=False)
    message_id = (
        files.read_text(own.sending)
        if time.time() - files.modified_at(own.sending) < _REPEAT_WITHIN
        else None
    )
    if not message_id or files.read_bytes(own.message(message_id).text) != text.encode():
        files.write_atomically(own.sending, (message_id := own.save_message(text)).encode())
    try:
        with _asking(link, twin):
            report = link.guest("deliver", Message(twin.id, message_id, text, wait), Report)
    except ForwardedError:
        own.sending.unlink(missing_ok=True)
        raise
    own.sending.unlink(missing_ok=True)
    fleet.record(twin, "send")
    take_in(link, report, "detail")
    return message_id


def _bring_up_to_date(link: Connection, twin: Feature, *, base_too: bool) -> None:
    workspace = Workspace(link.fleet, link.fleet.current(twin))
    try:
        if base_too or workspace.feature.owed or not clones.has_settings(link, clones.supplies(workspace)):
            tell_host(workspace)
    except ForwardedError as refusal:  # the command at hand may be the one that mends it
        link.fleet.warn(refusal.message)


@contextmanager
def _asking(link: Connection, twin: Feature) -> Iterator[None]:
    try:
        with link.fleet.report.running(f"Asking {link.name}"):
            yield
    except ForwardedError as refusal:
        with suppress(WoodlotError):
            inquire(link, Inquiry([twin.id]))
        refusal.message = in_our_words(link.fleet, twin, refusal.message)
        refusal.hint = in_our_words(link.fleet, twin, refusal.hint)
        raise


def done(fleet: Fleet, twin: Feature, verb: str, *texts: str, **options: object) -> Done:
    """For a command that changes the feature."""
    reply = carry_out(fleet, twin, verb, *texts, **options)
    summary = connection_to(fleet, twin.host).read(reply, _Said).summary
    return Done(fleet.current(twin), in_our_words(fleet, twin, summary))


def agents_deeds(fleet: Fleet, twin: Feature) -> list[HistoryEntry]:
    """What was asked from here is on record here, with who really asked."""
    try:
        deeds = connection_to(fleet, twin.host).read(look_up(fleet, twin, "history"), list[HistoryEntry])
    except WoodlotError as problem:
        fleet.warn(f"{problem.message}, so this lacks what its agent did")
        return []
    return [deed for deed in deeds if deed.actor.kind == "agent" and deed.action in ON_ITS_OWN_FEATURE]


@operation("run")
def running_on_host(
    fleet: Fleet, twin: Feature, args: Sequence[str], *, base: bool, terminal: bool
) -> list[str]:
    """The command that runs `args` in its worktree."""
    link = connection_to(fleet, twin.host)
    script = link.script("run", *["--base"] * base, twin.id, "--", *args)
    return Ssh(link.host.destination, fleet.env, may_ask=terminal).command(script, terminal=terminal)
