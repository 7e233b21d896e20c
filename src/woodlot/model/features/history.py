"""The entries of a feature's history, which say who did what to it."""

from typing import Literal

from woodlot.model.features.record import Feature, Record, Status
from woodlot.model.text import printable, shortened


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
    commit: str = ""  # for merge: the commit that landed. For revert: the one that took it out
    why: str = ""  # why it went back to its agent or, for a wait, what it waited for
    since: str = ""  # for a wait: when that began
    repository: str = ""  # for a feature across repositories: the one that has this tree or commit


WAITED = "waited"  # the action of an entry that records a wait for a person, once that has ended
CRASHED = "its agent crashed"
_LONGEST_REASON = 300  # characters


def wait_reason(feature: Feature) -> str:
    """Return why the feature's agent cannot go on without a person, or "" if it can."""
    if feature.status is Status.CRASHED:
        return CRASHED
    return feature.block.reason if feature.block and feature.open else ""


def ended_wait(before: Feature, after: Feature, now: str) -> HistoryEntry | None:
    """Return the entry for a wait that this change of a record has ended, if it has."""
    reason = wait_reason(before)
    if not reason or reason == wait_reason(after):
        return None
    actor = Actor("woodlot", "woodlot", "supervisor")
    return HistoryEntry(
        now, WAITED, actor, why=shortened(reason, _LONGEST_REASON), since=before.waiting_since
    )


def history_entry(
    action: str,
    actor: Actor,
    after: Feature,
    now: str,
    *,
    anyway: bool = False,
    why: str = "",
    commit: str = "",
) -> HistoryEntry:
    """Return the history entry for an action. `after` is the feature as the action left it."""
    trees = {
        "ready": after.review.tree if after.review else None,
        "approve": after.approval.tree if after.approval else None,
        "merge": after.landed_tree,
    }
    if action == "merge" and after.early_landing:
        trees[action] = after.early_landing.tree
        commit = after.early_landing.commit
    elif action == "merge":
        commit = after.landed_commit
    why = shortened(printable(" ".join(why.split())), _LONGEST_REASON)
    tree = trees.get(action)
    repository = after.member.name if after.group and (tree or commit or not after.is_lead) else ""
    return HistoryEntry(now, action, actor, tree, anyway, commit, why, repository=repository)


def history_line(entry: HistoryEntry) -> str:
    """Format a history entry as one line for people to read."""
    actor = entry.actor
    who = actor.name if actor.kind == "woodlot" else f"{actor.kind} {actor.name}"
    action = f"{entry.action} --anyway" if entry.anyway else entry.action

    line = f"{entry.ts}  {action:9} {who}, via {actor.via}"
    if entry.repository:
        line += f", in {entry.repository}"
    if entry.tree:
        line += f", tree {entry.tree[:10]}"
    if entry.commit:
        line += f", commit {entry.commit[:10]}"
    if entry.why:
        line += f": {entry.why}"
    return line
