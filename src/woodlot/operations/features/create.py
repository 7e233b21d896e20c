"""Making a feature: its record, its branch and its worktree."""

import shlex
import shutil
from pathlib import Path

from woodlot.model.errors import Conflict
from woodlot.model.features import names
from woodlot.model.features.lifecycle import PREPARING, Phase, Purpose
from woodlot.model.features.record import Feature
from woodlot.model.sessions import prompts
from woodlot.model.settings.config import Config
from woodlot.model.text import first_line
from woodlot.model.transitions import creation, phases
from woodlot.operations.core.caller import agent_running
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import by_id, holding_name, key_for, unfinished_in
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.new_record import (
    Order,
    draft_feature,
    enrol,
    mark_worktree,
    require_free_name,
    require_not_queued,
    save_launch,
)
from woodlot.operations.repository.agent_hooks import install
from woodlot.operations.repository.base_branch import Base, remote_base, resolve_base
from woodlot.operations.repository.trust import require_trust
from woodlot.operations.worktree import scripts
from woodlot.store import ownership
from woodlot.store.registry import Contents
from woodlot.store.settings import read_settings
from woodlot.system import clock, locks, processes, remotes, shared_config, worktrees
from woodlot.system.repository import Repository


def create(fleet: Fleet, repository: Repository, order: Order) -> Feature:
    """Returns the feature as created, or as far as an interrupted run of the same command had got."""
    order = order._replace(name=order.name.removeprefix(f"{repository.root.name}:"))
    names.check_name(order.name)
    prompts.check_text(order.task, "the task")
    prompts.check_text(order.description, "the description")
    settings = read_settings(fleet.home, repository, order.base or "HEAD")
    earlier = _unfinished_attempt(fleet, fleet.registry.read(), repository, order, locked=False)
    if earlier and earlier.phase is Phase.IMPLEMENTING:
        return earlier
    require_not_queued(fleet, repository, order.name, order.queued_as)
    shared_config.refuse_misplaced_settings(repository)
    base = order.start or base_for(fleet, repository, order.base, settings.config)
    draft = draft_feature(repository, order, settings.config, base, fleet.context.cwd)

    require_trust(fleet, repository, settings)
    if first_here := install(fleet, repository, settings.config):
        fleet.report.step("Added woodlot's hooks to .claude/settings.local.json")
    with holding_name(fleet, repository, order.name, Purpose.CREATING) as key:
        earlier = _unfinished_attempt(fleet, fleet.registry.read(), repository, order, locked=True)
        if earlier and earlier.phase:
            return earlier
        if earlier:
            _take_back(fleet, earlier)
        draft = _claim_place(fleet, repository, draft, existing_branch=bool(order.branch))
        fleet.report.step(f"Starting from {draft.base_branch} at {draft.base_commit[:10]}")
        draft = creation.worktree_marked(draft)  # until the mark is written, the worktree's lock has the id
        try:
            # The record comes first, so that a kill leaves nothing unaccounted for.
            save_launch(fleet, draft, order.task)
            with fleet.registry.transaction() as registry:
                workspace = Workspace(fleet, enrol(registry, draft, key, settings.config))
            workspace.settings = settings
            workspace.keep_settings()
            _make_worktree(workspace)
        except BaseException:
            _take_back(fleet, draft)
            raise
        if first_here and order.agent and settings.text is None:
            _say_what_will_run(workspace)
        scripts.after(workspace, Phase.CREATED)
        return workspace.feature


def _say_what_will_run(workspace: Workspace) -> None:
    """It runs in the background, where nobody would see what was detected."""
    for what, script in (("Set-up", workspace.setup_script), ("Tests", workspace.validation_command)):
        if script:
            workspace.fleet.report.step(
                f"{what}: `{first_line(script)}` (`woodlot init` writes a config to change it)"
            )


def base_for(fleet: Fleet, repository: Repository, wanted: str, config: Config) -> Base:
    if wanted:
        from woodlot.operations.repository.stacks import base_on, parent_named  # only --base needs them

        if parent := parent_named(fleet, repository, wanted):
            if parent.open:
                return base_on(fleet, parent)
            wanted = "" if config.land == "pr" else parent.target
    if not wanted and config.land == "pr":
        wanted = remote_base(fleet, repository, config)
    return resolve_base(repository, wanted, config)


def _unfinished_attempt(
    fleet: Fleet, contents: Contents, repository: Repository, order: Order, *, locked: bool
) -> Feature | None:
    """What an interrupted run of this same command left. Any other use of the name is refused."""
    key = key_for(contents, repository, order.name)
    found = contents.features.get(key)
    in_this_repository = found is not None and found.git_dir == str(repository.git_dir)
    if found and in_this_repository and not (found.finished or found.removing or found.host):
        busy = not locked and locks.holder(fleet.home.feature_lock(key))
        # Its creator lets go of the lock between two steps.
        between_steps = found.creator != processes.myself() and processes.alive(found.creator)
        unattended = not (busy or between_steps or agent_running(found))
        same = fleet.files(found).task() == order.task and bool(found.agent) == bool(order.agent)
        if (
            same
            and found.phase is Phase.IMPLEMENTING
            and locks.killed_while(fleet.home.feature_lock(key)) == Purpose.SETTING_UP
        ):
            return found
        if unattended and (found.phase is None or (same and found.phase in PREPARING and not found.block)):
            return found
    require_free_name(contents, key)
    return None


def _claim_place(fleet: Fleet, repository: Repository, draft: Feature, *, existing_branch: bool) -> Feature:
    """Make sure that the folder and the branch are ours to make, and so ours to take back."""
    if repository.is_taken(draft.worktree):
        way = _way_to_use(fleet, repository, draft.worktree)
        raise Conflict(f"{draft.worktree} is in use already", hint=f"choose another name, or {way}")
    if repository.git.tip(draft.branch) is None and not (
        existing_branch and _branch_from_remote(repository, draft.branch)
    ):
        return draft
    if other := next((found.path for found in repository.worktrees() if found.branch == draft.branch), None):
        raise Conflict(
            f"the branch {draft.branch} exists already, and is checked out in {other}",
            hint=_way_to_use(fleet, repository, other),
        )
    if not existing_branch:
        raise Conflict(
            f"the branch {draft.branch} exists already",
            hint=f"choose another name, or work on it with --branch {shlex.quote(draft.branch)}",
        )
    return creation.on_existing_branch(
        draft, repository.git.merge_base(draft.base_commit, f"refs/heads/{draft.branch}")
    )


def _way_to_use(fleet: Fleet, repository: Repository, place: Path) -> str:
    """What to do about a folder that is in the way, or that has the branch."""
    if place == repository.root:
        return "switch that checkout to another branch first"
    if owner := next((found for found in unfinished_in(fleet, repository) if found.worktree == place), None):
        return f"work in the feature that has it: `{names.command('show', owner.name)}`"
    if repository.admin_dir(place) is None:
        return "move that folder away"
    if not place.is_dir():
        return f"have git forget that deleted worktree: `git worktree remove {shlex.quote(str(place))}`"
    return f"take that worktree over with `{names.command('adopt', str(place))}`"


def _branch_from_remote(repository: Repository, branch: str) -> bool:
    """As `git switch` does, take a branch that only a remote has to mean that one. The user's own comes first."""
    git = repository.git
    refs = [f"refs/remotes/{remote}/{branch}" for remote in ("origin", remotes.project_remote(git)) if remote]
    if ref := next(filter(git.resolve, refs), None):
        git.run("branch", "--no-track", branch, ref)
    return ref is not None


def _make_worktree(workspace: Workspace) -> None:
    feature = workspace.feature
    scripts.before(workspace, Phase.CREATED)
    with workspace.fleet.lock_repository(workspace.repository, "worktrees", f"creating {feature.name}"):
        start = feature.base_commit if feature.own_branch else None
        worktrees.register(workspace.repository, feature.worktree, feature.branch, start, feature.id)
    mark_worktree(workspace.repository, feature)
    if not (workspace.config.spares and _from_a_spare(workspace)):
        worktrees.check_out(workspace.repository, feature.worktree)  # the slow part, which needs no lock
    workspace.update(
        lambda feature: phases.prepare(feature, Phase.CREATED, clock.now()),
        did="spawn" if feature.agent else "new",
    )


def _from_a_spare(workspace: Workspace) -> bool:
    from woodlot.operations.features.spares import fill_from_spare, refill  # most repositories keep none

    taken = fill_from_spare(workspace)
    refill(workspace)
    return taken


def _take_back(fleet: Fleet, feature: Feature) -> None:
    """Undo a create that never finished. Nobody was given its folder, so it holds no work."""
    if recorded := by_id(fleet, feature.id):
        if recorded.phase is not None:
            return
        repository = fleet.repository(feature)
        with fleet.lock_repository(repository, "worktrees", f"taking back {feature.name}"):
            if ownership.is_replaced(feature):
                worktrees.forget(repository, feature.id)
            else:
                worktrees.delete(repository, feature.worktree, feature.id)
            in_use = any(found.branch == feature.branch for found in repository.worktrees())
            if (
                feature.own_branch
                and not in_use
                and repository.git.tip(feature.branch) == feature.base_commit
            ):
                repository.git.run("update-ref", "-d", f"refs/heads/{feature.branch}", feature.base_commit)
        with fleet.registry.transaction() as registry:
            registry.drop(recorded.key)
    fleet.files(feature).forget_environment()
    shutil.rmtree(fleet.files(feature).path, ignore_errors=True)
