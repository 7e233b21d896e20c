"""Removing a feature that is on a host, and bringing it back. Its files go to the trash there."""

from woodlot.model.features.lifecycle import Purpose
from woodlot.model.features.record import Feature
from woodlot.model.hosts.messages import Inquiry
from woodlot.model.transitions import hosted
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import holding_name
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.new_record import enrol, require_free_name
from woodlot.operations.hosts.commands import carry_out, done
from woodlot.operations.hosts.connection import connection_to
from woodlot.operations.hosts.notices import tell_host, tell_host_if_there
from woodlot.operations.hosts.reports import inquire
from woodlot.store.trash import Trash


def clean_on_host(fleet: Fleet, twin: Feature, *, anyway: bool) -> Feature:
    with fleet.working_on(twin, Purpose.REMOVING) as twin:
        if not twin.finished:
            carry_out(fleet, twin, "clean", anyway=anyway)
        return fleet.current(twin)


def abandon_on_host(fleet: Fleet, twin: Feature, did: str) -> Feature:
    """If the host does not answer, the feature is left as being removed, and nothing of it can land."""
    with fleet.working_on(twin, Purpose.REMOVING) as twin:
        workspace = Workspace(fleet, twin)
        if not twin.finished:
            workspace.update(lambda now: hosted.owing(now, hosted.REMOVE), did=did)
            tell_host_if_there(workspace)
        return workspace.feature


def finish_removal(fleet: Fleet, feature: Feature) -> bool:
    """Tell the host of a removal that it has not confirmed, and return whether the feature is now gone."""
    with fleet.working_on(feature, Purpose.REMOVING):
        tell_host(Workspace(fleet, feature))
    return fleet.current(feature).finished


def rebuild_on_host(fleet: Fleet, feature: Feature) -> Feature:
    """Have the host restore the lost worktree of a feature that was never removed."""
    return done(fleet, feature, "restore").feature


def restore_on_host(fleet: Fleet, old: Feature, twin: Feature) -> Feature:
    """`twin` is the record that it will have, perhaps under another name."""
    link, workspace = connection_to(fleet, old.host), Workspace(fleet, old)
    with holding_name(fleet, workspace.repository, twin.bare_name, Purpose.RESTORING) as key:
        require_free_name(fleet.registry.read(), key)
        report, _ = inquire(link, Inquiry([old.id]))
        row = report.features.get(old.id)
        if row is None or link.read(row, Feature).finished:  # or else this is a repeat
            link.woodlot(
                "restore", *[f"--as={twin.bare_name}"] * (twin.bare_name != old.bare_name), "--", old.id
            )
        fleet.files(twin).save_environment(fleet.env)
        with fleet.registry.transaction() as registry:
            for closed in [found for found in registry.features.values() if found.id == old.id]:
                registry.archive(closed.key)
            twin = enrol(registry, twin, key, workspace.config)
            fleet.note(registry, twin, "restore")
        Trash(fleet.home).forget(old.id)
        inquire(link, Inquiry([old.id], "detail"))
    return fleet.current(twin)
