"""Telling a desk how its features are."""

import os
import time
import zlib

import woodlot
from woodlot.model.features.view import FeatureView
from woodlot.model.hosts.messages import Depth, Inquiry, Offer, Report
from woodlot.model.results import encoded
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import query
from woodlot.operations.core.wake import wake_if_needed
from woodlot.operations.queries.status import views_by_id
from woodlot.system import files

_LONGEST_WAIT = 15  # seconds
_LOOK_INTERVAL = 0.3


@query
def report(fleet: Fleet, inquiry: Inquiry) -> Report:
    wake_if_needed(fleet)
    deadline = time.monotonic() + _LONGEST_WAIT
    while inquiry.unless and _glance(fleet, inquiry.ids)[0] == inquiry.unless and time.monotonic() < deadline:
        time.sleep(_LOOK_INTERVAL)
    return report_on(fleet, inquiry.ids, inquiry.depth)


def report_on(fleet: Fleet, ids: list[str], depth: Depth, offer: Offer | None = None) -> Report:
    at = time.time()
    stamp, views = _glance(fleet, ids)
    if depth != "quick":
        views = views_by_id(fleet, set(ids), depth)
    rows = {id: encoded(views[id]) if id in views else None for id in ids}
    return Report(woodlot.__version__, os.cpu_count() or 1, at, stamp, rows, offer)


def _glance(fleet: Fleet, ids: list[str]) -> tuple[str, dict[str, FeatureView]]:
    """Quick views, with a stamp that also changes with the registry, as when the desk starts another feature."""
    written_at = files.modified_at(fleet.home.registry)  # first, so that no later write goes unnoticed
    views = views_by_id(fleet, set(ids), "quick")
    seen = [
        (view.state, view.reason, view.activity, view.question, view.review_tree and view.hook_heard_at)
        for view in views.values()
    ]
    return f"{written_at} {zlib.crc32(ascii(seen).encode())}", views
