"""Telling a controller how its features on this host are."""

import os
import time
import zlib

import woodlot
from woodlot.model.features.view import FeatureView
from woodlot.model.hosts.messages import Depth, Inquiry, RemoteChange, Report
from woodlot.model.results import encoded
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import query
from woodlot.operations.core.wake import wake_if_needed
from woodlot.operations.queries.status import views_by_id
from woodlot.system import files

_LONGEST_WAIT = 15  # seconds
_POLL_INTERVAL = 0.3  # seconds


@query
def report(fleet: Fleet, inquiry: Inquiry) -> Report:
    """Report on some features. If the inquiry has the last report's stamp, first wait a while for a change."""
    wake_if_needed(fleet)
    if inquiry.unless:
        _wait_for_change(fleet, inquiry.ids, inquiry.unless)
    return report_on(fleet, inquiry.ids, inquiry.depth)


def report_on(fleet: Fleet, ids: list[str], depth: Depth, change: RemoteChange | None = None) -> Report:
    """Build a report on the features with these ids, which may carry the change of one of them."""
    started_at = time.time()
    stamp, views = _stamp_and_quick_views(fleet, ids)
    if depth != "quick":
        views = views_by_id(fleet, set(ids), depth)

    rows = {feature_id: encoded(views[feature_id]) if feature_id in views else None for feature_id in ids}
    return Report(woodlot.__version__, os.cpu_count() or 1, started_at, stamp, rows, change)


def _wait_for_change(fleet: Fleet, ids: list[str], last_stamp: str) -> None:
    """Return when the features' stamp differs from `last_stamp`, or after the longest wait."""
    deadline = time.monotonic() + _LONGEST_WAIT
    while True:
        stamp, _ = _stamp_and_quick_views(fleet, ids)
        if stamp != last_stamp or time.monotonic() >= deadline:
            return
        time.sleep(_POLL_INTERVAL)


def _stamp_and_quick_views(fleet: Fleet, ids: list[str]) -> tuple[str, dict[str, FeatureView]]:
    """Return a stamp that changes when these features do, and their quick views by id.

    The stamp also changes with any write to the registry, as when the controller starts another feature.
    """
    written_at = files.modified_at(fleet.home.registry)  # read first, so that no later write goes unnoticed
    views = views_by_id(fleet, set(ids), "quick")

    watched = []
    for view in views.values():
        heard_in_review = view.hook_heard_at if view.review_tree else None
        watched.append((view.state, view.reason, view.activity, view.question, heard_in_review))
    return f"{written_at} {zlib.crc32(ascii(watched).encode())}", views
