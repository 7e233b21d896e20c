"""A person's own changes to a request: dropping a part of it, or editing a file in their editor.

The feature is checked again afterwards, and stays in review whatever the result.
"""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from woodlot.model.errors import BadInput, Conflict, External, NotFound, WrongState
from woodlot.model.features.lifecycle import Purpose
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Review
from woodlot.model.results import Done
from woodlot.model.review import request_id
from woodlot.model.review.comments import Place
from woodlot.model.sessions import prompts
from woodlot.model.text import listed
from woodlot.operations.core.caller import agent_running
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.outbox import queue_message
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review import history
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.review.parts import (
    Dropped,
    changes_at,
    drop_from_trees,
    droppable_changes,
    possible_paths,
)
from woodlot.operations.review.ready import submit
from woodlot.operations.review.refusals import refuse_conflict
from woodlot.operations.review.shown import shown_review
from woodlot.operations.review.submitted import checks_summary, review_of, reviews_of
from woodlot.operations.worktree.checkpoints import checkpoints_of, save_checkpoint
from woodlot.operations.worktree.run import editor_for
from woodlot.system.checkout import Checkout
from woodlot.system.snapshot import raw_diff


class Amended(Done, frozen=True):
    """What a person's drop or edit did."""

    checkpoint: int = 0  # the checkpoint that has the files as they were, or 0 if none has changed
    request: str = ""  # the id of the request that it made


class Editing(NamedTuple):
    """An edit that has begun: what the front end runs, and what `finish_edit` needs afterwards."""

    editor: list[str]  # the command line
    checkpoint: int  # the checkpoint that has the files as they were
    request: str | None  # the id of the request that the person was shown


def require_as_shown(workspace: Workspace, request: str | None, *, allow_edits: bool = False) -> None:
    """Refuse if `request` is no longer the feature's or, unless `allow_edits`, the worktree has changed since.

    A person's change makes a new request, which must not bring in what they have not seen.
    """
    review = review_of(workspace.feature)
    is_replaced = request and not request_id.abbreviates(
        request, request_id.joint_request_id(reviews_of(workspace))
    )
    must_match_worktree = request and not allow_edits
    if (
        not review.tree
        or is_replaced
        or (must_match_worktree and location_of(workspace).is_request_outdated())
    ):
        name = workspace.feature.name
        raise Conflict(f"{name} has changed since you looked", hint=command("review", name))


@operation("drop")
def drop(
    fleet: Fleet,
    feature: Feature,
    parts: Sequence[Place],
    *,
    request: str | None = None,
    since_review: bool = False,
) -> Amended:
    """Put some files or hunks of a request back as the base has them or, with `since_review`, as last reviewed.

    A part with lines means the hunks that those lines are in. `request` is the id of the one that the person was shown.
    """
    with fleet.working_on(feature, Purpose.CHECKING) as feature:
        workspace = Workspace(fleet, feature)
        location_of(workspace).refresh_request()
        review = review_of(workspace.feature)
        require_as_shown(workspace, request)
        if feature.host and since_review:
            raise WrongState(
                f"{feature.host} does not know what you last reviewed",
                hint="drop it from the whole change instead",
            )
        if feature.host:
            return _drop_on_host(workspace, review, parts)
        return _drop_here(workspace, parts, since_review)


def _drop_here(workspace: Workspace, parts: Sequence[Place], since_review: bool) -> Amended:
    """Drop the parts from the local worktrees and from their unpublished commits, and check the result."""
    for member in workspace.members:
        refuse_conflict(member)
        member.require_own_branch()

    drops = drop_from_trees(workspace, parts, since_review=since_review)
    _refuse_dropping_everything(workspace, drops)
    new_heads = {member: _head_without(member, dropped) for member, dropped in drops.items()}
    dropped_entries = {
        member: raw_diff(member.git, "diff-tree", "-r", dropped.tree, review_of(member.feature).tree)
        for member, dropped in drops.items()
    }
    checkpoint = save_checkpoint(workspace, "before a drop", staged_too=True, holding=dropped_entries)
    assert checkpoint is not None

    rewrites_commits = False
    for member, dropped in drops.items():
        old_head = member.git.head()
        if new_heads[member] != old_head:
            rewrites_commits = True
            history.move_to_rewritten(member, old_head, new_heads[member], checkpoint.number)
        _put_files_back(member, review_of(member.feature).tree, dropped.tree)

    what = listed((f"the change at {part}" if part.lines else part.path for part in parts), 30)
    for_agent = (
        "put this back as it was at the last review" if since_review else "put this back as the base has it"
    )
    summary = f"Dropped {what} from {workspace.feature.name}"
    if rewrites_commits:
        for_agent += ", and rewritten your commits without it"
        summary += " and from its commits"

    _resubmit(workspace, "drop", f"{for_agent}: {what}")
    for member, dropped in drops.items():
        _warn_of_surprises(member, dropped)
    return _result(workspace, summary, checkpoint.number)


def _refuse_dropping_everything(workspace: Workspace, drops: dict[Workspace, Dropped]) -> None:
    for member in workspace.members:
        review = review_of(member.feature)
        tree = drops[member].tree if member in drops else review.tree
        if tree != member.git.tree_of(review.base):
            return
    name = workspace.feature.name
    raise BadInput(f"that is all that {name} changes", hint=command("abandon", name))


def _head_without(workspace: Workspace, dropped: Dropped) -> str:
    """Return the commit that a drop leaves a branch at. Refuse one that would overwrite an edit, or do nothing."""
    review = review_of(workspace.feature)
    edited = Checkout(workspace.git).in_the_way(review.tree, dropped.tree)
    if edited:
        raise Conflict(
            f"{_listed_paths(workspace, edited)} changed since it was checked",
            hint=f"{command('review', workspace.feature.name)}; if git ignores that file, move it away first",
        )

    old_head = workspace.git.head()
    new_head = history.rewritten_head(workspace, review, dropped)
    published = history.in_published_commits(workspace, review.base, [old_head], dropped.paths)
    if published and dropped.tree == review.tree and new_head == old_head:
        raise BadInput(
            f"{_listed_paths(workspace, published)} is only in commits that have been pushed,"
            " which woodlot does not rewrite",
            hint="squash the feature when you merge it, to keep those commits out of the target",
        )
    return new_head


def _listed_paths(workspace: Workspace, paths: Iterable[str]) -> str:
    """List paths of one repository as the review shows them."""
    return listed(workspace.feature.path_prefix + path for path in paths)


def _put_files_back(workspace: Workspace, old_tree: str, new_tree: str) -> None:
    """Move the worktree and its index to the new tree. Files that git ignored until now stay out of the request."""
    git = workspace.git
    list_untracked = ("ls-files", "-z", "--others", "--exclude-standard")
    untracked_before = set(git.fields(*list_untracked))
    Checkout(git).move(old_tree, new_tree, index=False)
    workspace.stage(new_tree)

    unignored = sorted(set(git.fields(*list_untracked)) - untracked_before)
    if unignored:
        workspace.generated_files.add(unignored)
        workspace.files.add_unignored(unignored)
        include = command("ready", workspace.feature.name, "--include PATH")
        paths = _listed_paths(workspace, unignored)
        workspace.fleet.warn(f"no longer ignored, but left out of the request: {paths}; `{include}` adds one")


def _warn_of_surprises(workspace: Workspace, dropped: Dropped) -> None:
    """Say where the new request is not simply the old one without what was dropped."""
    review = review_of(workspace.feature)
    warn = workspace.fleet.warn
    differing = set(workspace.git.changed_paths(dropped.tree, review.tree))

    written_again = sorted(differing & dropped.paths)
    if written_again:
        warn(f"the checks wrote {_listed_paths(workspace, written_again)} again")

    others = sorted(differing - dropped.paths)
    if others:
        warn(f"the request also differs from the one before in {_listed_paths(workspace, others)}")

    published = history.in_published_commits(workspace, review.base, review.parents, dropped.paths)
    if published:
        warn(f"what pushed commits did to {_listed_paths(workspace, published)} stays in the history")


def _drop_on_host(workspace: Workspace, review: Review, parts: Sequence[Place]) -> Amended:
    """Have the feature's host drop the parts, and fetch the new request."""
    # Imported here to keep the hosts subsystem out of commands on local features.
    from woodlot.operations.hosts.commands import run_on_host_with_summary

    fleet = workspace.fleet
    feature = workspace.feature
    if feature.approval and feature.approval.commit in feature.pushed:
        # The host gets the approved commit with the next `revise`. Until then, a drop there would replace it.
        raise WrongState(
            f"this request has been pushed, and a drop on {feature.host} would replace the pushed commit",
            hint=f"send it back with `{command('revise', feature.name, '-m FEEDBACK')}`, and drop from the next",
        )

    # The host does not know the caller's folder, so it is given paths from the top of the tree.
    changes = droppable_changes(workspace)
    places = []
    for part in parts:
        for change in changes_at(fleet, feature, changes, part.path):
            places.append(str(part._replace(path=change.path)))

    host_request_id = feature.host_request_id.partition(" ")[0]
    summary = run_on_host_with_summary(fleet, feature, "drop", *places, request=host_request_id).summary
    location_of(workspace).refresh_request()

    before_drop = [saved.number for saved in checkpoints_of(fleet, feature) if saved.tree == review.tree]
    checkpoint = before_drop[-1] if before_drop else 0
    made = request_id.joint_request_id(reviews_of(workspace))
    return Amended(workspace.feature, summary, _next_steps(feature.name, checkpoint), checkpoint, made)


@operation("edit")
def begin_edit(fleet: Fleet, feature: Feature, place: Place, *, request: str | None = None) -> Editing:
    """Save a checkpoint, and return the editor command for a file of the request.

    The front end runs that command, and then calls `finish_edit`.
    """
    workspace = Workspace(fleet, feature)
    workspace.require_worktree()
    shown_review(fleet, feature)  # refuses a feature that has no request
    file = _file_in_worktree(fleet, feature, place.path)
    editor = editor_for(fleet, feature)

    # Wait for any check that is running, which would take the edit for its own.
    with fleet.working_on(feature, Purpose.CHECKING):
        workspace.reload()
        require_as_shown(workspace, request)
        checkpoint = save_checkpoint(workspace, "before an edit")
    assert checkpoint is not None

    arguments = editor_arguments(editor, str(file), max(1, place.lines.start))
    through_shell = ["/bin/sh", "-c", f'{editor} "$@"', editor, *arguments]  # as git runs it
    return Editing(through_shell, checkpoint.number, request)


def _file_in_worktree(fleet: Fleet, feature: Feature, typed_path: str) -> Path:
    """Return the file that a person means. Refuse one that is missing, or that leads out of the worktree."""
    worktrees = [member.worktree.resolve() for member in fleet.members(feature)]
    for path in possible_paths(fleet, feature, typed_path):
        file = feature.worktree / path
        if file.is_file() and any(map(file.resolve().is_relative_to, worktrees)):
            return Path(os.path.normpath(file))
    raise NotFound(
        f"the worktree of {feature.name} has no file {typed_path}", hint=command("diff", feature.name)
    )


def editor_arguments(editor: str, path: str, line: int) -> list[str]:
    """Return the arguments that make an editor open a file at a line and, if it has a window, wait until it closes."""
    words = set(re.findall(r"[\w.-]+", editor))
    wait = [] if words & {"--wait", "-w"} else ["--wait"]
    if words & {"code", "code-insiders", "codium", "cursor", "windsurf"}:
        return [*wait, "--goto", f"{path}:{line}"]
    if words & {"subl", "zed"}:
        return [*wait, f"{path}:{line}"]
    if words & {"idea", "pycharm", "webstorm", "goland", "rustrover"}:
        return [*wait, "--line", str(line), path]
    if words & {"hx", "helix"}:
        return [f"{path}:{line}"]
    return [f"+{line}", path]


@operation("edit")
def finish_edit(fleet: Fleet, feature: Feature, editing: Editing, exit_code: int) -> Amended:
    """After the editor has exited, make a new request of whatever the person changed."""
    with fleet.working_on(feature, Purpose.CHECKING) as feature:
        workspace = Workspace(fleet, feature)
        require_as_shown(workspace, editing.request, allow_edits=True)

        edited = [
            member.feature.path_prefix + path
            for member in workspace.members
            for path in member.changed_since(review_of(member.feature).tree)
        ]
        if not edited:
            if exit_code:
                raise External(f"the editor exited with code {exit_code}", hint="check VISUAL and EDITOR")
            return Amended(feature, f"Nothing in {feature.name} was changed")
        _resubmit(workspace, "edit", f"edited {listed(edited, 30)}")
    return _result(workspace, f"Edited {listed(edited)} in {feature.name}", editing.checkpoint)


def _resubmit(workspace: Workspace, verb: str, what_changed: str) -> None:
    """Tell the agent what the person changed, record `verb` in the history, and check the worktree again."""
    # The agent is told first, as the check may be cut short.
    message = prompts.changed_by_reviewer(what_changed) if workspace.feature.holder else ""
    workspace.update(queue_message(workspace.files, message), did=verb)
    if agent_running(workspace.feature):
        wake_supervisor(workspace.fleet)

    with workspace.fleet.acting_as_woodlot():
        submit(workspace, keep_in_review=True)


def _result(workspace: Workspace, summary: str, checkpoint: int) -> Amended:
    """Return the result of a drop or an edit, and warn if the new request cannot be approved."""
    for member in workspace.members:
        objection = member.feature.labelled(review_of(member.feature).objection)
        if objection:
            workspace.fleet.warn(f"it cannot be approved as it is: {objection}")
    next_steps = _next_steps(workspace.feature.name, checkpoint)
    summary = f"{summary}. Checks: {checks_summary(workspace)}."
    made = request_id.joint_request_id(reviews_of(workspace))
    return Amended(workspace.feature, summary, next_steps, checkpoint, made)


def _next_steps(name: str, checkpoint: int) -> str:
    """Return the hint that says how to review the new request, and how to undo the change."""
    undo = command("restore", name, f"--checkpoint {checkpoint}")
    return f"{command('review', name)}; `{undo}` undoes this"
