"""Starting a feature on a host. Its twin is recorded first, so that a repeat after a cut finds it."""

import shutil
import socket
import stat
from contextlib import suppress

from woodlot.model.errors import BadInput, Conflict, ForwardedError, NotFound, WoodlotError
from woodlot.model.features import names
from woodlot.model.features.lifecycle import Purpose
from woodlot.model.features.record import Feature
from woodlot.model.hosts.messages import Assignment, Inquiry, Report
from woodlot.model.sessions import prompts
from woodlot.model.settings.config import Config
from woodlot.model.spawning.queue import AUTO
from woodlot.model.text import listed, sized
from woodlot.model.transitions import hosted
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import holding_name, unfinished_in
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.create import base_for
from woodlot.operations.features.new_record import (
    Order,
    draft_feature,
    enrol,
    require_not_queued,
    save_launch,
)
from woodlot.operations.hosts import clones
from woodlot.operations.hosts.connection import Connection, connection_to
from woodlot.operations.hosts.reports import CONNECTING, ask_hosts, inquire, take_in
from woodlot.operations.repository.stacks import no_stacks_on_hosts, parent_named
from woodlot.operations.repository.trust import require_trust
from woodlot.operations.sandbox.mode import confinement_mode, require_consent
from woodlot.operations.worktree.copies import INCLUDE_FILE, ignored_to_copy
from woodlot.store import record_copies
from woodlot.store.hosts import read_hosts
from woodlot.store.settings import read_settings
from woodlot.system.repository import Repository

_MOST_IGNORED_BYTES = 20_000_000


def admit_to_host(fleet: Fleet, order: Order, config: Config) -> None:
    if order.agent and order.agent.foreground:
        raise BadInput(
            "an agent on a host cannot run in the foreground",
            hint="leave out --foreground; `woodlot attach` shows it once it runs",
        )
    if order.host != AUTO:
        connection_to(fleet, order.host)
    elif not read_hosts(fleet.home).hosts:
        raise NotFound("there is no host to choose from", hint="woodlot host add NAME DESTINATION")
    if order.agent and order.agent.unattended and confinement_mode(config, order.agent) == "auto":
        for host in read_hosts(fleet.home).hosts.values():
            if host.no_sandbox and order.host in (AUTO, host.name):
                require_consent(fleet, f"{host.no_sandbox} on {host.name}")


def must_count_places(fleet: Fleet, wanted: str) -> bool:
    """If so, the hosts have just been asked how many of theirs are taken."""
    hosts = read_hosts(fleet.home).hosts
    asked = list(hosts) if wanted == AUTO else [wanted] * bool(hosts[wanted].max_agents)
    there = (twin for twin in fleet.registry.read().unfinished() if twin.host in asked)
    ask_hosts(fleet, there, "quick", CONNECTING, also=asked)
    return bool(asked)


def cut_off_spawn(fleet: Fleet, order: Order, repository: Repository) -> Feature | None:
    """What an earlier run of this same command began."""
    begun = (
        twin
        for twin in unfinished_in(fleet, repository)
        if twin.unconfirmed and not (twin.attempt_of or twin.approval)
    )
    alike = (twin for twin in begun if order.name in ("", twin.bare_name) and order.host in (AUTO, twin.host))
    return next((twin for twin in alike if fleet.files(twin).task() == order.task), None)


def spawn_on_host(fleet: Fleet, order: Order, repository: Repository) -> Feature:
    names.check_name(order.name)
    prompts.check_text(order.task, "the task")
    settings = read_settings(fleet.home, repository, order.base or "HEAD")
    require_not_queued(fleet, repository, order.name, order.queued_as)
    if order.base and parent_named(fleet, repository, order.base):
        raise no_stacks_on_hosts(order.base)
    base = order.start or base_for(fleet, repository, order.base, settings.config)
    draft = hosted.placed(
        draft_feature(repository, order, settings.config, base, fleet.context.cwd), order.host
    )
    if repository.git.tip(draft.branch):
        raise Conflict(
            f"the branch {draft.branch} exists already",
            hint="choose another name; --base starts from a branch",
        )
    require_trust(fleet, repository, settings)
    with holding_name(fleet, repository, order.name, Purpose.CREATING) as key:
        save_launch(fleet, draft, order.task)
        try:
            with fleet.registry.transaction() as registry:
                twin = enrol(registry, draft, key, settings.config)
                fleet.note(registry, twin, "spawn")
        except BaseException:
            shutil.rmtree(fleet.files(draft).path)
            raise
        fleet.report.step(f"Starting from {twin.base_branch} at {twin.base_commit[:10]}, on {twin.host}")
        workspace = Workspace(fleet, twin)
        from_target = twin.base_branch.rpartition("/")[2] == twin.target.rpartition("/")[2]
        try:
            assignment = _prepare(
                workspace, twin.base_commit if from_target else clones.latest_base(workspace)
            )
        except BaseException:  # the host has not been asked, so it has nothing
            _take_back(workspace)
            raise
        return _hand_over(workspace, assignment, confirming=True)


def assign(fleet: Fleet, twin: Feature, *, by_a_repeat: bool = True) -> Feature:
    """Finishes a start that was cut off. If the queue does that, the person's repeat may be still to come."""
    with fleet.working_on(twin, Purpose.CREATING) as twin:
        workspace = Workspace(fleet, twin)
        return _hand_over(
            workspace, _prepare(workspace, clones.latest_base(workspace)), confirming=by_a_repeat
        )


def _prepare(workspace: Workspace, tip: str) -> Assignment:
    """Pushes the commits that it needs. `tip` is what an `update` there would bring in."""
    link = connection_to(workspace.fleet, workspace.feature.host)
    workspace.keep_settings()
    assignment = _assignment(workspace, link)
    clones.push(link, workspace, tip, base=workspace.feature.base_commit)
    return assignment


def _hand_over(workspace: Workspace, assignment: Assignment, *, confirming: bool) -> Feature:
    link = connection_to(workspace.fleet, workspace.feature.host)
    try:
        with clones.supplying(link, assignment.supplies):
            report = link.guest("take", assignment, Report)
    except ForwardedError:
        if not _host_has_it(link, workspace.feature):
            _take_back(workspace)
        raise
    finally:
        wake_supervisor(workspace.fleet)
    link.pass_on_warnings(report)
    take_in(link, report, "detail", hosted.confirmed if confirming else lambda same: same)
    return workspace.reload()


def _host_has_it(link: Connection, twin: Feature) -> bool:
    """Unless it says that it has not."""
    with suppress(WoodlotError):
        report, _ = inquire(link, Inquiry([twin.id]))
        return report.features.get(twin.id) is not None
    return True


def _assignment(workspace: Workspace, link: Connection) -> Assignment:
    twin, git = workspace.feature, workspace.landing_git
    assert twin.agent is not None
    return Assignment(
        clones.supplies(workspace),
        desk=socket.gethostname(),
        actor=workspace.fleet.caller.actor,
        identity={key: value for key in ("user.name", "user.email") if (value := git.setting(key))},
        ignored=_ignored_files(workspace, link),
        id=twin.id,
        name=twin.bare_name,
        task=workspace.files.task(),
        branch=twin.branch,
        base_commit=twin.base_commit,
        target=twin.target,
        folder=twin.folder,
        agent=twin.agent,
        mode=twin.mode,
        no_cache=twin.no_cache,
    )


def _ignored_files(workspace: Workspace, link: Connection) -> dict[str, tuple[int, bytes]]:
    root = workspace.repository.root
    wanted = {name: (root / name).stat() for name in ignored_to_copy(workspace) if (root / name).is_file()}
    if wanted and not link.host.copy_ignored:
        workspace.fleet.warn(
            f"{listed(wanted)} of {INCLUDE_FILE} did not go to {link.name}, which was added without --copy-ignored"
        )
    if not (wanted and link.host.copy_ignored):
        return {}
    if sum(found.st_size for found in wanted.values()) > _MOST_IGNORED_BYTES:
        raise BadInput(
            f"the files of {INCLUDE_FILE} are over the limit of {sized(_MOST_IGNORED_BYTES)} for a host",
            hint="have setup_script make or fetch the large ones",
        )
    modes = {name: stat.S_IMODE(found.st_mode) for name, found in wanted.items()} | {INCLUDE_FILE: 0o644}
    return {name: (mode, (root / name).read_bytes()) for name, mode in modes.items()}


def _take_back(workspace: Workspace) -> None:
    twin = workspace.feature
    with workspace.fleet.registry.transaction() as registry:
        registry.drop(twin.key)
    record_copies.file_of(twin).unlink(missing_ok=True)
    workspace.repository.git.delete_refs(twin.ref(""))
    workspace.files.forget_environment()
    shutil.rmtree(workspace.files.path, ignore_errors=True)
