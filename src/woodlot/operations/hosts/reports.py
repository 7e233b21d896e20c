"""Asking hosts how their features are, and having the twins here follow."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import msgspec

from woodlot.model.errors import Unreachable, WoodlotError
from woodlot.model.features.record import Feature
from woodlot.model.features.view import FeatureDetail
from woodlot.model.hosts.messages import Depth, Inquiry, Report
from woodlot.model.results import INLINE, Json
from woodlot.model.spawning.queue import takes_a_place
from woodlot.model.transitions import hosted
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.hosts.connection import PATIENCE, Connection, connection_to
from woodlot.operations.hosts.ports import stop_forwarding
from woodlot.store.hosts import FeatureReport
from woodlot.store.trash import Receipt, Trash
from woodlot.system import clock

LIST_PATIENCE = 1.8  # seconds, so that with ending ssh it stays under two
CONNECTING = 10.0  # seconds, where no connection may be open yet
_CLOCK_STEP = 120  # seconds: a report that seems older than this is from a clock that was set back
_UNASKED = {"quick": ("dirty", "ahead", "behind", "tokens"), "git": ("tokens",), "detail": ()}


def ask_hosts(
    fleet: Fleet, features: Iterable[Feature], depth: Depth, timeout: float, *, also: Iterable[str] = ()
) -> None:
    """One call for each host, side by side. What goes wrong is in the host's news. `also` names more hosts."""
    ids: dict[str, list[str]] = defaultdict(list, {name: [] for name in also})
    for feature in features:
        if feature.host and not feature.finished:
            ids[feature.host].append(feature.id)
    if not ids or fleet.caller.sandboxed:
        return

    def ask(name: str) -> None:
        with suppress(WoodlotError):
            inquire(connection_to(Fleet(fleet.context), name), Inquiry(ids[name], depth), timeout)

    with ThreadPoolExecutor(len(ids)) as side_by_side:
        list(side_by_side.map(ask, ids))


def inquire(link: Connection, inquiry: Inquiry, timeout: float = PATIENCE) -> tuple[Report, bool]:
    """Also returns whether every twin could follow."""
    try:
        report = link.guest("report", inquiry, Report, timeout=timeout)
        return report, take_in(link, report, inquiry.depth)
    except Unreachable:
        raise
    except WoodlotError as problem:
        link.note_silence(problem.message)
        raise


def take_in(
    link: Connection, report: Report, depth: Depth, first: Callable[[Feature], Feature] = lambda same: same
) -> bool:
    """Returns whether every twin could follow. `first` is applied to each, in the same write."""
    fleet = link.fleet
    for given in filter(None, report.features.values()):  # so that whoever shows it later can rely on it
        link.read(given, Feature)
        link.read(_as_view(given), FeatureDetail)
    with link.news.changing() as news:
        news.problem, news.version, news.heard_at = "", report.version, time.time()
        for id, row in report.features.items():
            news.features[id] = _newer(news.features.get(id), FeatureReport(report.at, row), depth)
        ours = {twin.id for twin in link.twins()}
        news.features = {id: seen for id, seen in news.features.items() if id in ours}
        rows = {id: news.features[id].row for id in ours.intersection(report.features)}
        return _follow(
            fleet, {id: link.read(row, Feature) if row else None for id, row in rows.items()}, first
        )


def _newer(last: FeatureReport | None, fresh: FeatureReport, depth: Depth) -> FeatureReport:
    """Two calls may cross. What was not asked for stays as it was."""
    if last and 0 < last.at - fresh.at < _CLOCK_STEP:
        return last
    if last and last.row and fresh.row:
        return FeatureReport(fresh.at, fresh.row | {key: last.row.get(key) for key in _UNASKED[depth]})
    return fresh


def _follow(fleet: Fleet, records: dict[str, Feature | None], first: Callable[[Feature], Feature]) -> bool:
    followed, ended = True, []
    with fleet.registry.transaction() as registry:
        for twin in (twin for twin in registry.unfinished() if twin.id in records):
            theirs, after = records[twin.id], first(twin)
            # Whoever has its lock may be about to land what was approved.
            if fleet.is_anothers_turn(twin):
                followed = False
            elif theirs:
                after = hosted.following(after, theirs, at_work=takes_a_place(theirs, ""), now=clock.now())
            elif after.removing and not after.owed:
                after = hosted.removed(after, clock.now())
            if after.finished:
                ended.append(after)
                keep_receipt(fleet, after)
            registry.put(after)
    for twin in ended:
        stop_forwarding(fleet, twin)
    return followed


def keep_receipt(fleet: Fleet, twin: Feature) -> None:
    """By which `restore` finds it, and `gc` deletes in time what was fetched of it."""
    Trash(fleet.home).record(Receipt(twin, None, "", time.time(), size=0))
    fleet.files(twin).forget_environment()


def _as_view(row: Json) -> Json:
    return row | {f"{INLINE}stored": {}, "?feature": None}


def last_seen(sighting: FeatureReport | None) -> FeatureDetail | None:
    return msgspec.convert(_as_view(sighting.row), FeatureDetail) if sighting and sighting.row else None
