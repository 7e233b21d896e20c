"""Bringing a worktree back: from the trash or, if it was deleted by hand, from its last checkpoint."""

import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from woodlot.model.errors import Busy, Conflict, NotFound, WrongState
from woodlot.model.features import names
from woodlot.model.features.display_state import landing_verb
from woodlot.model.features.lifecycle import PREPARING, Phase, Purpose
from woodlot.model.features.record import Feature, Need
from woodlot.model.results import Done
from woodlot.model.settings.config import Config
from woodlot.model.text import listed
from woodlot.model.transitions import creation, groups, landings, runs
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find, holding_names, in_one_repository, in_use
from woodlot.operations.core.operation import operation
from woodlot.operations.core.wake import wake_if_needed, wake_if_work_waits
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.new_record import (
    archive_records_with_id,
    branch_for,
    register_feature,
    require_distinct_name,
    require_not_queued,
)
from woodlot.operations.features.rebuild import rebuild
from woodlot.operations.features.restore_checkpoint import restore_to_checkpoint
from woodlot.operations.worktree.landed import base_for_more_work
from woodlot.store import ownership
from woodlot.store.registry import Contents
from woodlot.store.trash import KEPT_DAYS, Receipt, Trash, TrashEntry, nested_owner
from woodlot.system import clock, lfs, locks, worktrees
from woodlot.system.git_damage import find_damage
from woodlot.system.repository import Repository


@operation("restore")
def restore(fleet: Fleet, name: str | None, new_name: str = "", *, checkpoint: int | None = None) -> Done:
    """Bring back a feature that was removed, or whose worktree was deleted. `name` may also be its id.

    With `checkpoint`, its files are then put back as they were at that checkpoint.
    """
    feature = _bring_back(fleet, name or find(fleet, None).id, new_name, only_if_gone=checkpoint is not None)
    if checkpoint is not None:
        return restore_to_checkpoint(fleet, feature, checkpoint)
    return Done(feature, f"Restored {feature.name} {feature.location}", _next_step(feature))


def _next_step(feature: Feature) -> str:
    """Return the command to suggest for a feature that has just been restored, or ""."""
    if feature.phase in PREPARING or feature.blocked_by(Need.PAUSE, Need.CHECKS):
        return names.command("advance", feature.name)
    if feature.phase is Phase.REVIEW and not feature.tracked:
        verb = landing_verb(feature) if feature.approval else "review"
        return names.command(verb, feature.name)
    agent_is_stopped = feature.agent is not None and feature.agent.runner is None
    if agent_is_stopped and feature.phase is Phase.IMPLEMENTING:
        return names.command("resume", feature.name)
    return ""


def _bring_back(fleet: Fleet, name: str, new_name: str, *, only_if_gone: bool) -> Feature:
    """Rebuild the worktree of the live feature called `name`, or else restore the newest one from the trash.

    A feature that needs neither is refused, unless `only_if_gone` is set.
    """
    live, receipts = _find_live_and_trashed(fleet, name)
    if live and live.host:
        from woodlot.operations.features import on_host  # keeps the hosts subsystem out of local commands

        if live.removing and on_host.finish_removal(fleet, live):
            return _bring_back(fleet, name, new_name, only_if_gone=only_if_gone)
        if not new_name:
            return live if only_if_gone else on_host.rebuild_on_host(fleet, live)
    if live and not new_name:
        return _restore_live(fleet, live, receipts, only_if_gone=only_if_gone)

    if not receipts:
        raise NotFound(
            f"the trash has no feature called {name}",
            hint=f"it keeps a worktree for {KEPT_DAYS} days; `woodlot gc` lists what it has",
        )
    return restore_from_trash(fleet, receipts[-1], new_name)


def _find_live_and_trashed(fleet: Fleet, name: str) -> tuple[Feature | None, list[Receipt]]:
    """Return the unfinished feature called `name`, if any, and the receipts of the removed features of that name."""
    contents = fleet.registry.read()
    trash = Trash(fleet.home)
    receipts = trash.receipts()
    features = [*(receipt.feature for receipt in receipts), *contents.features.values()]
    known = {feature.id: (feature.bare_name, feature.repo) for feature in features}
    known |= {key: contents.known()[key] for key in contents.unreadable}

    leads = {feature.id: feature.lead_id for feature in features if feature.lead_id in known}
    matches = in_one_repository(fleet, name, known, leads)
    for match in matches:
        # An older feature of the same name must not come back in place of a damaged one.
        contents.require_readable(match)
        trash.require_readable(match)
    live = next((feature for feature in contents.unfinished() if feature.id in matches), None)
    return live, [
        receipt for receipt in receipts if {receipt.feature.id, receipt.feature.lead_id} & set(matches)
    ]


def _restore_live(fleet: Fleet, feature: Feature, receipts: list[Receipt], *, only_if_gone: bool) -> Feature:
    """Rebuild an unfinished feature's worktree if it is gone, or finish a restore that was killed.

    `receipts` are those of the removed features that have the same name.
    """
    trash = Trash(fleet.home)
    is_repeat = locks.interrupted_purpose(fleet.home.feature_lock(feature.key)) == Purpose.RESTORING
    with fleet.working_on(feature, Purpose.RESTORING) as feature:
        workspace = Workspace(fleet, feature)
        if trash.receipt(feature.id):  # a restore was killed before its last step
            for member in workspace.set_up_order:
                trash.forget(member.feature.id)
            return feature
        missing = [member for member in workspace.set_up_order if not member.exists]
        if missing:
            for member in missing:
                rebuild(member)
            fleet.record(feature, "restore")
            return feature

        for member in workspace.members:
            fault = find_damage(member.repository, member.feature.worktree, member.feature.branch)
            if fault:
                problem = member.feature.labelled(f"{fault.value} in the worktree of {feature.name}")
                raise WrongState(problem, hint="woodlot doctor --fix")
        if only_if_gone or is_repeat:
            return feature
        if receipts:
            hint = names.command("restore", receipts[-1].feature.id, "--as NEW_NAME")
        else:
            hint = names.command("checkpoints", feature.name)
        raise WrongState(f"{feature.name} is there already", hint=hint)


class _Returning(NamedTuple):
    """One worktree that is about to leave the trash."""

    receipt: Receipt
    feature: Feature  # the record that it will have
    repository: Repository
    config: Config


def restore_from_trash(fleet: Fleet, receipt: Receipt, new_name: str) -> Feature:
    """Bring a removed feature's worktrees, branches and records back, under `new_name` if that is given."""
    old = receipt.feature
    trash = Trash(fleet.home)
    returning = [_plan_return(fleet, own, new_name) for own in _receipts_of_group(trash, receipt)]
    if len(returning) < len(old.group):
        returning = _without_lost_members(fleet, returning)
    name = returning[0].feature.bare_name
    rename_hint = names.command("restore", old.id, "--as NEW_NAME")
    # Before anything moves: a later refusal would leave the files outside the trash, with no record.
    for member in returning:
        _require_usable_name(fleet, member.feature, rename_hint)
    if old.host:
        # Imported here to keep the hosts subsystem out of local commands.
        from woodlot.operations.features.on_host import restore_on_host

        return restore_on_host(fleet, old, returning[0].feature)

    repositories = [member.repository for member in returning]
    with holding_names(fleet, repositories, name, Purpose.RESTORING) as keys, ExitStack() as held:
        for member, key in zip(returning, keys, strict=True):
            held.enter_context(trash.entry_locked(member.feature.id))
            contents = fleet.registry.read()
            _require_still_in_trash(contents, trash, member.receipt.feature)
            if in_use(contents, key):
                raise Conflict(member.feature.labelled(f"the name {name} is in use again"), hint=rename_hint)
            _require_free_branch_and_folder(member.repository, member.receipt, member.feature, rename_hint)

        for member in returning:
            _take_from_trash(fleet, member, rename_hint)
        workspace = Workspace(fleet, _store_restored(fleet, returning, keys))
        # The lead's receipt is last, as it shows that a restore is unfinished.
        for member in reversed(returning):
            trash.forget(member.feature.id)
            shutil.rmtree(TrashEntry(member.receipt.feature).path, ignore_errors=True)
        for restored in workspace.set_up_order:
            _complete_worktree(restored)

    wake_if_needed(fleet)  # for its pull request, or a check or second opinion that the removal ended
    wake_if_work_waits(fleet)
    return workspace.reload()


def _receipts_of_group(trash: Trash, receipt: Receipt) -> list[Receipt]:
    """Return the receipt of each of a removed feature's repositories that the trash has."""
    receipts = []
    for member in receipt.feature.group:
        trash.require_readable(member.id)
        own_receipt = trash.receipt(member.id)
        if own_receipt:
            receipts.append(own_receipt)
    return receipts or [receipt]


def _without_lost_members(fleet: Fleet, returning: list[_Returning]) -> list[_Returning]:
    """Make a feature of the members that the trash has. A repository that was gone at the removal left nothing."""
    present_ids = {member.feature.id for member in returning}
    lost = [member.name for member in returning[0].feature.group if member.id not in present_ids]
    fleet.warn(f"the trash has no worktree of {listed(lost)}, so the feature comes back without that")

    return [
        member._replace(feature=groups.without_lost_members(member.feature, present_ids))
        for member in returning
    ]


def _plan_return(fleet: Fleet, receipt: Receipt, new_name: str) -> _Returning:
    """Work out the record of a worktree that is to leave the trash. Refuse if its repository no longer has it."""
    old = receipt.feature
    workspace = Workspace(fleet, old)
    repository = workspace.repository
    config = workspace.config
    repository_has_it = repository.git_dir.is_dir() and (
        old.host or repository.git.resolve(old.ref("removed"))
    )
    if not repository_has_it:
        raise NotFound(
            f"the repository at {repository.root} is not the one whose trash has {old.name}",
            hint="if that one was moved, run `woodlot doctor --fix` in it",
        )

    base = base_for_more_work(workspace, receipt.tip)
    feature = _renamed(repository, old, new_name, config) if new_name else old
    return _Returning(receipt, creation.restored(feature, base, clock.now()), repository, config)


def _take_from_trash(fleet: Fleet, member: _Returning, rename_hint: str) -> None:
    receipt, feature, repository, _ = member
    with fleet.lock_repository(repository, "worktrees", f"restoring {feature.name}"):
        foreign_git = worktrees.set_aside_foreign_git(repository, TrashEntry(receipt.feature).worktree)
        if foreign_git:
            fleet.warn(f"a repository had replaced its link to git, and is now in {foreign_git}")
        _move_out_of_trash(repository, receipt, feature, rename_hint)


def _complete_worktree(workspace: Workspace) -> None:
    """Give a worktree that has left the trash what it still lacks, and warn of damage that it had before."""
    feature = workspace.feature
    lfs.put_back(workspace.repository, workspace.files.lfs)
    if not workspace.exists:  # its folder was gone before it was removed
        rebuild(workspace)
    fault = find_damage(workspace.repository, feature.worktree, feature.branch)
    if fault:
        problem = feature.labelled(f"{fault.value} in its worktree, as before")
        workspace.fleet.warn(f"{problem}; `woodlot doctor --fix` mends that")


def _require_still_in_trash(contents: Contents, trash: Trash, old: Feature) -> None:
    """Refuse a feature that another command is still removing, or has restored or deleted meanwhile."""
    for feature in contents.unfinished():
        if feature.id == old.id:
            raise Busy(
                f"{feature.name} is still being removed, or is back already",
                hint=names.command("show", feature.name),
            )
    if trash.receipt(old.id) is None:
        raise NotFound(f"{old.name} has just left the trash", hint="woodlot list")


def _store_restored(fleet: Fleet, returning: list[_Returning], keys: list[str]) -> Feature:
    """Store a restored feature's records in place of its finished ones, and give it the caller's environment."""
    for member in returning:
        fleet.files(member.feature).create()
        fleet.files(member.feature).save_environment(fleet.env)

    with fleet.registry.transaction() as registry:
        for member in returning:
            archive_records_with_id(registry, member.feature.id)
        stored = []
        for (_, feature, _, config), key in zip(returning, keys, strict=True):
            if _holder_has_moved_on(registry, feature):
                feature = runs.release(feature, forgive=False)
            parent = _landed_parent(registry, feature)
            if parent:
                feature = landings.follow_parent(feature, parent, feature.base_commit)
            stored.append(register_feature(registry, feature, key, config))
        fleet.note(registry, stored[0], "restore")
    return fleet.current(stored[0])


def _landed_parent(contents: Contents, feature: Feature) -> Feature | None:
    """Return the feature that this one is stacked on, if that has landed while this one was in the trash."""
    for other in contents.features.values():
        if other.id == feature.parent and other.merged_at and other.branch == feature.target:
            return other
    return None


def _holder_has_moved_on(contents: Contents, feature: Feature) -> bool:
    """Whether the session that held the feature has claimed another since."""
    sessions = set(feature.holder.sessions) if feature.holder else set()
    return any(
        other.holder and sessions.intersection(other.holder.sessions) for other in contents.unfinished()
    )


def _require_usable_name(fleet: Fleet, feature: Feature, rename_hint: str) -> None:
    """Refuse a name that is queued, or that differs from another feature's only by case or encoding."""
    try:
        require_not_queued(fleet, fleet.repository(feature), feature.bare_name, feature.id)
        require_distinct_name(fleet.registry.read(), feature)
    except Conflict as error:
        error.hint = rename_hint
        raise


def _renamed(repository: Repository, old: Feature, name: str, config: Config) -> Feature:
    """Return the record with another name, and with the branch that goes with that name."""
    names.check_name(name)
    return creation.renamed(old, name, branch_for(repository, config, name))


def _move_out_of_trash(repository: Repository, receipt: Receipt, feature: Feature, rename_hint: str) -> None:
    """Put a removed feature's branch, git directory and worktree where `feature` says that they belong.

    Each step checks whether it has been done already, so a repeat finishes an interrupted run.
    """
    git = repository.git
    old = receipt.feature
    entry = TrashEntry(old)
    _require_free_branch_and_folder(repository, receipt, feature, rename_hint)

    if receipt.tip:
        git.set_ref(f"refs/heads/{feature.branch}", receipt.tip)
    if entry.admin_dir.exists():
        admin_dir = repository.git_dir / "worktrees" / receipt.admin_name
        if admin_dir.exists():
            admin_dir = admin_dir.with_name(feature.id)
        _relink(repository, receipt, entry, feature, admin_dir)
        admin_dir.parent.mkdir(exist_ok=True)
        entry.admin_dir.rename(admin_dir)
    if feature.branch != old.branch:
        _switch_to_renamed_branch(repository, feature, old.branch)

    if entry.worktree.exists():
        feature.worktree.parent.mkdir(parents=True, exist_ok=True)
        entry.worktree.rename(feature.worktree)
        if not feature.adopted:
            worktrees.make_private(feature.worktree)

    # Worktrees that lay inside this one went to the trash with it.
    for admin_dir in worktrees.unlock(repository, nested_owner(feature)):
        nested = worktrees.folder_of(admin_dir)
        if nested and nested.is_relative_to(old.worktree):
            worktrees.link_to_checkout(admin_dir, feature.worktree / nested.relative_to(old.worktree))


def _require_free_branch_and_folder(
    repository: Repository, receipt: Receipt, feature: Feature, rename_hint: str
) -> None:
    """Refuse to restore a feature whose branch or folder has been put to another use since its removal."""
    is_checked_out_elsewhere = any(
        worktree.branch == feature.branch and worktree.path != feature.worktree
        for worktree in repository.worktrees()
    )
    if is_checked_out_elsewhere or repository.git.tip(feature.branch) not in (None, receipt.tip):
        raise Conflict(
            feature.labelled(f"the branch {feature.branch} has moved on, or is checked out elsewhere"),
            hint=rename_hint,
        )

    entry = TrashEntry(receipt.feature)
    still_in_trash = entry.worktree.exists() or entry.admin_dir.exists()
    if ownership.is_replaced(feature) or (still_in_trash and os.path.lexists(feature.worktree)):
        raise Conflict(f"{feature.worktree} is in use", hint=rename_hint)


def _switch_to_renamed_branch(repository: Repository, feature: Feature, old_branch: str) -> None:
    """Point the worktree's HEAD at the feature's new branch, if it was on the old one."""
    admin_dir = repository.admin_dir(feature.worktree)
    if admin_dir is None:
        return
    git = repository.git.with_env(GIT_DIR=str(admin_dir))
    if git.current_branch() == old_branch:
        git.run("symbolic-ref", "HEAD", f"refs/heads/{feature.branch}")


def _relink(
    repository: Repository, receipt: Receipt, entry: TrashEntry, feature: Feature, admin_dir: Path
) -> None:
    """While both are still in the trash, point the worktree and its git directory at where they are going."""
    old = receipt.feature
    worktrees.link_to_checkout(entry.admin_dir, feature.worktree)
    worktrees.lock(entry.admin_dir, feature.id)
    worktrees.mark(entry.admin_dir, feature.id)
    if not entry.worktree.exists():
        return
    worktrees.link_to_git_dir(entry.worktree, admin_dir)
    if (admin_dir.name, feature.worktree) != (receipt.admin_name, old.worktree):
        worktrees.relink_submodules(
            repository, (entry.worktree, entry.admin_dir), (feature.worktree, admin_dir)
        )
