"""Who did what to a feature."""

from typing import Literal

from woodlot.model.features.record import Feature, Record


class Actor(Record, frozen=True):
    """Who did something."""

    kind: Literal["person", "agent", "woodlot"]  # `woodlot` is what it does by itself
    name: str  # a person's login name, or an agent's client
    via: str  # the way in: cli, worktree-state, dashboard, web, tmux, hook or supervisor


class Deed(Record, frozen=True, omit_defaults=True):
    """One thing that was done to a feature."""

    ts: str  # when
    action: str  # the command's name
    actor: Actor  # who did it
    tree: str | None = None  # for ready, approve and merge: the tree submitted, approved or landed
    anyway: bool = False  # present if a person went past a check with --anyway


def deed(action: str, actor: Actor, after: Feature, now: str, *, anyway: bool = False) -> Deed:
    """`after` is the feature as the deed left it."""
    trees = {
        "ready": after.review.tree if after.review else None,
        "approve": after.approval.tree if after.approval else None,
        "merge": after.landed_tree,
    }
    return Deed(now, action, actor, trees.get(action), anyway)


def deed_line(deed: Deed) -> str:
    actor, action = deed.actor, deed.action + " --anyway" * deed.anyway
    who = actor.name if actor.kind == "woodlot" else f"{actor.kind} {actor.name}"
    return f"{deed.ts}  {action:9} {who}, via {actor.via}" + (f", tree {deed.tree[:10]}" if deed.tree else "")
