"""Making a feature: its record, its branch and its worktree."""

import os
import shlex
import shutil
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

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
from woodlot.operations.core.lookup import by_id, holding_names, key_for, unfinished_in
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.new_record import (
    Order,
    as_one_feature,
    draft_feature,
    mark_worktree,
    register_feature,
    remove_outer_folder,
    require_free_name,
    require_not_queued,
    save_task_and_environment,
)
from woodlot.operations.repository.agent_hooks import install_hooks
from woodlot.operations.repository.also import other_repositories, require_trust_in_all
from woodlot.operations.repository.base_branch import Base, remote_base, resolve_base
from woodlot.operations.repository.stacks import base_on, parent_named, stack_in_group_error
from woodlot.operations.worktree import scripts
from woodlot.store import ownership
from woodlot.store.registry import Contents
from woodlot.store.settings import Settings, read_settings
from woodlot.system import clock, locks, processes, remotes, shared_config, worktrees
from woodlot.system.repository import Repository


class _Draft(NamedTuple):
    """A record that has yet to be stored, with its repository and that repository's settings."""

    feature: Feature
    repository: Repository
    settings: Settings


def create(fleet: Fleet, repository: Repository, order: Order) -> Feature:
    """Make the records, branches and worktrees that `order` asks for, and return the feature. Set-up is not run.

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
    drafts = _draft_all(fleet, repository, order, settings)
    repositories = [draft.repository for draft in drafts]
    with holding_names(fleet, repositories, order.name, Purpose.CREATING) as keys:
        interrupted = _find_interrupted(fleet, fleet.registry.read(), repository, order, locked=True)
        if interrupted and interrupted.phase:
            return interrupted
        if interrupted:
            _undo_create(fleet, fleet.registry.read().members(interrupted))

        for key in keys:
            require_free_name(fleet.registry.read(), key)
        drafts = [_with_free_folder_and_branch(fleet, draft, order) for draft in drafts]
        require_trust_in_all(fleet, [(draft.repository, draft.settings) for draft in drafts])

        is_first_use = _install_hooks(fleet, drafts)
        workspace = _store_and_make(fleet, drafts, keys, order.task)
        if is_first_use and order.agent and settings.text is None:
            # An agent's set-up runs in the background, where nobody would see what was detected.
            _report_detected_commands(workspace)
        for member in workspace.set_up_order:
            scripts.run_post_hook(member, Phase.CREATED)
        return workspace.feature


def _draft_all(fleet: Fleet, repository: Repository, order: Order, settings: Settings) -> list[_Draft]:
    """Return a draft for each of the feature's repositories, the lead's first."""
    others = other_repositories(fleet, repository, settings.config, order.also)
    lead = _draft(fleet, repository, order, settings, fleet.context.cwd)
    if not others:
        return [lead]
    if lead.feature.parent:
        raise stack_in_group_error(order.base)

    drafts = [lead]
    for other, start in zip_longest(others, order.other_starts):
        own_order = Order(
            order.name,
            description=order.description or order.task,
            branch=order.branch,
            no_cache=order.no_cache,
            attempt_of=order.attempt_of,
            land=order.land,
            start=start,
        )
        require_not_queued(fleet, other, order.name, order.queued_as)
        drafts.append(_draft(fleet, other, own_order, read_settings(fleet.home, other), None))

    repositories = [draft.repository for draft in drafts]
    features = as_one_feature([draft.feature for draft in drafts], repositories, settings.config)
    return [draft._replace(feature=feature) for draft, feature in zip(drafts, features, strict=True)]


def _draft(
    fleet: Fleet, repository: Repository, order: Order, settings: Settings, called_from: Path | None
) -> _Draft:
    shared_config.refuse_misplaced_settings(repository)
    base = order.start or base_for(fleet, repository, order.base, settings.config)
    feature = draft_feature(repository, order, settings.config, base, called_from)
    # Until the mark is written, the worktree's lock has the id.
    return _Draft(creation.worktree_marked(feature), repository, settings)


def _install_hooks(fleet: Fleet, drafts: list[_Draft]) -> bool:
    """Install woodlot's hooks in each repository, and return whether the lead's lacked them."""
    added = [install_hooks(fleet, draft.repository, draft.settings.config) for draft in drafts]
    for draft, was_added in zip(drafts, added, strict=True):
        if was_added:
            fleet.report.step(
                f"Added woodlot's hooks to {draft.feature.path_prefix}.claude/settings.local.json"
            )
    return added[0]


def _store_and_make(fleet: Fleet, drafts: list[_Draft], keys: list[str], task: str) -> Workspace:
    """Store the records and make the worktrees, all or none. Return the lead's workspace."""
    try:
        # The records come first, so that a kill leaves nothing unaccounted for.
        for feature, _, _ in drafts:
            fleet.report.step(
                feature.labelled(f"Starting from {feature.base_branch} at {feature.base_commit[:10]}")
            )
            save_task_and_environment(fleet, feature, task)
        with fleet.registry.transaction() as registry:
            stored = [
                register_feature(registry, draft.feature, key, draft.settings.config)
                for draft, key in zip(drafts, keys, strict=True)
            ]

        workspace = Workspace(fleet, stored[0])
        for member, draft in zip(workspace.members, drafts, strict=True):
            member.settings = draft.settings
            member.keep_settings()
            with member.labelling_errors():
                _make_worktree(member)
        workspace.update_all(
            lambda feature: phases.prepare(feature, Phase.CREATED, clock.now()),
            did="spawn" if workspace.feature.agent else "new",
        )
    except BaseException:
        _undo_create(fleet, [draft.feature for draft in drafts])
        raise
    return workspace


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
    if feature.finished or feature.removing or feature.host or not feature.is_lead:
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


def _with_free_folder_and_branch(fleet: Fleet, draft: _Draft, order: Order) -> _Draft:
    feature = draft.feature
    try:
        if feature.group:
            _require_free_outer_folder(feature)
        feature = _check_folder_and_branch(
            fleet, draft.repository, feature, existing_branch=bool(order.branch)
        )
    except Conflict as error:
        error.message = feature.labelled(error.message)
        raise
    return draft._replace(feature=feature)


def _require_free_outer_folder(draft: Feature) -> None:
    """Refuse to put a group's worktrees into a folder that has anything else in it."""
    folder = draft.outer_folder(draft.worktree)
    if os.path.lexists(folder) and not (folder.is_dir() and not any(folder.iterdir())):
        raise Conflict(f"{folder} is in use already", hint="choose another name, or move that folder away")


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
    """Add a worktree and its branch to git, and write its files."""
    feature = workspace.feature
    scripts.run_pre_hook(workspace, Phase.CREATED)
    with workspace.fleet.lock_repository(workspace.repository, "worktrees", f"creating {feature.name}"):
        start = feature.base_commit if feature.own_branch else None
        worktrees.register(workspace.repository, feature.worktree, feature.branch, start, feature.id)
    mark_worktree(workspace.repository, feature)

    is_filled = workspace.config.spares and _use_spare(workspace)
    if not is_filled:
        worktrees.check_out(workspace.repository, feature.worktree)  # the slow part, which needs no lock


def _use_spare(workspace: Workspace) -> bool:
    """Fill the worktree from a spare checkout, and start making new ones. Return whether there was a spare."""
    # Imported here because most repositories keep no spares.
    from woodlot.operations.features.spares import fill_from_spare, refill_spares

    is_filled = fill_from_spare(workspace)
    refill_spares(workspace)
    return is_filled


def _undo_create(fleet: Fleet, members: list[Feature]) -> None:
    """Undo a creation that never finished. Nobody was given the feature's folders, so they hold no work."""
    recorded = list(filter(None, (by_id(fleet, member.id) for member in members)))
    if any(member.phase is not None for member in recorded):
        return

    for member in recorded:
        _delete_worktree_and_branch(fleet, member)
    if recorded:
        remove_outer_folder(recorded)
        with fleet.registry.transaction() as registry:
            for member in recorded:
                registry.drop(member.key)
    for member in members:
        fleet.files(member).forget_environment()
        shutil.rmtree(fleet.files(member).path, ignore_errors=True)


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
