"""Telling a host what was decided here. It is recorded first, so a host that is away hears it when it is back."""

from woodlot.model.errors import Problem, Unreachable
from woodlot.model.features.record import Feature
from woodlot.model.hosts.messages import Notice, Report, Supplies
from woodlot.model.transitions import hosted
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.hosts import clones
from woodlot.operations.hosts.connection import link_to
from woodlot.operations.hosts.reports import take_in


def tell_host(space: Workspace) -> None:
    """Whatever is owed, with the latest base and settings."""
    twin, link = space.reload(), link_to(space.fleet, space.feature.host)
    owed, has_repository = twin.owed, space.repository.git_dir.is_dir()
    abandoned = owed and owed.verb == hosted.REMOVE and not twin.merged_at
    if has_repository and not abandoned:
        clones.push(link, space, clones.latest_base(space), approved=owed.approved if owed else "")
    with_settings = has_repository and not twin.removing
    notice = Notice(
        clones.supplies(space) if with_settings else Supplies(clones.clone_of(space), None),
        twin.id,
        owed,
        {id: space.files.message(id).read() for id in twin.outbox},
        twin.sent_comments,
        twin.landed_tree,
        twin.pushed,
    )
    with clones.supplying(link, notice.supplies):
        report = link.guest("heed", notice, Report)
    link.pass_on_warnings(report)

    def paid(now: Feature) -> Feature:
        return hosted.paid(now, owed, twin.outbox) if owed else now

    take_in(link, report, "detail", paid)
    space.reload()


def tell_host_if_there(space: Workspace) -> None:
    """What was decided stands, whatever the host says. The supervisor goes on trying."""
    fleet, twin = space.fleet, space.feature
    try:
        if link_to(fleet, twin.host).found_silent():
            raise Unreachable(f"{twin.host} cannot be reached")
        tell_host(space)
    except Problem as problem:
        fleet.warn(f"{problem.message}; it will hear of this when it answers")
    wake_supervisor(fleet)
