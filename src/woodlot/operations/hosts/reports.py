"""Asking hosts how their features are, and updating the local records to match."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import msgspec

from woodlot.model.errors import Unreachable, WoodlotError
from woodlot.model.features.record import Feature
from woodlot.model.features.view import FeatureDetail
from woodlot.model.hosts.messages import Depth, Inquiry, Report
from woodlot.model.results import INLINE, Json
from woodlot.model.spawning.queue import takes_a_slot
from woodlot.model.transitions import hosted
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.hosts.connection import QUICK_TIMEOUT, Connection, connection_to
from woodlot.operations.hosts.ports import stop_forwarding
from woodlot.store.hosts import FeatureReport
from woodlot.store.trash import Receipt, Trash
from woodlot.system import clock

LIST_TIMEOUT = 1.8  # seconds; with the time to end ssh, `list` waits for less than two
CONNECT_TIMEOUT = 10.0  # seconds, for a call that may have to open the connection first
_CLOCK_RESET_SECONDS = (
    120  # a report that seems this much older than the last is from a clock that was set back
)
_FIELDS_LEFT_OUT = {"quick": ("dirty", "ahead", "behind", "tokens"), "git": ("tokens",), "detail": ()}


def ask_hosts(
    fleet: Fleet, features: Iterable[Feature], depth: Depth, timeout: float, *, also: Iterable[str] = ()
) -> None:
    """Get a report from the host of each of these features, with one call for each host, in parallel.

    `also` names more hosts to ask. A failure is recorded in that host's status file, and is not raised.
    """
    ids_by_host: dict[str, list[str]] = {name: [] for name in also}
    for feature in features:
        if feature.host and not feature.finished:
            ids_by_host.setdefault(feature.host, []).append(feature.id)
    if not ids_by_host or fleet.caller.sandboxed:
        return

    def ask(name: str) -> None:
        with suppress(WoodlotError):
            connection = connection_to(Fleet(fleet.context), name)  # a Fleet serves one thread
            request_report(connection, Inquiry(ids_by_host[name], depth), timeout)

    with ThreadPoolExecutor(len(ids_by_host)) as pool:
        list(pool.map(ask, ids_by_host))


def request_report(
    connection: Connection, inquiry: Inquiry, timeout: float = QUICK_TIMEOUT
) -> tuple[Report, bool]:
    """Get a report from a host and apply it. Return the report, and whether every local record was updated."""
    try:
        report = connection.call_operation("report", inquiry, Report, timeout=timeout)
        return report, apply_report(connection, report, inquiry.depth)
    except Unreachable:
        raise  # the connection has recorded it
    except WoodlotError as error:
        connection.record_failed_call(error.message)
        raise


def apply_report(
    connection: Connection,
    report: Report,
    depth: Depth,
    first: Callable[[Feature], Feature] = lambda feature: feature,
) -> bool:
    """Save a host's report and update the local records from it. Return whether every record could be updated.

    `first` is a change that is made to each record beforehand, in the same write.
    """
    # Validated before it is saved, so that whoever shows it later can rely on it.
    for row in report.features.values():
        if row:
            connection.read(row, Feature)
            connection.read(_as_view_json(row), FeatureDetail)

    with connection.status_file.changing() as status:
        status.problem = ""
        status.version = report.version
        status.heard_at = time.time()
        for feature_id, row in report.features.items():
            previous = status.features.get(feature_id)
            status.features[feature_id] = _merge_reports(previous, FeatureReport(report.at, row), depth)

        known_ids = {feature.id for feature in connection.hosted_features()}
        status.features = {
            feature_id: saved for feature_id, saved in status.features.items() if feature_id in known_ids
        }

        host_records: dict[str, Feature | None] = {}
        for feature_id in known_ids.intersection(report.features):
            row = status.features[feature_id].row
            host_records[feature_id] = connection.read(row, Feature) if row else None
        return _update_local_records(connection.fleet, host_records, first)


def _merge_reports(previous: FeatureReport | None, latest: FeatureReport, depth: Depth) -> FeatureReport:
    """Return what to save of a feature: the newer report, with the earlier value of each field that it left out."""
    if previous is None:
        return latest
    if 0 < previous.at - latest.at < _CLOCK_RESET_SECONDS:  # two calls have crossed
        return previous
    if previous.row and latest.row:
        kept_fields = {key: previous.row.get(key) for key in _FIELDS_LEFT_OUT[depth]}
        return FeatureReport(latest.at, latest.row | kept_fields)
    return latest


def _update_local_records(
    fleet: Fleet, host_records: dict[str, Feature | None], first: Callable[[Feature], Feature]
) -> bool:
    """Make each local record follow the host's, given by id. Return False if a locked one had to be skipped."""
    all_updated = True
    finished = []
    with fleet.registry.transaction() as registry:
        for feature in registry.unfinished():
            if feature.id not in host_records:
                continue
            host_record = host_records[feature.id]
            updated = first(feature)

            if fleet.is_locked_by_another(feature):
                all_updated = False  # whoever has its lock may be about to land what was approved
            elif host_record:
                at_work = takes_a_slot(host_record, "")
                updated = hosted.mirror_host_record(updated, host_record, at_work=at_work, now=clock.now())
            elif updated.removing and not updated.pending_decision:
                updated = hosted.record_removal(updated, clock.now())

            if updated.finished:
                finished.append(updated)
                record_in_trash(fleet, updated)
            registry.put(updated)

    for feature in finished:
        stop_forwarding(fleet, feature)
    return all_updated


def record_in_trash(fleet: Fleet, feature: Feature) -> None:
    """Write the trash receipt of a removed hosted feature, and forget its saved environment.

    By the receipt, `restore` finds the feature, and `gc` in time deletes what was fetched of it.
    """
    Trash(fleet.home).record(Receipt(feature, None, "", time.time(), size=0))
    fleet.files(feature).forget_environment()


def reported_view(report: FeatureReport | None) -> FeatureDetail | None:
    """Return a feature as its host showed it in a saved report, or None if the host showed none."""
    if report is None or not report.row:
        return None
    return msgspec.convert(_as_view_json(report.row), FeatureDetail)


def _as_view_json(row: Json) -> Json:
    """Add to a row of `show --json` the two fields that a `FeatureDetail` needs and that are not printed."""
    return row | {f"{INLINE}stored": {}, "?feature": None}
