"""Starting a feature on a host.

The local record is stored before the host is asked, so that a repeat of an interrupted command finds it.
"""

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
from woodlot.model.text import format_size, listed
from woodlot.model.transitions import hosted
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import holding_names, unfinished_in
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.create import base_for
from woodlot.operations.features.new_record import (
    Order,
    draft_feature,
    register_feature,
    require_not_queued,
    save_task_and_environment,
)
from woodlot.operations.hosts import clones
from woodlot.operations.hosts.connection import Connection, connection_to
from woodlot.operations.hosts.reports import CONNECT_TIMEOUT, apply_report, ask_hosts, request_report
from woodlot.operations.repository.stacks import parent_named, stack_on_host_error
from woodlot.operations.repository.trust import require_trust
from woodlot.operations.sandbox.mode import confinement_mode, require_consent
from woodlot.operations.worktree.copies import INCLUDE_FILE, ignored_to_copy
from woodlot.store import record_copies
from woodlot.store.hosts import read_hosts
from woodlot.store.settings import read_settings
from woodlot.system.git import Git
from woodlot.system.repository import Repository

_MAX_IGNORED_BYTES = 20_000_000


def check_spawn_on_host(fleet: Fleet, order: Order, config: Config) -> None:
    """Refuse an order that no host can take, or that would run unattended and unconfined without consent."""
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


def refresh_host_capacity(fleet: Fleet, wanted: str) -> bool:
    """Ask the hosts that `wanted` may mean how many of their slots are taken. Return whether slots matter at all.

    They matter for `auto`, and for a host that limits its number of agents.
    """
    hosts = read_hosts(fleet.home).hosts
    if wanted == AUTO:
        host_names = list(hosts)
    elif hosts[wanted].max_agents:
        host_names = [wanted]
    else:
        host_names = []

    features = (feature for feature in fleet.registry.read().unfinished() if feature.host in host_names)
    ask_hosts(fleet, features, "quick", CONNECT_TIMEOUT, also=host_names)
    return bool(host_names)


def find_interrupted_spawn(fleet: Fleet, order: Order, repository: Repository) -> Feature | None:
    """Return the hosted feature that an interrupted run of the same `spawn` command began, or None."""
    for feature in unfinished_in(fleet, repository):
        if not feature.unconfirmed or feature.attempt_of or feature.approval:
            continue
        is_same_name = order.name in ("", feature.bare_name)
        is_same_host = order.host in (AUTO, feature.host)
        if is_same_name and is_same_host and fleet.files(feature).task() == order.task:
            return feature
    return None


def spawn_on_host(fleet: Fleet, order: Order, repository: Repository) -> Feature:
    """Record a feature here, push its base to its host, and have the host create it and launch its agent."""
    names.check_name(order.name)
    prompts.check_text(order.task, "the task")
    settings = read_settings(fleet.home, repository, order.base or "HEAD")
    require_not_queued(fleet, repository, order.name, order.queued_as)
    if order.base and parent_named(fleet, repository, order.base):
        raise stack_on_host_error(order.base)

    base = order.start or base_for(fleet, repository, order.base, settings.config)
    draft = draft_feature(repository, order, settings.config, base, fleet.context.cwd)
    draft = hosted.assign_to_host(draft, order.host)
    if repository.git.tip(draft.branch):
        raise Conflict(
            f"the branch {draft.branch} exists already",
            hint="choose another name; --base starts from a branch",
        )
    require_trust(fleet, repository, settings)

    with holding_names(fleet, [repository], order.name, Purpose.CREATING) as [key]:
        save_task_and_environment(fleet, draft, order.task)
        try:
            with fleet.registry.transaction() as registry:
                feature = register_feature(registry, draft, key, settings.config)
                fleet.note(registry, feature, "spawn")
        except BaseException:
            shutil.rmtree(fleet.files(draft).path)
            raise
        fleet.report.step(
            f"Starting from {feature.base_branch} at {feature.base_commit[:10]}, on {feature.host}"
        )

        workspace = Workspace(fleet, feature)
        starts_from_target = feature.base_branch.rpartition("/")[2] == feature.target.rpartition("/")[2]
        try:
            tip = feature.base_commit if starts_from_target else clones.latest_base(workspace)
            assignment = _prepare_assignment(workspace, tip)
        except BaseException:  # the host has not been asked, so it has nothing
            _undo_spawn(workspace)
            raise
        return _send_assignment(workspace, assignment, confirming=True)


def finish_interrupted_spawn(fleet: Fleet, feature: Feature, *, by_a_repeat: bool = True) -> Feature:
    """Send a recorded feature to its host again, after a spawn that was interrupted.

    `by_a_repeat` says that the user repeated the command. If the queue does this instead, that repeat may be still to
    come, so the spawn stays unconfirmed for it to find.
    """
    with fleet.working_on(feature, Purpose.CREATING) as feature:
        workspace = Workspace(fleet, feature)
        assignment = _prepare_assignment(workspace, clones.latest_base(workspace))
        return _send_assignment(workspace, assignment, confirming=by_a_repeat)


def _prepare_assignment(workspace: Workspace, tip: str) -> Assignment:
    """Push the commits that the host needs, and return the message that asks it to start the feature.

    `tip` is the commit that an `update` there would bring in.
    """
    connection = connection_to(workspace.fleet, workspace.feature.host)
    workspace.keep_settings()
    assignment = _build_assignment(workspace, connection)
    clones.push(connection, workspace, tip, base=workspace.feature.base_commit)
    return assignment


def _send_assignment(workspace: Workspace, assignment: Assignment, *, confirming: bool) -> Feature:
    """Ask the host to start the feature, and apply its report. With `confirming`, record the spawn as complete.

    If the host refuses and does not have the feature, the local record is deleted.
    """
    connection = connection_to(workspace.fleet, workspace.feature.host)
    try:
        with clones.sending_settings(connection, assignment.clone_settings):
            report = connection.call_operation("take", assignment, Report)
    except ForwardedError:
        if not _host_may_have(connection, workspace.feature):
            _undo_spawn(workspace)
        raise
    finally:
        wake_supervisor(workspace.fleet)
    connection.pass_on_warnings(report)
    apply_report(
        connection, report, "detail", hosted.confirm_spawn if confirming else lambda unchanged: unchanged
    )
    return workspace.reload()


def _host_may_have(connection: Connection, feature: Feature) -> bool:
    """Whether the host has the feature, or cannot be asked."""
    with suppress(WoodlotError):
        report, _ = request_report(connection, Inquiry([feature.id]))
        return report.features.get(feature.id) is not None
    return True


def _build_assignment(workspace: Workspace, connection: Connection) -> Assignment:
    """Return the message that tells a host everything that it needs to create and start the feature."""
    feature = workspace.feature
    git = workspace.landing_git
    assert feature.agent is not None
    return Assignment(
        clones.clone_settings(workspace),
        controller=socket.gethostname(),
        actor=workspace.fleet.caller.actor,
        identity=_git_identity(git),
        ignored=_ignored_files(workspace, connection),
        id=feature.id,
        name=feature.bare_name,
        task=workspace.files.task(),
        branch=feature.branch,
        base_commit=feature.base_commit,
        target=feature.target,
        folder=feature.folder,
        agent=feature.agent,
        mode=feature.mode,
        no_cache=feature.no_cache,
    )


def _git_identity(git: Git) -> dict[str, str]:
    """Return git's `user.name` and `user.email`, as far as they are set."""
    identity = {}
    for key in ("user.name", "user.email"):
        value = git.setting(key)
        if value:
            identity[key] = value
    return identity


def _ignored_files(workspace: Workspace, connection: Connection) -> dict[str, tuple[int, bytes]]:
    """Return the mode and content of each ignored file that is to be copied to the host, by path."""
    root = workspace.repository.root
    stats = {name: (root / name).stat() for name in ignored_to_copy(workspace) if (root / name).is_file()}
    if not stats:
        return {}
    if not connection.host.copy_ignored:
        workspace.fleet.warn(
            f"{listed(stats)} of {INCLUDE_FILE} did not go to {connection.name}, "
            "which was added without --copy-ignored"
        )
        return {}
    if sum(file_stat.st_size for file_stat in stats.values()) > _MAX_IGNORED_BYTES:
        raise BadInput(
            f"the files of {INCLUDE_FILE} are over the limit of {format_size(_MAX_IGNORED_BYTES)} for a host",
            hint="have setup_script make or fetch the large ones",
        )

    modes = {name: stat.S_IMODE(file_stat.st_mode) for name, file_stat in stats.items()}
    modes[INCLUDE_FILE] = 0o644
    return {name: (mode, (root / name).read_bytes()) for name, mode in modes.items()}


def _undo_spawn(workspace: Workspace) -> None:
    """Delete the local record, refs and files of a feature that its host never got."""
    feature = workspace.feature
    with workspace.fleet.registry.transaction() as registry:
        registry.drop(feature.key)
    record_copies.file_of(feature).unlink(missing_ok=True)
    workspace.repository.git.delete_refs(feature.ref(""))
    workspace.files.forget_environment()
    shutil.rmtree(workspace.files.path, ignore_errors=True)
