"""The routes that give the page's screens their features. They are not part of the documented API."""

from woodlot.model.errors import NotFound
from woodlot.model.features.display_state import State
from woodlot.model.features.view import FeatureView
from woodlot.model.results import encoded
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find
from woodlot.operations.queries import status
from woodlot.operations.review.request import is_outdated
from woodlot.operations.spawning import attempts
from woodlot.web.routes import Arguments, NamedArguments, Reply, Routes
from woodlot.web.rows import row_of

routes = Routes()


def _with_row(view: FeatureView) -> dict[str, object]:
    return {**encoded(view), "row": row_of(view)}


def _finished_views(fleet: Fleet) -> list[FeatureView]:
    """Return the features that have been removed, and the tasks that were abandoned before they started."""
    views = status.overview(fleet, everything=True, known={})
    return [
        view for view in views if (view.feature.finished if view.feature else view.state == State.ABANDONED)
    ]


@routes.add("GET", "feature")
def _feature(fleet: Fleet, args: NamedArguments) -> object:
    """Return what `show` does, with the feature's row."""
    return Reply(200, _with_row(status.describe(fleet, args.name)))


@routes.add("GET", "finished")
def _finished(fleet: Fleet, args: Arguments) -> object:
    return Reply(200, [row_of(view) for view in _finished_views(fleet)])


@routes.add("GET", "attempts")
def _attempts(fleet: Fleet, args: NamedArguments) -> object:
    """Return the attempts at a task, and the rows of those that have been removed."""
    live = attempts.compare(fleet, args.name)
    if not live:
        raise NotFound(f"every attempt like {args.name} has been removed", hint="woodlot list --all")
    task = (live[0].stored_text("repo"), live[0].stored_text("attemptOf"))
    removed = [
        view
        for view in _finished_views(fleet)
        if (view.stored_text("repo"), view.stored_text("attemptOf")) == task
    ]
    return Reply(200, {"live": list(map(_with_row, live)), "removed": list(map(row_of, removed))})


@routes.add("GET", "outdated")
def _outdated(fleet: Fleet, args: NamedArguments) -> object:
    """Return whether the worktree has changed since its request."""
    return Reply(200, is_outdated(fleet, find(fleet, args.name)))
