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
from woodlot.operations.hosts.connection import QUICK_TIMEOUT, Connection, connection_to
from woodlot.operations.hosts.notices import tell_host
from woodlot.operations.hosts.reports import apply_report, request_report
from woodlot.operations.hosts.views import localize_message
from woodlot.store.feature_files import FeatureFiles
from woodlot.system import files
from woodlot.system.ssh import Ssh

_REPEAT_WITHIN = 600  # seconds; after that, the same text is a new message


class _CommandResult(Result, frozen=True):
    """The fields that the results of all commands may have: a summary, and warnings."""

    summary: str = ""


def query_host(fleet: Fleet, feature: Feature, verb: str) -> Any:
    """Run a read-only command for the feature on its host, and return its JSON."""
    return connection_to(fleet, feature.host).woodlot(verb, "--", feature.id, timeout=QUICK_TIMEOUT)


def run_on_host(fleet: Fleet, feature: Feature, verb: str, *arguments: str, **options: object) -> Any:
    """Run a command that changes the feature on its host, update the local record, and return the command's JSON.

    Each keyword becomes an option of the command, as `_as_flags` describes.
    """
    connection = connection_to(fleet, feature.host)
    _sync_host(connection, feature, push_base=verb == "update")
    with _calling_host(connection, feature):
        reply = connection.woodlot(verb, *_as_flags(options), "--", feature.id, *arguments)

    fleet.record(feature, verb, anyway=bool(options.get("anyway")))
    with suppress(WoodlotError):  # the command has succeeded, and the next report will show that
        request_report(connection, Inquiry([feature.id], "detail"))
    wake_supervisor(fleet)

    if isinstance(reply, list):  # from a command that takes several features
        reply = reply[0]
    for warning in connection.read(reply, _CommandResult).warnings:
        fleet.warn(localize_message(fleet, feature, warning))
    return reply


def run_on_host_with_summary(
    fleet: Fleet, feature: Feature, verb: str, *arguments: str, **options: object
) -> Done:
    """Run a command that changes the feature on its host, and return the new local record with the host's summary."""
    reply = run_on_host(fleet, feature, verb, *arguments, **options)
    summary = connection_to(fleet, feature.host).read(reply, _CommandResult).summary
    return Done(fleet.current(feature), localize_message(fleet, feature, summary))


def _as_flags(options: dict[str, object]) -> list[str]:
    """Turn keywords into options. True is a bare flag, an empty or false value is left out, and a tuple repeats."""
    flags = []
    for name, value in options.items():
        if not value:
            continue
        flag = f"--{name.replace('_', '-')}"
        items = value if isinstance(value, tuple) else (value,)
        for item in items:
            flags.append(flag if item is True else f"{flag}={item}")
    return flags


def send_message_once(fleet: Fleet, feature: Feature, text: str, *, wait: bool) -> str:
    """Send a message to a hosted feature's agent, and return its id. With `wait`, return once the agent has it.

    If the call is cut off, sending the same text again does not deliver it twice.
    """
    prompts.check_text(text, "the message")
    connection = connection_to(fleet, feature.host)
    feature_files = fleet.files(feature)
    _sync_host(connection, feature, push_base=False)

    message_id = _message_id_for(feature_files, text)
    try:
        with _calling_host(connection, feature):
            report = connection.call_operation("deliver", Message(feature.id, message_id, text, wait), Report)
    except ForwardedError:  # a refusal is an answer too
        feature_files.sending.unlink(missing_ok=True)
        raise
    feature_files.sending.unlink(missing_ok=True)

    fleet.record(feature, "send")
    apply_report(connection, report, "detail")
    return message_id


def _message_id_for(feature_files: FeatureFiles, text: str) -> str:
    """Return the id of a recent message with this text that the host never confirmed, or else save a new one."""
    if time.time() - files.modified_at(feature_files.sending) < _REPEAT_WITHIN:
        unconfirmed_id = files.read_text(feature_files.sending)
        if unconfirmed_id and files.read_bytes(feature_files.message(unconfirmed_id).text) == text.encode():
            return unconfirmed_id  # by which the host knows a repeat

    message_id = feature_files.save_message(text)
    files.write_atomically(feature_files.sending, message_id.encode())
    return message_id


def _sync_host(connection: Connection, feature: Feature, *, push_base: bool) -> None:
    """Before a command, send the host any pending decision or changed settings, or the base if `push_base`."""
    fleet = connection.fleet
    workspace = Workspace(fleet, fleet.current(feature))
    try:
        if (
            push_base
            or workspace.feature.pending_decision
            or not clones.has_settings(connection, clones.clone_settings(workspace))
        ):
            tell_host(workspace)
    except ForwardedError as error:  # the command that is about to run may be the one that fixes it
        fleet.warn(error.message)


@contextmanager
def _calling_host(connection: Connection, feature: Feature) -> Iterator[None]:
    """Show progress during a call. If the host refuses, update the local record and localize the error."""
    fleet = connection.fleet
    try:
        with fleet.report.running(f"Asking {connection.name}"):
            yield
    except ForwardedError as error:
        with suppress(WoodlotError):
            request_report(connection, Inquiry([feature.id]))
        error.message = localize_message(fleet, feature, error.message)
        error.hint = localize_message(fleet, feature, error.hint)
        raise


def agents_history_on_host(fleet: Fleet, feature: Feature) -> list[HistoryEntry]:
    """Return the entries in the host's history for what the feature's agent did.

    The other entries are of commands that were sent from here, and the local history has them with the real caller.
    """
    try:
        connection = connection_to(fleet, feature.host)
        entries = connection.read(query_host(fleet, feature, "history"), list[HistoryEntry])
    except WoodlotError as error:
        fleet.warn(f"{error.message}, so this lacks what its agent did")
        return []
    return [entry for entry in entries if entry.actor.kind == "agent" and entry.action in ON_ITS_OWN_FEATURE]


@operation("run")
def running_on_host(
    fleet: Fleet, feature: Feature, args: Sequence[str], *, base: bool, terminal: bool
) -> list[str]:
    """Return the ssh command line that runs `args` in a hosted feature's worktree or, with `base`, in its base."""
    connection = connection_to(fleet, feature.host)
    flags = ["--base"] if base else []
    script = connection.script("run", *flags, feature.id, "--", *args)
    ssh = Ssh(connection.host.destination, fleet.env, may_ask=terminal)
    return ssh.command(script, terminal=terminal)
