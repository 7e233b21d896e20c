"""Starting a desk's feature in the clone that the desk has pushed to. A repeat finishes it."""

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
from woodlot.operations.sessions.versions import warn_if_old
from woodlot.operations.spawning.start import launch_once
from woodlot.store.settings import read_settings
from woodlot.system import environment, files, locks
from woodlot.system.repository import Repository


@operation("guest")
def take(fleet: Fleet, given: Assignment) -> Report:
    repository = supplied(fleet, given.supplies)
    config = read_settings(fleet.home, repository).config
    client = client_for(given.agent.kind, config)
    try:
        require_programs(fleet, given.agent, client, config)
    except External as lack:
        lack.message += f"; the login shell's PATH is {fleet.env.get('PATH')}"
        raise
    order = Order(
        given.name,
        given.task,
        branch=given.branch * (given.branch != branch_for(repository, config, given.name)),
        agent=given.agent,
        mode=given.mode,
        no_cache=given.no_cache,
        desk=given.desk,
        queued_as=given.id,  # so it also goes on by itself after a reboot, as nobody watches it here
        start=Base(given.target, given.base_commit, given.target),
    )
    inside = Fleet(fleet.context._replace(cwd=repository.root / given.folder), fleet.report)
    # The call that was cut off may still be running.
    with locks.lock(fleet.home.job_lock("take", given.id), "starting"), inside.acting_for(given.actor):
        feature = by_id(inside, given.id)
        if feature is None or feature.phase is None:
            _furnish(inside, repository, given)
            feature = create(inside, repository, order)
        if not agent_running(feature):
            launch_once(inside, feature)
    fleet.keep_warnings(inside.take_warnings())
    warn_if_old(fleet, client)
    return report_on(fleet, [given.id], "detail")


def supplied(fleet: Fleet, supplies: CloneSettings) -> Repository:
    root = environment.expanded(f"~/{supplies.clone}", fleet.env).resolve()
    repository = Repository(root, root / ".git", fleet.env)
    if supplies.settings is not None:
        files.write_if_changed(
            fleet.home.desks_settings(repository.git_dir), supplies.settings.encode(), mode=0o600
        )
    return repository


def _furnish(fleet: Fleet, repository: Repository, given: Assignment) -> None:
    """As a main checkout, which scripts and git's hooks may look to."""
    git = repository.git.at(repository.root)
    with fleet.lock_repository(repository, "worktrees", "updating the clone"):
        for key, value in (given.identity | {"commit.gpgSign": "false"}).items():
            if git.setting(key) != value:
                git.run("config", key, value)
        git.run(
            "-c", "core.hooksPath=/dev/null", "checkout", "--quiet", "--force", "--detach", given.base_commit
        )
        repository.exclude(list(given.ignored))
        for name, (mode, content) in given.ignored.items():
            if not git.resolve(f"HEAD:{name}"):
                files.write_if_changed(repository.root / name, content, mode=mode)
