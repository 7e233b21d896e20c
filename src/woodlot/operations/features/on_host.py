"""Removing a feature that is on a host, and bringing it back. Its files go to the trash there."""

from woodlot.model.features.lifecycle import Purpose
from woodlot.model.features.record import Feature
from woodlot.model.hosts.messages import Inquiry
from woodlot.model.transitions import hosted
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import holding_names
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.new_record import (
    archive_records_with_id,
    register_feature,
    require_free_name,
)
from woodlot.operations.hosts.commands import run_on_host, run_on_host_with_summary
from woodlot.operations.hosts.connection import connection_to
from woodlot.operations.hosts.notices import tell_host, tell_host_if_reachable
from woodlot.operations.hosts.reports import request_report
from woodlot.store.trash import Trash


def clean_on_host(fleet: Fleet, feature: Feature, *, anyway: bool) -> Feature:
    """Have the host run `clean` on a feature, and return the local record as it is afterwards."""
    with fleet.working_on(feature, Purpose.REMOVING) as feature:
        if not feature.finished:
            run_on_host(fleet, feature, "clean", anyway=anyway)
        return fleet.current(feature)


def abandon_on_host(fleet: Fleet, feature: Feature, did: str) -> Feature:
    """Record that a hosted feature is to be removed, and tell its host. `did` is the verb for the history.

    If the host does not answer, the feature stays marked as being removed, and nothing of it can land.
    """
    with fleet.working_on(feature, Purpose.REMOVING) as feature:
        workspace = Workspace(fleet, feature)
        if not feature.finished:
            workspace.update(lambda current: hosted.add_pending_decision(current, hosted.REMOVE), did=did)
            tell_host_if_reachable(workspace)
        return workspace.feature


def finish_removal(fleet: Fleet, feature: Feature) -> bool:
    """Tell the host of a removal that it has not confirmed, and return whether the feature is now gone."""
    with fleet.working_on(feature, Purpose.REMOVING):
        tell_host(Workspace(fleet, feature))
    return fleet.current(feature).finished


def rebuild_on_host(fleet: Fleet, feature: Feature) -> Feature:
    """Have the host restore the lost worktree of a feature that was never removed."""
    return run_on_host_with_summary(fleet, feature, "restore").feature


def restore_on_host(fleet: Fleet, old: Feature, feature: Feature) -> Feature:
    """Have the host restore the removed feature `old`, and store `feature` as its local record, perhaps renamed."""
    connection = connection_to(fleet, old.host)
    workspace = Workspace(fleet, old)
    with holding_names(fleet, [workspace.repository], feature.bare_name, Purpose.RESTORING) as [key]:
        require_free_name(fleet.registry.read(), key)

        report, _ = request_report(connection, Inquiry([old.id]))
        host_record = report.features.get(old.id)
        # An interrupted run of this command may have restored it there already.
        if host_record is None or connection.read(host_record, Feature).finished:
            rename = [f"--as={feature.bare_name}"] if feature.bare_name != old.bare_name else []
            connection.woodlot("restore", *rename, "--", old.id)

        fleet.files(feature).save_environment(fleet.env)
        with fleet.registry.transaction() as registry:
            archive_records_with_id(registry, old.id)
            feature = register_feature(registry, feature, key, workspace.config)
            fleet.note(registry, feature, "restore")
        Trash(fleet.home).forget(old.id)
        request_report(connection, Inquiry([old.id], "detail"))
    return fleet.current(feature)
