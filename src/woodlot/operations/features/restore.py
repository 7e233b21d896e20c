"""Bringing a worktree back: from the trash or, if it was deleted by hand, from its last checkpoint."""

import os
import shutil
from pathlib import Path

from msgspec.structs import replace

from woodlot.model import names, transitions
from woodlot.model.config import Config
from woodlot.model.feature import Feature
from woodlot.model.problem import Problem
from woodlot.operations.core.fleet import Fleet, repository_of
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.new_record import branch_for, enrol
from woodlot.operations.features.rebuild import rebuild
from woodlot.operations.worktree.landed import base_for_more_work
from woodlot.store.trash import KEPT_DAYS, Receipt, Trash, TrashEntry, nested_owner
from woodlot.system import clock, environment, locks, worktrees
from woodlot.system.git import Git
from woodlot.system.git_damage import damage


def restore(fleet: Fleet, name: str | None, new_name: str = "", *, only_if_gone: bool = False) -> Feature:
    """`name` may be the id of something in the trash. With `only_if_gone`, a whole feature is no error."""
    fleet.caller.permit("restore")
    contents, trash = fleet.registry.read(), Trash(fleet.home)
    name = name or fleet.resolve_name(contents, None)
    live = next((feature for feature in contents.unfinished() if name in (feature.name, feature.id)), None)
    receipts = [receipt for receipt in trash.receipts() if name in (receipt.feature.name, receipt.feature.id)]
    if live and not new_name:
        only_if_gone |= locks.killed_while(fleet.home.feature_lock(live.name)) == "restoring"
        with fleet.working_on(live, "restoring") as live:
            space = Workspace(fleet, live)
            if trash.receipt(live.id):
                trash.forget(live.id)  # the last step of a restore that was killed
            elif not space.exists:
                rebuild(space)
            elif harm := damage(space.repository, live.worktree, live.branch):
                raise Problem(f"{harm.value} in the worktree of {live.name}", hint="woodlot doctor --fix")
            elif not only_if_gone:
                way = (
                    f"{names.command('restore', receipts[-1].feature.id, '--as NEW_NAME')}"
                    if receipts
                    else names.command("checkpoints", name)
                )
                raise Problem(f"{live.name} is there already", hint=way)
            return live
    if not receipts:
        raise Problem(
            f"the trash has no feature called {name}",
            hint=f"it keeps a worktree for {KEPT_DAYS} days; `woodlot gc` lists what it has",
        )
    return _from_trash(fleet, receipts[-1], new_name)


def _from_trash(fleet: Fleet, receipt: Receipt, new_name: str) -> Feature:
    old, trash = receipt.feature, Trash(fleet.home)
    repository, config = repository_of(old), Workspace(fleet, old).config
    if not (repository.git_dir.is_dir() and repository.git.resolve(old.ref("removed"))):
        raise Problem(
            f"the repository at {repository.root} is not the one whose trash has {old.name}",
            hint="if that one was moved, run `woodlot doctor --fix` in it",
        )
    feature = transitions.reborn(_renamed(old, new_name, config) if new_name else old, clock.now())
    feature = replace(feature, base_commit=base_for_more_work(Workspace(fleet, old), receipt.tip))
    other_name = names.command("restore", old.id, "--as NEW_NAME")
    with fleet.lock_name(feature.name, repository, "restoring"), trash.entry_locked(old.id):
        contents = fleet.registry.read()
        if namesake := next((found for found in contents.unfinished() if found.id == old.id), None):
            raise Problem(
                f"{namesake.name} is still being removed, or is back already",
                hint=names.command("show", namesake.name),
            )
        if trash.receipt(old.id) is None:
            raise Problem(f"{old.name} has just left the trash", hint="woodlot list")
        if feature.name in contents.records and not contents.is_finished(feature.name):
            raise Problem(f"the name {feature.name} is in use again", hint=other_name)
        with fleet.lock_repository(repository, "worktrees", f"restoring {feature.name}"):
            if foreign := worktrees.set_aside_foreign_git(repository, TrashEntry(old).worktree):
                fleet.report.warn(f"a repository had replaced its link to git, and is now in {foreign}")
            _put_back(receipt, feature, other_name)
        fleet.files(feature).create()
        fleet.files(feature).save_environment(environment.inherited())
        with fleet.registry.transaction() as registry:
            if (
                old.name != feature.name
                and (closed := registry.features.get(old.name))
                and closed.id == old.id
            ):
                registry.archive(old.name)
            feature = enrol(registry, feature, config)
        trash.forget(old.id)
        shutil.rmtree(TrashEntry(old).path, ignore_errors=True)
        if not (space := Workspace(fleet, feature)).exists:  # its folder was gone before it was removed
            rebuild(space)
        if harm := damage(repository, feature.worktree, feature.branch):
            fleet.report.warn(f"{harm.value} in its worktree, as before; `woodlot doctor --fix` mends that")
    return feature


def _renamed(old: Feature, name: str, config: Config) -> Feature:
    names.check_name(name)
    return replace(
        old,
        name=name,
        branch=branch_for(repository_of(old), config, name),
        own_branch=True,
        worktree_path=str(old.worktree.with_name(names.file_name(name))),
    )


def _put_back(receipt: Receipt, feature: Feature, other_name: str) -> None:
    """Each step looks at what is done already, so a repeat finishes the job."""
    repository, entry = repository_of(feature), TrashEntry(receipt.feature)
    git = repository.git
    in_use = [
        found
        for found in repository.worktrees()
        if found.branch == feature.branch and found.path != feature.worktree
    ]
    if in_use or git.tip(feature.branch) not in (None, receipt.tip):
        raise Problem(
            f"the branch {feature.branch} has moved on, or is checked out elsewhere", hint=other_name
        )
    if os.path.lexists(feature.worktree) and (entry.worktree.exists() or entry.admin_dir.exists()):
        raise Problem(f"{feature.worktree} is in use", hint=other_name)
    if receipt.tip:
        git.set_ref(f"refs/heads/{feature.branch}", receipt.tip)
    if entry.admin_dir.exists():
        admin_dir = repository.git_dir / "worktrees" / receipt.admin_name
        if admin_dir.exists():
            admin_dir = admin_dir.with_name(feature.id)
        _relink(receipt, entry, feature, admin_dir)
        admin_dir.parent.mkdir(exist_ok=True)
        entry.admin_dir.rename(admin_dir)
    if feature.branch != receipt.feature.branch and (restored := repository.admin_dir(feature.worktree)):
        own = git.with_env(GIT_DIR=str(restored))
        if own.current_branch() == receipt.feature.branch:
            own.run("symbolic-ref", "HEAD", f"refs/heads/{feature.branch}")
    if entry.worktree.exists():
        feature.worktree.parent.mkdir(parents=True, exist_ok=True)
        entry.worktree.rename(feature.worktree)
    for admin_dir in worktrees.unlock(repository, nested_owner(feature)):
        if (nested := worktrees.folder_of(admin_dir)) and nested.is_relative_to(receipt.feature.worktree):
            worktrees.point_back(admin_dir, feature.worktree / nested.relative_to(receipt.feature.worktree))


def _relink(receipt: Receipt, entry: TrashEntry, feature: Feature, admin_dir: Path) -> None:
    """While both are still in the trash, point the worktree and its git directory at where they are going."""
    old = receipt.feature
    worktrees.point_back(entry.admin_dir, feature.worktree)
    worktrees.lock(entry.admin_dir, feature.id)
    if not entry.worktree.exists():
        return
    worktrees.point(entry.worktree, admin_dir)
    if (entry.worktree / ".gitmodules").exists() and (admin_dir.name, feature.worktree) != (
        receipt.admin_name,
        old.worktree,
    ):
        for pointer in filter(Path.is_file, entry.worktree.glob("*/**/.git")):
            module = (
                os.fsdecode(pointer.read_bytes())
                .rstrip("\n")
                .partition("/worktrees/")[2]
                .partition("/modules/")[2]
            )
            if module and (config := entry.admin_dir / "modules" / module / "config").exists():
                checkout = feature.worktree / pointer.parent.relative_to(entry.worktree)
                Git(Path("/")).run("config", "--file", str(config), "core.worktree", str(checkout))
                worktrees.point(pointer.parent, admin_dir / "modules" / module)
