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
    mark_worktree,
    register_feature,
    require_free_name,
    require_not_queued,
    save_task_and_environment,
)
from woodlot.operations.repository.agent_hooks import install_hooks
from woodlot.operations.repository.base_branch import Base, remote_base, resolve_base
from woodlot.operations.repository.trust import require_trust
from woodlot.operations.worktree import scripts
from woodlot.store import ownership
from woodlot.store.registry import Contents
from woodlot.store.settings import read_settings
from woodlot.system import clock, locks, processes, remotes, shared_config, worktrees
from woodlot.system.repository import Repository


def create(fleet: Fleet, repository: Repository, order: Order) -> Feature:
    """Make the record, branch and worktree that `order` asks for, and return the feature. Set-up is not run.

    If an interrupted run of the same command had created the feature already, return it as that run left it.
    """
    order = order._replace(name=order.name.removeprefix(f"{repository.root.name}:"))
    names.check_name(order.name)
    prompts.check_text(order.task, "the task")
    prompts.check_text(order.description, "the description")
    settings = read_settings(fleet.home, repository, order.base or "HEAD")

    interrupted = _find_interrupted(fleet, fleet.registry.read(), repository, order, locked=False)
    if interrupted and interrupted.phase is Phase.IMPLEMENTING:
        return interrupted

    require_not_queued(fleet, repository, order.name, order.queued_as)
    shared_config.refuse_misplaced_settings(repository)
    base = order.start or base_for(fleet, repository, order.base, settings.config)
    draft = draft_feature(repository, order, settings.config, base, fleet.context.cwd)

    require_trust(fleet, repository, settings)
    is_first_use = install_hooks(fleet, repository, settings.config)
    if is_first_use:
        fleet.report.step("Added woodlot's hooks to .claude/settings.local.json")

    with holding_name(fleet, repository, order.name, Purpose.CREATING) as key:
        interrupted = _find_interrupted(fleet, fleet.registry.read(), repository, order, locked=True)
        if interrupted and interrupted.phase:
            return interrupted
        if interrupted:
            _undo_create(fleet, interrupted)

        draft = _check_folder_and_branch(fleet, repository, draft, existing_branch=bool(order.branch))
        fleet.report.step(f"Starting from {draft.base_branch} at {draft.base_commit[:10]}")
        draft = creation.worktree_marked(draft)  # until the mark is written, the worktree's lock has the id
        try:
            # The record comes first, so that a kill leaves nothing unaccounted for.
            save_task_and_environment(fleet, draft, order.task)
            with fleet.registry.transaction() as registry:
                workspace = Workspace(fleet, register_feature(registry, draft, key, settings.config))
            workspace.settings = settings
            workspace.keep_settings()
            _make_worktree(workspace)
        except BaseException:
            _undo_create(fleet, draft)
            raise

        if is_first_use and order.agent and settings.text is None:
            # An agent's set-up runs in the background, where nobody would see what was detected.
            _report_detected_commands(workspace)
        scripts.run_post_hook(workspace, Phase.CREATED)
        return workspace.feature


def _report_detected_commands(workspace: Workspace) -> None:
    """Tell the user which set-up and test commands will run."""
    for label, script in (("Set-up", workspace.setup_script), ("Tests", workspace.validation_command)):
        if script:
            workspace.fleet.report.step(
                f"{label}: `{first_line(script)}` (`woodlot init` writes a config to change it)"
            )


def base_for(fleet: Fleet, repository: Repository, wanted: str, config: Config) -> Base:
    """Return where a new feature starts. `wanted` is a git ref, another feature's name, or "" for the default."""
    if wanted:
        # Imported here to keep it off the path of a command without --base.
        from woodlot.operations.repository.stacks import base_on, parent_named

        parent = parent_named(fleet, repository, wanted)
        if parent and parent.open:
            return base_on(fleet, parent)
        if parent:  # it has landed, so start from where it landed
            wanted = "" if config.land == "pr" else parent.target

    if not wanted and config.land == "pr":
        wanted = remote_base(fleet, repository, config)
    return resolve_base(repository, wanted, config)


def _find_interrupted(
    fleet: Fleet, contents: Contents, repository: Repository, order: Order, *, locked: bool
) -> Feature | None:
    """Return the feature that an interrupted run of the same command left, or None if the name is free.

    Any other use of the name is refused. `locked` says that the caller holds the name's lock.
    """
    key = key_for(contents, repository, order.name)
    feature = contents.features.get(key)
    if feature and feature.git_dir == str(repository.git_dir) and _can_take_up(fleet, feature, order, locked):
        return feature
    require_free_name(contents, key)
    return None


def _can_take_up(fleet: Fleet, feature: Feature, order: Order, locked: bool) -> bool:
    """Whether the feature's creation was interrupted, in a way that carrying out `order` should finish or redo."""
    if feature.finished or feature.removing or feature.host:
        return False
    lock_file = fleet.home.feature_lock(feature.key)
    is_busy = not locked and locks.holder(lock_file)
    # Its creator releases the lock between two steps.
    creator_is_running = feature.creator != processes.myself() and processes.alive(feature.creator)
    is_attended = is_busy or creator_is_running or agent_running(feature)
    is_same_order = fleet.files(feature).task() == order.task and bool(feature.agent) == bool(order.agent)

    if is_same_order and feature.phase is Phase.IMPLEMENTING:
        return locks.interrupted_purpose(lock_file) == Purpose.SETTING_UP
    if is_attended:
        return False
    if feature.phase is None:
        return True
    return is_same_order and feature.phase in PREPARING and not feature.block


def _check_folder_and_branch(
    fleet: Fleet, repository: Repository, draft: Feature, *, existing_branch: bool
) -> Feature:
    """Refuse a folder or branch that is in use, so that undoing the creation deletes nothing of anyone else's.

    With `existing_branch`, the branch may exist, and the draft that is returned then says that it did.
    """
    if repository.is_taken(draft.worktree):
        advice = _advice_about_folder(fleet, repository, draft.worktree)
        raise Conflict(f"{draft.worktree} is in use already", hint=f"choose another name, or {advice}")

    branch_exists = repository.git.tip(draft.branch) is not None
    if existing_branch and not branch_exists:
        branch_exists = _create_branch_from_remote(repository, draft.branch)
    if not branch_exists:
        return draft

    for worktree in repository.worktrees():
        if worktree.branch == draft.branch:
            raise Conflict(
                f"the branch {draft.branch} exists already, and is checked out in {worktree.path}",
                hint=_advice_about_folder(fleet, repository, worktree.path),
            )
    if not existing_branch:
        raise Conflict(
            f"the branch {draft.branch} exists already",
            hint=f"choose another name, or work on it with --branch {shlex.quote(draft.branch)}",
        )
    fork_point = repository.git.merge_base(draft.base_commit, f"refs/heads/{draft.branch}")
    return creation.on_existing_branch(draft, fork_point)


def _advice_about_folder(fleet: Fleet, repository: Repository, folder: Path) -> str:
    """Say what to do about a folder that is in the way, or that has the wanted branch checked out."""
    if folder == repository.root:
        return "switch that checkout to another branch first"
    for feature in unfinished_in(fleet, repository):
        if feature.worktree == folder:
            return f"work in the feature that has it: `{names.command('show', feature.name)}`"
    if repository.admin_dir(folder) is None:
        return "move that folder away"
    if not folder.is_dir():
        return f"have git forget that deleted worktree: `git worktree remove {shlex.quote(str(folder))}`"
    return f"take that worktree over with `{names.command('adopt', str(folder))}`"


def _create_branch_from_remote(repository: Repository, branch: str) -> bool:
    """Create a branch from a remote's branch of that name, as `git switch` does. Return whether one had it."""
    git = repository.git
    for remote in ("origin", remotes.project_remote(git)):  # the user's own remote comes first
        ref = f"refs/remotes/{remote}/{branch}"
        if remote and git.resolve(ref):
            git.run("branch", "--no-track", branch, ref)
            return True
    return False


def _make_worktree(workspace: Workspace) -> None:
    """Add the feature's worktree and branch to git, write its files, and record the feature as created."""
    feature = workspace.feature
    scripts.run_pre_hook(workspace, Phase.CREATED)
    with workspace.fleet.lock_repository(workspace.repository, "worktrees", f"creating {feature.name}"):
        start = feature.base_commit if feature.own_branch else None
        worktrees.register(workspace.repository, feature.worktree, feature.branch, start, feature.id)
    mark_worktree(workspace.repository, feature)

    is_filled = workspace.config.spares and _use_spare(workspace)
    if not is_filled:
        worktrees.check_out(workspace.repository, feature.worktree)  # the slow part, which needs no lock

    workspace.update(
        lambda feature: phases.prepare(feature, Phase.CREATED, clock.now()),
        did="spawn" if feature.agent else "new",
    )


def _use_spare(workspace: Workspace) -> bool:
    """Fill the worktree from a spare checkout, and start making new ones. Return whether there was a spare."""
    # Imported here because most repositories keep no spares.
    from woodlot.operations.features.spares import fill_from_spare, refill_spares

    is_filled = fill_from_spare(workspace)
    refill_spares(workspace)
    return is_filled


def _undo_create(fleet: Fleet, feature: Feature) -> None:
    """Undo a creation that never finished. Nobody was given the feature's folder, so it holds no work."""
    recorded = by_id(fleet, feature.id)
    if recorded:
        if recorded.phase is not None:
            return
        _delete_worktree_and_branch(fleet, feature)
        with fleet.registry.transaction() as registry:
            registry.drop(recorded.key)
    fleet.files(feature).forget_environment()
    shutil.rmtree(fleet.files(feature).path, ignore_errors=True)


def _delete_worktree_and_branch(fleet: Fleet, feature: Feature) -> None:
    """Delete a half-made worktree, and its branch if woodlot made that and nobody has used it."""
    repository = fleet.repository(feature)
    with fleet.lock_repository(repository, "worktrees", f"taking back {feature.name}"):
        if ownership.is_replaced(feature):
            worktrees.forget(repository, feature.id)
        else:
            worktrees.delete(repository, feature.worktree, feature.id)

        is_checked_out = any(worktree.branch == feature.branch for worktree in repository.worktrees())
        if is_checked_out or not feature.own_branch:
            return
        if repository.git.tip(feature.branch) == feature.base_commit:
            repository.git.run("update-ref", "-d", f"refs/heads/{feature.branch}", feature.base_commit)
