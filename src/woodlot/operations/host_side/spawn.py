"""Starting a controller's feature on this host, in the clone that the controller has pushed to."""

from woodlot.clients.catalog import client_for
from woodlot.model.errors import External
from woodlot.model.hosts.messages import Assignment, CloneSettings, Report
from woodlot.operations.core.caller import agent_running
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import by_id
from woodlot.operations.core.operation import operation
from woodlot.operations.features.create import create
from woodlot.operations.features.new_record import Order, branch_for
from woodlot.operations.host_side.reports import report_on
from woodlot.operations.repository.base_branch import Base
from woodlot.operations.sessions.launch import require_programs
from woodlot.operations.sessions.login import warn_if_login_is_locked
from woodlot.operations.sessions.versions import warn_if_old
from woodlot.operations.spawning.start import launch_once
from woodlot.store.settings import read_settings
from woodlot.system import environment, files, locks
from woodlot.system.repository import Repository


@operation("guest")
def start_assignment(fleet: Fleet, assignment: Assignment) -> Report:
    """Create the assigned feature and start its agent. Repeating a call that was cut off finishes it."""
    repository = install_clone_settings(fleet, assignment.clone_settings)
    config = read_settings(fleet.home, repository).config
    client = client_for(assignment.agent.kind, config)
    try:
        require_programs(fleet, assignment.agent, client, config)
    except External as error:
        error.message += f"; the login shell's PATH is {fleet.env.get('PATH')}"
        raise

    has_default_branch = assignment.branch == branch_for(repository, config, assignment.name)
    order = Order(
        assignment.name,
        assignment.task,
        branch="" if has_default_branch else assignment.branch,
        agent=assignment.agent,
        mode=assignment.mode,
        no_cache=assignment.no_cache,
        controller=assignment.controller,
        queued_as=assignment.id,  # like queued work, it then resumes after a reboot, as nobody watches it here
        start=Base(assignment.target, assignment.base_commit, assignment.target),
    )

    fleet_in_clone = Fleet(fleet.context._replace(cwd=repository.root / assignment.folder), fleet.report)
    with (
        # A call that was cut off may still be running.
        locks.lock(fleet.home.job_lock("take", assignment.id), "starting"),
        fleet_in_clone.acting_for(assignment.actor),
    ):
        feature = by_id(fleet_in_clone, assignment.id)
        if feature is None or feature.phase is None:
            _prepare_clone(fleet_in_clone, repository, assignment)
            feature = create(fleet_in_clone, repository, order)
        if not agent_running(feature):
            launch_once(fleet_in_clone, feature)

    fleet.keep_warnings(fleet_in_clone.take_warnings())
    warn_if_old(fleet, client)
    warn_if_login_is_locked(fleet, client)
    return report_on(fleet, [assignment.id], "detail")


def install_clone_settings(fleet: Fleet, clone_settings: CloneSettings) -> Repository:
    """Save any settings that a controller has sent for its clone, and return that clone."""
    root = environment.expanded(f"~/{clone_settings.clone}", fleet.env).resolve()
    repository = Repository(root, root / ".git", fleet.env)
    if clone_settings.settings is not None:
        path = fleet.home.controller_settings(repository.git_dir)
        files.write_if_changed(path, clone_settings.settings.encode(), mode=0o600)
    return repository


def _prepare_clone(fleet: Fleet, repository: Repository, assignment: Assignment) -> None:
    """Give the clone the git identity, the base's files and the ignored files of a main checkout.

    Scripts and git's hooks may look for files there.
    """
    git = repository.git.at(repository.root)
    with fleet.lock_repository(repository, "worktrees", "updating the clone"):
        git_settings = assignment.identity | {"commit.gpgSign": "false"}
        for key, value in git_settings.items():
            if git.setting(key) != value:
                git.run("config", key, value)

        flags = ["--quiet", "--force", "--detach"]
        git.run("-c", "core.hooksPath=/dev/null", "checkout", *flags, assignment.base_commit)

        repository.exclude(list(assignment.ignored))
        for path, (mode, content) in assignment.ignored.items():
            is_tracked = git.resolve(f"HEAD:{path}")
            if not is_tracked:
                files.write_if_changed(repository.root / path, content, mode=mode)
