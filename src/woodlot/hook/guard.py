"""Judging one tool call. Every denial says what to do instead."""

import os

from woodlot.hook.dialects import Event, text
from woodlot.hook.file_rules import FileRules
from woodlot.hook.paths import resolve
from woodlot.hook.session import Session


def judge(event: Event, session: Session) -> str | None:
    if not session.features:
        return None
    files = FileRules(session)
    denial = _file_tool(event, files) or _worktree_tool(event, session) or _shell_tool(event, files)
    if denial is None and files.first_edit and event.session:
        denial = session.claim(files.first_edit)
    return f"woodlot: {denial}." if denial else None


def _file_tool(event: Event, files: FileRules) -> str | None:
    paths = (files.as_known(resolve(path, event.cwd)) for path in event.writes)
    return next(filter(None, map(files.write, paths)), None)


def _worktree_tool(event: Event, session: Session) -> str | None:
    """Claude Code's own tools for moving between worktrees."""
    held = session.held
    if (
        held
        and event.tool == "EnterWorktree"
        and resolve(text(event.input, "path") or "/", event.cwd) != held.worktree
    ):
        return f"you work on {held.name}, which has its worktree. Use {held.worktree}"
    if held and event.tool in ("Agent", "Task") and text(event.input, "isolation") == "worktree":
        return f"a subagent's own worktree would be outside {held.name}. Run it without `isolation`"
    if held and event.tool == "ExitWorktree" and text(event.input, "action") == "remove":
        return (
            "removing a feature's worktree needs a person. Keep it, and ask the user to run `woodlot clean`"
        )
    return None


def _shell_tool(event: Event, files: FileRules) -> str | None:
    if not event.command:
        return None
    # Only a shell command pays for the parser.
    from woodlot.hook.command_rules import CommandRules
    from woodlot.hook.shell.walk import effects_of

    def worktree_of(name: str) -> str | None:
        feature = files.session.named(name)
        return feature.worktree if feature else None

    found = effects_of(event.command, event.cwd, dict(os.environ), worktree_of)
    rules = CommandRules(files)
    distinct = {(effect.kind, effect.subject, effect.detail): effect for effect in found}
    denial = next(filter(None, map(rules.judge, distinct.values())), None)
    return denial and denial.replace("\0", "...")
