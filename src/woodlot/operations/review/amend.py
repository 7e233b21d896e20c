"""A person's own change to a request: dropping a part of it, or editing a file. It stays in review."""

import re
from collections.abc import Sequence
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
from woodlot.operations.review.frozen import review_of
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.review.parts import Dropped, changes_at, droppable, readings, without
from woodlot.operations.review.ready import submit
from woodlot.operations.review.refusals import refuse_conflict
from woodlot.operations.review.shown import shown_review
from woodlot.operations.worktree.checkpoints import checkpoints_of, save_checkpoint
from woodlot.operations.worktree.run import editor_for
from woodlot.system.checkout import Checkout
from woodlot.system.snapshot import raw_diff


class Amended(Done, frozen=True):
    checkpoint: int = 0  # which has the files as they were, if any has changed


class Editing(NamedTuple):
    editor: list[str]
    checkpoint: int  # which has the files as they were
    request: str | None


@operation("drop")
def drop(fleet: Fleet, feature: Feature, parts: Sequence[Place], *, request: str | None = None) -> Amended:
    """A part with lines means the hunks that they are in. `request` is the one that the person was shown."""
    with fleet.working_on(feature, Purpose.CHECKING) as feature:
        workspace = Workspace(fleet, feature)
        location_of(workspace).refresh_request()
        review, again = review_of(workspace.feature), command("review", feature.name)
        require_as_shown(workspace, request)
        if feature.host:
            return _drop_on_host(workspace, review, parts)
        refuse_conflict(workspace)
        workspace.require_own_branch()
        dropped = without(workspace, review, parts)
        tree = dropped.tree
        if tree == workspace.git.tree_of(review.base):
            raise BadInput(f"that is all that {feature.name} changes", hint=command("abandon", feature.name))
        if edited := Checkout(workspace.git).in_the_way(review.tree, tree):
            raise Conflict(f"{listed(edited)} changed since it was checked", hint=again)
        head, new_head = workspace.git.head(), history.rewritten_head(workspace, review, dropped)
        paths = dropped.whole | dropped.in_part
        staying = history.in_published_commits(workspace, review.base, [head], paths)
        if staying and (tree, new_head) == (review.tree, head):
            raise BadInput(
                f"{listed(staying)} is only in commits that have been pushed, which woodlot does not rewrite",
                hint="squash the feature when you merge it, to keep those commits out of the target",
            )

        leaving = raw_diff(workspace.git, "diff-tree", "-r", tree, review.tree)
        saved = save_checkpoint(workspace, "before a drop", staged_too=True, holding=leaving)
        assert saved is not None
        if new_head != head:
            history.move_to_rewritten(workspace, head, new_head, saved.number)
        _put_files_back(workspace, review.tree, tree)

        what = listed((f"the change at {part}" if part.lines else part.path for part in parts), 30)
        too = " and from its commits" if new_head != head else ""
        told = "put this back as the base has it" + (", and rewritten your commits without it" if too else "")
        review = _check_again(workspace, "drop", f"{told}: {what}")
        _warn_of_surprises(workspace, dropped, review)
    return _amended(workspace, review, f"Dropped {what} from {feature.name}{too}", saved.number)


def _put_files_back(workspace: Workspace, old: str, new: str) -> None:
    """Move the worktree and its index to the new tree. Files that git ignored until now stay out of the request."""
    git = workspace.git
    untracked = ("ls-files", "-z", "--others", "--exclude-standard")
    before = set(git.fields(*untracked))
    Checkout(git).move(old, new, index=False)
    workspace.stage(new)
    if unignored := sorted(set(git.fields(*untracked)) - before):
        workspace.byproducts.add(unignored)
        workspace.files.add_unignored(unignored)
        include = command("ready", workspace.feature.name, "--include PATH")
        workspace.fleet.warn(
            f"no longer ignored, but left out of the request: {listed(unignored)}; `{include}` adds one"
        )


def _warn_of_surprises(workspace: Workspace, dropped: Dropped, review: Review) -> None:
    """Say where the new request is not simply the old one without what was dropped."""
    paths = dropped.whole | dropped.in_part
    differing = set(workspace.git.changed_paths(dropped.tree, review.tree))
    if back := sorted(differing & paths):
        workspace.fleet.warn(f"the checks wrote {listed(back)} again")
    if others := sorted(differing - paths):
        workspace.fleet.warn(f"the request also differs from the one before in {listed(others)}")
    if pushed := history.in_published_commits(workspace, review.base, review.parents, paths):
        workspace.fleet.warn(f"what pushed commits did to {listed(pushed)} stays in the history")


def _drop_on_host(workspace: Workspace, review: Review, parts: Sequence[Place]) -> Amended:
    from woodlot.operations.hosts.commands import done  # most fleets do without

    fleet, twin = workspace.fleet, workspace.feature
    if twin.approval and twin.approval.commit in twin.pushed:
        # The host gets the approved commit with the next `revise`. Until then, a drop there would replace it.
        raise WrongState(
            f"this request has been pushed, and a drop on {twin.host} would replace the pushed commit",
            hint=f"send it back with `{command('revise', twin.name, '-m FEEDBACK')}`, and drop from the next",
        )
    changes = droppable(workspace, review)
    from_the_top = [
        str(part._replace(path=change.path))
        for part in parts
        for change in changes_at(fleet, twin, changes, part.path)
    ]
    summary = done(fleet, twin, "drop", *from_the_top, request=twin.offered.partition(" ")[0]).summary
    location_of(workspace).refresh_request()
    saved = next(
        (found.number for found in reversed(checkpoints_of(fleet, twin)) if found.tree == review.tree), 0
    )
    return Amended(workspace.feature, summary, _way_on(twin.name, saved), saved)


def require_as_shown(workspace: Workspace, request: str | None, *, but_for_edits: bool = False) -> None:
    """A person's change makes a new request, which must not bring in what they have not seen."""
    review = review_of(workspace.feature)
    replaced = request and not request_id.names(request, request_id.request_id(review))
    if (
        not review.tree
        or replaced
        or (request and not but_for_edits and location_of(workspace).is_request_outdated())
    ):
        name = workspace.feature.name
        raise Conflict(f"{name} has changed since you looked", hint=command("review", name))


@operation("edit")
def begin_edit(fleet: Fleet, feature: Feature, place: Place, *, request: str | None = None) -> Editing:
    """The front end runs the editor, and then calls `take_edits`."""
    workspace = Workspace(fleet, feature)
    workspace.require_worktree()
    shown_review(fleet, feature)
    paths = (feature.worktree / path for path in readings(fleet, feature, place.path))
    file = next(
        (
            path
            for path in paths
            if path.is_file() and path.resolve().is_relative_to(feature.worktree.resolve())
        ),
        None,
    )
    if file is None:
        raise NotFound(
            f"the worktree of {feature.name} has no file {place.path}", hint=command("diff", feature.name)
        )
    editor = editor_for(fleet, feature)
    # Wait for any check that is running, which would take the edit for its own.
    with fleet.working_on(feature, Purpose.CHECKING):
        workspace.reload()
        require_as_shown(workspace, request)
        saved = save_checkpoint(workspace, "before an edit")
    assert saved is not None
    arguments = at_line(editor, str(file), max(1, place.lines.start))
    through_shell = ["/bin/sh", "-c", f'{editor} "$@"', editor, *arguments]  # as git runs it
    return Editing(through_shell, saved.number, request)


@operation("edit")
def take_edits(fleet: Fleet, feature: Feature, editing: Editing, exit_code: int) -> Amended:
    with fleet.working_on(feature, Purpose.CHECKING) as feature:
        workspace = Workspace(fleet, feature)
        require_as_shown(workspace, editing.request, but_for_edits=True)
        if not (edited := workspace.changed_since(review_of(feature).tree)):
            if exit_code:
                raise External(f"the editor exited with code {exit_code}", hint="check VISUAL and EDITOR")
            return Amended(feature, f"Nothing in {feature.name} was changed")
        review = _check_again(workspace, "edit", f"edited {listed(edited, 30)}")
    return _amended(workspace, review, f"Edited {listed(edited)} in {feature.name}", editing.checkpoint)


def _check_again(workspace: Workspace, did: str, what: str) -> Review:
    """The agent is told first, as the check may be cut short."""
    post = queue_message(
        workspace.files, prompts.changed_by_reviewer(what) if workspace.feature.holder else ""
    )
    workspace.update(post, did=did)
    if agent_running(workspace.feature):
        wake_supervisor(workspace.fleet)
    with workspace.fleet.by_itself():
        return submit(workspace, staying=True)


def _amended(workspace: Workspace, review: Review, did: str, checkpoint: int) -> Amended:
    name = workspace.feature.name
    if review.objection:
        workspace.fleet.warn(f"it cannot be approved as it is: {review.objection}")
    return Amended(
        workspace.feature, f"{did}. Checks: {review.summary}.", _way_on(name, checkpoint), checkpoint
    )


def _way_on(name: str, checkpoint: int) -> str:
    return (
        f"{command('review', name)}; `{command('restore', name, f'--checkpoint {checkpoint}')}` undoes this"
    )


# FOLDED IN: How each editor is told which line to open.


def at_line(editor: str, path: str, line: int) -> list[str]:
    """The arguments. One that opens a window is also told to wait until the file is closed."""
    words = set(re.findall(r"[\w.-]+", editor))
    wait = [] if words & {"--wait", "-w"} else ["--wait"]
    if words & {"code", "code-insiders", "codium", "cursor", "windsurf"}:
        return [*wait, "--goto", f"{path}:{line}"]
    if words & {"subl", "zed"}:
        return [*wait, f"{path}:{line}"]
    if words & {"idea", "pycharm", "webstorm", "goland", "rustrover"}:
        return [*wait, "--line", str(line), path]
    return [f"{path}:{line}"] if words & {"hx", "helix"} else [f"+{line}", path]
