"""Who did what to a feature."""

from typing import Literal

from woodlot.model.features.record import Feature, Record


class Actor(Record, frozen=True):
    """Who did something."""

    kind: Literal["person", "agent", "woodlot"]  # `woodlot` is what it does by itself
    name: str  # a person's login name, or an agent's client
    via: str  # the way in: cli, worktree-state, dashboard, web, tmux, hook or supervisor


class HistoryEntry(Record, frozen=True, omit_defaults=True):
    """One thing that was done to a feature."""

    ts: str  # when
    action: str  # the command's name
    actor: Actor  # who did it
    tree: str | None = None  # for ready, approve and merge: the tree submitted, approved or landed
    anyway: bool = False  # present if a person went past a check with --anyway


def history_entry(
    action: str, actor: Actor, after: Feature, now: str, *, anyway: bool = False
) -> HistoryEntry:
    """`after` is the feature as the deed left it."""
    trees = {
        "ready": after.review.tree if after.review else None,
        "approve": after.approval.tree if after.approval else None,
        "merge": after.landed_tree,
    }
    return HistoryEntry(now, action, actor, trees.get(action), anyway)


def history_line(history_entry: HistoryEntry) -> str:
    actor, action = history_entry.actor, history_entry.action + " --anyway" * history_entry.anyway
    who = actor.name if actor.kind == "woodlot" else f"{actor.kind} {actor.name}"
    return f"{history_entry.ts}  {action:9} {who}, via {actor.via}" + (
        f", tree {history_entry.tree[:10]}" if history_entry.tree else ""
    )
