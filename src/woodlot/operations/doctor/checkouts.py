"""Checking that a repository's checkouts, and each feature's worktree, are intact."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from woodlot.model.features.display_state import HALF_DONE, State
from woodlot.model.features.lifecycle import Purpose
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.text import listed, require_utf8
from woodlot.model.transitions import creation
from woodlot.operations.checks.temporary_checkout import Trial, dead_trials, remove_dead_trial
from woodlot.operations.core.caller import agent_running
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.doctor.finding import Finding
from woodlot.operations.features.lost_members import go_on_without_lost_members, lost_members
from woodlot.operations.features.rebuild import rebuild
from woodlot.operations.landing.merge import merge
from woodlot.operations.queries.status import display_state_of
from woodlot.operations.worktree.checkpoints import list_checkpoints
from woodlot.store import ownership
from woodlot.system import files, git_damage, git_recovery, shared_config, worktrees
from woodlot.system.git import linked_git_dir
from woodlot.system.git_damage import Damage
from woodlot.system.repository import Repository


def repository_findings(fleet: Fleet, repository: Repository) -> Iterator[Finding]:
    """Report git settings that would break worktrees, and trial checkouts that were left behind."""
    if repository.is_wrongly_bare():
        unset = partial(repository.git.run, "config", "core.bare", "false")
        yield Finding(
            f"core.bare is true in {repository.root}, which has a checkout", "set it to false", unset
        )
    for key, value in shared_config.misplaced_settings(repository).items():
        yield Finding(
            shared_config.describe(repository, key),
            "move it to config.worktree, which only the main checkout reads",
            partial(shared_config.move_to_main_checkout, repository, key, value),
        )
    for trial in dead_trials(repository):
        message = f"the scratch worktree {trial.folder} was left behind"
        yield Finding(
            message, "end its processes and delete it", partial(_remove_trial, fleet, repository, trial)
        )


def _remove_trial(fleet: Fleet, repository: Repository, trial: Trial) -> None:
    """Delete a leftover trial checkout, and warn of any files that cannot be deleted."""
    undeletable = remove_dead_trial(fleet, repository, trial, give_up=True)
    if undeletable:
        fleet.warn(f"git has forgotten it; only their owner can delete {listed(undeletable)}")


def feature_findings(fleet: Fleet, feature: Feature) -> Iterator[Finding]:
    """Report a feature's interrupted operation, missing or damaged worktree, unsaved work, or dead agent."""
    workspace = Workspace(fleet, feature)
    name = feature.name
    lost = lost_members(fleet.registry.read(), feature)
    if lost:
        go_on = partial(go_on_without_lost_members, fleet, feature)
        yield Finding(
            f"{name} has no record in {listed(lost)}", "go on without that, and review it anew", go_on
        )
        return

    display = display_state_of(fleet, feature)
    if display.state is State.HALF_MERGED and feature.group:
        if feature.is_lead:
            finish = partial(_finish_group_merge, fleet, feature)
            yield Finding(f"{name} is {display.label}", "finish its merge in every repository", finish)
    elif display.state in HALF_DONE:
        if feature.is_lead:
            yield Finding(f"{name} is {display.label}", display.next_command)
    elif feature.phase and not feature.removing:
        if feature.worktree.is_dir() and not ownership.is_replaced(feature):
            yield from _worktree_findings(workspace)
        else:
            yield _missing_worktree_finding(workspace)

    if feature.trouble:
        yield Finding(
            f"{name}: {feature.trouble}", f"fix that; `{command('stop', name)}` then saves its work"
        )
    if feature.agent and feature.agent.runner and not agent_running(feature):
        yield Finding(f"the agent of {name} is recorded as running, and is not", command("resume", name))


def _finish_group_merge(fleet: Fleet, feature: Feature) -> None:
    """Run the `merge` that was killed again, so that the feature does not stay landed in only some repositories."""
    into = feature.landing.target if feature.landing and feature.landing.target != feature.target else ""
    fleet.report.step(merge(fleet, feature, into).summary)


def _missing_worktree_finding(workspace: Workspace) -> Finding:
    """Say whether a worktree that is not at its recorded path was moved, replaced or deleted."""
    feature = workspace.feature
    admin_dir = _find_admin_dir(workspace)
    folder = _find_moved_worktree(workspace, admin_dir) if admin_dir else None
    if admin_dir and folder and feature.group:
        move_back = f"move it back to {feature.worktree}, where its other worktrees expect it"
        return Finding(f"the worktree of {feature.name} was moved to {folder}", move_back)
    if admin_dir and folder:
        follow = partial(_follow_moved_worktree, workspace, folder.resolve(), admin_dir)
        return Finding(f"the worktree of {feature.name} was moved to {folder}", "follow it there", follow)

    if ownership.is_replaced(feature):
        refusal = ownership.replaced_error(feature)
        return Finding(refusal.message, refusal.hint)
    fix = f"`{command('restore', feature.name)}`; if it was only moved, run `woodlot doctor --fix` in it"
    return Finding(f"the worktree of {feature.name} is gone from {feature.worktree}", fix)


def _find_admin_dir(workspace: Workspace) -> Path | None:
    """Return the git directory of the feature's worktree, wherever that worktree is now."""
    for admin_dir, owner in worktrees.lock_owners(workspace.repository).items():
        if owner == workspace.feature.id:
            return admin_dir
    return ownership.own_admin_dir(workspace.feature)


def _find_moved_worktree(workspace: Workspace, admin_dir: Path) -> Path | None:
    """Look for the folder that links to `admin_dir`: where git expects it, around the caller, and nearby."""
    root = workspace.repository.root
    cwd = workspace.fleet.context.cwd
    candidates = []
    known_to_git = worktrees.folder_of(admin_dir)
    if known_to_git:
        candidates.append(known_to_git)
    if cwd:
        candidates += [cwd, *cwd.parents]
    for parent in (workspace.feature.worktree.parent, root, root.parent):
        candidates += [link.parent for link in files.matching(parent, "*/.git")]

    for folder in candidates:
        git_dir = linked_git_dir(folder)
        if git_dir and git_dir.resolve() == admin_dir.resolve():
            return folder
    return None


def _follow_moved_worktree(workspace: Workspace, folder: Path, admin_dir: Path) -> None:
    """Point git and the feature's record at the folder that its worktree was moved to."""
    require_utf8(str(folder), "the worktree's path")
    git_damage.link(workspace.repository, folder, admin_dir, workspace.feature.id)
    workspace.update(lambda feature: creation.worktree_moved(feature, str(folder)))


def _worktree_findings(workspace: Workspace) -> Iterator[Finding]:
    """Report the first thing that is wrong with git's state in a worktree whose folder exists."""
    feature = workspace.feature
    repository = workspace.repository
    where = f"in the worktree of {feature.name}"
    if feature.group:
        where += f" in {feature.member.name}"
    if not workspace.exists:
        fix = "link it again, and bring back the files that it lacks"
        repair = _with_feature_lock(workspace, partial(rebuild, workspace))
        yield Finding(f"the link to git is lost {where}", fix, repair)
        return

    fault = git_damage.find_damage(repository, feature.worktree, feature.branch)
    if fault:
        repair = _with_feature_lock(workspace, partial(_repair_git_files, workspace, fault))
        yield Finding(f"{fault.value} {where}", "make it again; no file of the work changes", repair)
        return

    if repository.git.tip(feature.branch) is None:
        yield Finding(
            f"the branch {feature.branch} of {feature.name} is gone",
            f"in its worktree, `git branch -m {feature.branch}`",
        )
        return

    lock = workspace.git.path("index.lock")
    if git_recovery.is_abandoned_lock(lock):
        clear = partial(git_recovery.clear_index_lock, lock.parent)
        yield Finding(f"a git that crashed left {lock} {where}", "delete it", clear)


def _with_feature_lock(workspace: Workspace, repair: Callable[[], None]) -> Callable[[], None]:
    """Return a function that runs `repair` while it holds the feature's lock."""

    def locked() -> None:
        with workspace.fleet.lock_name(workspace.feature.key, workspace.repository, Purpose.MENDING):
            repair()

    return locked


def _repair_git_files(workspace: Workspace, fault: Damage) -> None:
    """Make a worktree's damaged git files again. If its commit is lost, the last one that woodlot knows is used."""
    feature = workspace.feature
    checkpoints = list_checkpoints(workspace)
    if feature.approval:
        last_known = feature.approval.commit
    elif checkpoints:
        last_known = checkpoints[-1].parents[0]
    else:
        last_known = feature.base_commit
    git_damage.repair_damage(
        workspace.repository, feature.worktree, feature.branch, fault, owner=feature.id, last_known=last_known
    )
