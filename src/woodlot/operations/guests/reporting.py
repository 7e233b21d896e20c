"""Telling a desk how its features are."""

import os
import time
import zlib

import woodlot
from woodlot.model.hosts import Depth, Inquiry, Offer, Report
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
    while inquiry.unless and _stamp(fleet, inquiry.ids) == inquiry.unless and time.monotonic() < deadline:
        time.sleep(_LOOK_INTERVAL)
    return report_on(fleet, inquiry.ids, inquiry.depth)


def report_on(fleet: Fleet, ids: list[str], depth: Depth, offer: Offer | None = None) -> Report:
    at, stamp = time.time(), _stamp(fleet, ids)
    views = views_by_id(fleet, set(ids), depth)
    rows = {id: encoded(views[id]) if id in views else None for id in ids}
    return Report(woodlot.__version__, os.cpu_count() or 1, at, stamp, rows, offer)


def _stamp(fleet: Fleet, ids: list[str]) -> str:
    """It changes with the registry, so also for a feature that the desk has started since it asked."""
    seen = [
        (view.state, view.reason, view.activity, view.question, view.review_tree and view.hook_heard_at)
        for view in views_by_id(fleet, set(ids), "quick").values()
    ]
    return f"{files.modified_at(fleet.home.registry)} {zlib.crc32(ascii(seen).encode())}"
