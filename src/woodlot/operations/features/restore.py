"""Bringing a worktree back: from the trash or, if it was deleted by hand, from its last checkpoint."""

import os
import shutil
from pathlib import Path

from woodlot.model.errors import Busy, Conflict, NotFound, WrongState
from woodlot.model.features import names
from woodlot.model.features.display_state import landing_verb
from woodlot.model.features.lifecycle import PREPARING, Phase, Purpose
from woodlot.model.features.record import Feature, Need
from woodlot.model.results import Done
from woodlot.model.settings.config import Config
from woodlot.model.transitions import creation, runs
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find, holding_name, in_one_repository, in_use
from woodlot.operations.core.operation import operation
from woodlot.operations.core.wake import wake_for_what_waits, wake_if_needed
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.new_record import (
    branch_for,
    enrol,
    require_distinct_name,
    require_not_queued,
)
from woodlot.operations.features.rebuild import rebuild
from woodlot.operations.features.restore_checkpoint import go_back
from woodlot.operations.worktree.landed import base_for_more_work
from woodlot.store import ownership
from woodlot.store.registry import Contents
from woodlot.store.trash import KEPT_DAYS, Receipt, Trash, TrashEntry, nested_owner
from woodlot.system import clock, locks, worktrees
from woodlot.system.git_damage import damage
from woodlot.system.repository import Repository


@operation("restore")
def restore(fleet: Fleet, name: str | None, new_name: str = "", *, checkpoint: int | None = None) -> Done:
    """`name` may be the id of something in the trash. With a `checkpoint`, its files then go back to that."""
    feature = _bring_back(fleet, name or find(fleet, None).id, new_name, only_if_gone=checkpoint is not None)
    if checkpoint is not None:
        return go_back(fleet, feature, checkpoint)
    return Done(feature, f"Restored {feature.name} {feature.whereabouts}", _next_step(feature))


def _next_step(feature: Feature) -> str:
    if feature.phase in PREPARING or feature.blocked_by(Need.PAUSE, Need.CHECKS):
        return names.command("advance", feature.name)
    if feature.phase is Phase.REVIEW and not feature.tracked:
        return names.command(landing_verb(feature) if feature.approval else "review", feature.name)
    stopped = feature.agent is not None and feature.agent.runner is None
    return names.command("resume", feature.name) if stopped and feature.phase is Phase.IMPLEMENTING else ""


def _bring_back(fleet: Fleet, name: str, new_name: str, *, only_if_gone: bool) -> Feature:
    contents, trash = fleet.registry.read(), Trash(fleet.home)
    receipts = trash.receipts()
    features = [*(receipt.feature for receipt in receipts), *contents.features.values()]
    known = {found.id: (found.bare_name, found.repo) for found in features}
    known |= {key: contents.known()[key] for key in contents.unreadable}
    meant = in_one_repository(fleet, name, known)
    for found in meant:  # or an older namesake would come back in place of a damaged one
        contents.require_readable(found)
        trash.require_readable(found)
    live = next((feature for feature in contents.unfinished() if feature.id in meant), None)
    receipts = [receipt for receipt in receipts if receipt.feature.id in meant]
    if live and live.host:
        from woodlot.operations.features import on_host  # keeps the hosts subsystem out of local commands

        if live.removing and on_host.finish_removal(fleet, live):
            return _bring_back(fleet, name, new_name, only_if_gone=only_if_gone)
        if not new_name:
            return live if only_if_gone else on_host.rebuild_on_host(fleet, live)
    if live and not new_name:
        only_if_gone |= locks.killed_while(fleet.home.feature_lock(live.key)) == Purpose.RESTORING
        with fleet.working_on(live, Purpose.RESTORING) as live:
            workspace = Workspace(fleet, live)
            if trash.receipt(live.id):
                trash.forget(live.id)  # the last step of a restore that was killed
            elif not workspace.exists:
                rebuild(workspace)
                fleet.record(live, "restore")
            elif harm := damage(workspace.repository, live.worktree, live.branch):
                raise WrongState(f"{harm.value} in the worktree of {live.name}", hint="woodlot doctor --fix")
            elif not only_if_gone:
                way = (
                    names.command("restore", receipts[-1].feature.id, "--as NEW_NAME")
                    if receipts
                    else names.command("checkpoints", live.name)
                )
                raise WrongState(f"{live.name} is there already", hint=way)
            return live
    if not receipts:
        raise NotFound(
            f"the trash has no feature called {name}",
            hint=f"it keeps a worktree for {KEPT_DAYS} days; `woodlot gc` lists what it has",
        )
    return _from_trash(fleet, receipts[-1], new_name)


def _from_trash(fleet: Fleet, receipt: Receipt, new_name: str) -> Feature:
    old, trash = receipt.feature, Trash(fleet.home)
    repository, config = fleet.repository(old), Workspace(fleet, old).config
    if not (repository.git_dir.is_dir() and (old.host or repository.git.resolve(old.ref("removed")))):
        raise NotFound(
            f"the repository at {repository.root} is not the one whose trash has {old.name}",
            hint="if that one was moved, run `woodlot doctor --fix` in it",
        )
    base = base_for_more_work(Workspace(fleet, old), receipt.tip)
    feature = creation.restored(
        _renamed(repository, old, new_name, config) if new_name else old, base, clock.now()
    )
    other_name = names.command("restore", old.id, "--as NEW_NAME")
    _require_usable_name(fleet, feature, other_name)
    if old.host:
        from woodlot.operations.features.on_host import restore_on_host

        return restore_on_host(fleet, old, feature)
    with (
        holding_name(fleet, repository, feature.bare_name, Purpose.RESTORING) as key,
        trash.entry_locked(old.id),
    ):
        contents = fleet.registry.read()
        if namesake := next((found for found in contents.unfinished() if found.id == old.id), None):
            raise Busy(
                f"{namesake.name} is still being removed, or is back already",
                hint=names.command("show", namesake.name),
            )
        if trash.receipt(old.id) is None:
            raise NotFound(f"{old.name} has just left the trash", hint="woodlot list")
        if in_use(contents, key):
            raise Conflict(f"the name {feature.bare_name} is in use again", hint=other_name)
        with fleet.lock_repository(repository, "worktrees", f"restoring {feature.name}"):
            if foreign := worktrees.set_aside_foreign_git(repository, TrashEntry(old).worktree):
                fleet.warn(f"a repository had replaced its link to git, and is now in {foreign}")
            _put_back(repository, receipt, feature, other_name)
        fleet.files(feature).create()
        fleet.files(feature).save_environment(fleet.env)
        with fleet.registry.transaction() as registry:
            for closed in [found for found in registry.features.values() if found.id == old.id]:
                registry.archive(closed.key)
            if _holder_has_moved_on(registry, feature):
                feature = runs.release(feature, forgive=False)
            feature = enrol(registry, feature, key, config)
            fleet.note(registry, feature, "restore")
        trash.forget(old.id)
        shutil.rmtree(TrashEntry(old).path, ignore_errors=True)
        if not (workspace := Workspace(fleet, feature)).exists:  # its folder was gone before it was removed
            rebuild(workspace)
        if harm := damage(repository, feature.worktree, feature.branch):
            fleet.warn(f"{harm.value} in its worktree, as before; `woodlot doctor --fix` mends that")
    wake_if_needed(fleet)  # for its pull request, or a check or second opinion that the removal ended
    wake_for_what_waits(fleet)
    return fleet.current(feature)


def _holder_has_moved_on(contents: Contents, feature: Feature) -> bool:
    """Whether the session that held the feature has claimed another since."""
    sessions = set(feature.holder.sessions) if feature.holder else set()
    return any(
        other.holder and sessions.intersection(other.holder.sessions) for other in contents.unfinished()
    )


def _require_usable_name(fleet: Fleet, feature: Feature, other_name: str) -> None:
    """Before anything moves: a refusal after that would leave the files outside the trash, with no record."""
    try:
        require_not_queued(fleet, fleet.repository(feature), feature.bare_name, feature.id)
        require_distinct_name(fleet.registry.read(), feature)
    except Conflict as taken:
        taken.hint = other_name
        raise


def _renamed(repository: Repository, old: Feature, name: str, config: Config) -> Feature:
    names.check_name(name)
    return creation.renamed(old, name, branch_for(repository, config, name))


def _put_back(repository: Repository, receipt: Receipt, feature: Feature, other_name: str) -> None:
    """Each step looks at what is done already, so a repeat finishes the job."""
    git, entry = repository.git, TrashEntry(receipt.feature)
    checked_out = any(
        found.branch == feature.branch and found.path != feature.worktree for found in repository.worktrees()
    )
    if checked_out or git.tip(feature.branch) not in (None, receipt.tip):
        raise Conflict(
            f"the branch {feature.branch} has moved on, or is checked out elsewhere", hint=other_name
        )
    still_in_trash = entry.worktree.exists() or entry.admin_dir.exists()
    if ownership.is_replaced(feature) or (still_in_trash and os.path.lexists(feature.worktree)):
        raise Conflict(f"{feature.worktree} is in use", hint=other_name)
    if receipt.tip:
        git.set_ref(f"refs/heads/{feature.branch}", receipt.tip)
    if entry.admin_dir.exists():
        admin_dir = repository.git_dir / "worktrees" / receipt.admin_name
        if admin_dir.exists():
            admin_dir = admin_dir.with_name(feature.id)
        _relink(repository, receipt, entry, feature, admin_dir)
        admin_dir.parent.mkdir(exist_ok=True)
        entry.admin_dir.rename(admin_dir)
    if feature.branch != receipt.feature.branch and (restored := repository.admin_dir(feature.worktree)):
        own = git.with_env(GIT_DIR=str(restored))
        if own.current_branch() == receipt.feature.branch:
            own.run("symbolic-ref", "HEAD", f"refs/heads/{feature.branch}")
    if entry.worktree.exists():
        feature.worktree.parent.mkdir(parents=True, exist_ok=True)
        entry.worktree.rename(feature.worktree)
        if not feature.adopted:
            worktrees.make_private(feature.worktree)
    for admin_dir in worktrees.unlock(repository, nested_owner(feature)):
        if (nested := worktrees.folder_of(admin_dir)) and nested.is_relative_to(receipt.feature.worktree):
            worktrees.point_back(admin_dir, feature.worktree / nested.relative_to(receipt.feature.worktree))


def _relink(
    repository: Repository, receipt: Receipt, entry: TrashEntry, feature: Feature, admin_dir: Path
) -> None:
    """While both are still in the trash, point the worktree and its git directory at where they are going."""
    old = receipt.feature
    worktrees.point_back(entry.admin_dir, feature.worktree)
    worktrees.lock(entry.admin_dir, feature.id)
    worktrees.mark(entry.admin_dir, feature.id)
    if not entry.worktree.exists():
        return
    worktrees.point(entry.worktree, admin_dir)
    if (admin_dir.name, feature.worktree) != (receipt.admin_name, old.worktree):
        worktrees.relink_submodules(
            repository, (entry.worktree, entry.admin_dir), (feature.worktree, admin_dir)
        )
