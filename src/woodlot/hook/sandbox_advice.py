"""Telling a sandboxed agent why its tool call failed. Left to itself, it would try to fix the file system."""

import os
from contextlib import suppress

from woodlot.hook.dialects import Event
from woodlot.hook.paths import linked_git_dir, within
from woodlot.model import shared_names
from woodlot.model.guard.index_entry import Entry
from woodlot.model.sandbox.refused_writes import mentions_refusal, refused_paths
from woodlot.system.activity_log import append_refused_write
from woodlot.system.git_markers import PACKED_REFS_LOCK, clear_markers
from woodlot.system.platforms.refusals import HAS_OTHER_CAUSES, REFUSAL, is_setuid

_SUDO_ERRORS = (
    "no new privileges",
    "must be owned by uid 0",
    "is owned by uid 65534",
    "sudo: operation not permitted",
    "operation not permitted: sudo",
)
_NESTING_ERRORS = ("sandbox_apply: operation not permitted", "bwrap: no permissions to create")


def explanation(event: Event, held: Entry, folder: str) -> str:
    """Return advice for the agent if a tool's output shows that the sandbox stopped it, and otherwise "".

    Refused writes are also logged in the feature's `folder`.
    """
    output = "\n".join(_strings_in(event.results))
    if PACKED_REFS_LOCK in output:
        return _about_packed_refs(output, held)
    if any(sign in output.lower() for sign in _SUDO_ERRORS):
        return (
            "woodlot: sudo cannot work, as you are confined. Install what you need into your worktree, or ask the "
            "user to run that command."
        )
    if any(sign in output.lower() for sign in _NESTING_ERRORS):
        return (
            "woodlot: you are confined, and no sandbox can start inside that one. Turn the tool's own sandbox off, "
            "as with `swift build --disable-sandbox`."
        )
    if mentions_refusal(output, REFUSAL):
        return _about_refused_write(output, event, held, folder)
    if "no-push-when-confined" in output or shared_names.NO_PUSH in output:
        return (
            "woodlot: only a person pushes, and only approved work. Finish with `woodlot ready -m MESSAGE`."
        )
    return ""


def _strings_in(value: object) -> list[str]:
    """Return every string in a tool's result, which each client shapes differently."""
    if isinstance(value, str):
        return [value]
    if isinstance(value, dict):
        return _strings_in(list(value.values()))
    if isinstance(value, list):
        return [text for item in value for text in _strings_in(item)]
    return []


def _about_packed_refs(output: str, held: Entry) -> str:
    """Remove the markers that git could not, and return advice about its packed-refs.lock error."""
    admin_dir = linked_git_dir(held.worktree)
    if admin_dir and "conflict" not in output.lower():
        clear_markers(admin_dir)
    return (
        f"woodlot: as you are confined, git cannot take {PACKED_REFS_LOCK}, and so cannot delete a branch or a tag. "
        "After a commit, rebase, cherry-pick, revert or reset, that error is harmless, and woodlot has tidied up."
    )


def _about_refused_write(output: str, event: Event, held: Entry, folder: str) -> str:
    """Log the paths that the sandbox kept read-only, and return advice that fits them."""
    if f"refs/heads/{held.branch}" in output:
        return (
            "woodlot: you are confined, and woodlot commits once a person approves. Leave your change uncommitted, "
            "and run `woodlot ready -m MESSAGE`."
        )

    refused = []
    for name in event.writes or refused_paths(
        output, REFUSAL
    ):  # a file tool's error names its temporary file
        path = os.path.realpath(os.path.join(event.cwd, name))
        if _is_read_only(path):
            refused.append(path)
            with suppress(OSError):
                ending = "/" if name.endswith("/") else ""
                append_refused_write(f"{folder}/{shared_names.REFUSED_WRITES}", path + ending)

    only_git_files = refused and all(within(path, held.git_dir) for path in refused)
    if only_git_files or "could not lock config file" in output:
        return (
            "woodlot: you are confined, and every worktree shares git's config, hooks, branches and tags, so they "
            "are read-only. For a setting, use `git -c KEY=VALUE`. For the rest, ask the user."
        )
    if HAS_OTHER_CAUSES and not refused:
        return ""
    return (
        "woodlot: that write was stopped on purpose. You are confined, and can write only your worktree, temporary "
        f"folders and tools' caches. Make the change in {held.worktree} instead. If it must be made there, tell the "
        f"user: `woodlot show {held.name}` gives them the setting that allows it."
    )


def _is_read_only(path: str) -> bool:
    """Whether `path`, or the nearest folder above it that exists, cannot be written.

    A tool's output may only be quoting such an error. The hook runs in the agent's sandbox, so it can check.
    """
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return not os.access(path, os.W_OK) and not is_setuid(path)
