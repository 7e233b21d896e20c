"""The entries of a feature's history, which say who did what to it."""

from typing import Literal

from woodlot.model.features.record import Feature, Record


class Actor(Record, frozen=True):
    """Who did something."""

    kind: Literal["person", "agent", "woodlot"]  # `woodlot` marks what woodlot does by itself
    name: str  # a person's login name, or an agent's client
    via: str  # the front end that was used: cli, worktree-state, dashboard, web, tmux, hook or supervisor


class HistoryEntry(Record, frozen=True, omit_defaults=True):
    """One thing that was done to a feature."""

    ts: str  # when it was done
    action: str  # the command's name
    actor: Actor  # who did it
    tree: str | None = None  # for ready, approve and merge: the tree submitted, approved or landed
    anyway: bool = False  # present if a person skipped a check with --anyway


def history_entry(
    action: str, actor: Actor, after: Feature, now: str, *, anyway: bool = False
) -> HistoryEntry:
    """Return the history entry for an action. `after` is the feature as the action left it."""
    trees = {
        "ready": after.review.tree if after.review else None,
        "approve": after.approval.tree if after.approval else None,
        "merge": after.landed_tree,
    }
    return HistoryEntry(now, action, actor, trees.get(action), anyway)


def history_line(entry: HistoryEntry) -> str:
    """Format a history entry as one line for people to read."""
    actor = entry.actor
    who = actor.name if actor.kind == "woodlot" else f"{actor.kind} {actor.name}"
    action = f"{entry.action} --anyway" if entry.anyway else entry.action

    line = f"{entry.ts}  {action:9} {who}, via {actor.via}"
    if entry.tree:
        line += f", tree {entry.tree[:10]}"
    return line
