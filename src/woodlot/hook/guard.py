"""Deciding whether one tool call may run. Every denial says what to do instead."""

import os

from woodlot.hook.dialects import Event, text
from woodlot.hook.file_rules import FileRules
from woodlot.hook.paths import resolve
from woodlot.hook.session import Session


def check_tool_call(event: Event, session: Session) -> str | None:
    """Return the message that denies a tool call, or None to allow it.

    A session that holds no feature claims the first free one that it edits.
    """
    if not session.features:
        return None

    files = FileRules(session)
    denial = (
        _check_file_tool(event, files)
        or _check_worktree_tool(event, session)
        or _check_shell_tool(event, files)
    )
    if denial is None and files.first_edit and event.session:
        denial = session.claim(files.first_edit)
    return f"woodlot: {denial}." if denial else None


def _check_file_tool(event: Event, files: FileRules) -> str | None:
    """Return why a file tool may not write one of its files, or None if it may write them all."""
    for path in event.writes:
        denial = files.check_write(files.canonical(resolve(path, event.cwd)))
        if denial:
            return denial
    return None


def _check_worktree_tool(event: Event, session: Session) -> str | None:
    """Return why a feature's holder may not make this call of one of Claude Code's own worktree tools, or None."""
    held = session.held
    if held is None:
        return None

    if event.tool == "EnterWorktree":
        destination = resolve(text(event.input, "path") or "/", event.cwd)
        if destination != held.worktree:
            return f"you work on {held.name}, which has its worktree. Use {held.worktree}"
    if event.tool in ("Agent", "Task") and text(event.input, "isolation") == "worktree":
        return f"a subagent's own worktree would be outside {held.name}. Run it without `isolation`"
    if event.tool == "ExitWorktree" and text(event.input, "action") == "remove":
        return (
            "removing a feature's worktree needs a person. Keep it, and ask the user to run `woodlot clean`"
        )
    return None


def _check_shell_tool(event: Event, files: FileRules) -> str | None:
    """Return why a shell command may not run, which is the first of its effects that is denied, or None."""
    if not event.command:
        return None
    # The parser is slow to import, so only a shell command loads it.
    from woodlot.hook.command_rules import CommandRules
    from woodlot.hook.shell.walk import effects_of

    def worktree_of(name: str) -> str | None:
        feature = files.session.find_feature(name)
        return feature.worktree if feature else None

    effects = effects_of(event.command, event.cwd, dict(os.environ), worktree_of)
    distinct = {(effect.kind, effect.subject, effect.detail): effect for effect in effects}
    rules = CommandRules(files)
    for effect in distinct.values():
        denial = rules.check(effect)
        if denial:
            denial = denial.replace("\0", "...")  # a NUL stands for an unknown part of a path
            return f"{denial}. No part of this command ran"
    return None
