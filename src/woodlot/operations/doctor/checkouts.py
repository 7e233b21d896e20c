"""Whether a repository's checkouts, and each feature's worktree, are whole."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from woodlot.model.features.display_state import HALF_DONE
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
from woodlot.operations.features.rebuild import rebuild
from woodlot.operations.queries.status import standing_of
from woodlot.operations.worktree.checkpoints import list_checkpoints
from woodlot.store import ownership
from woodlot.system import files, git_damage, git_recovery, shared_config, worktrees
from woodlot.system.git import pointed_at
from woodlot.system.git_damage import Damage
from woodlot.system.repository import Repository


def repository_findings(fleet: Fleet, repository: Repository) -> Iterator[Finding]:
    if repository.wrongly_bare():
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
        problem = f"the scratch worktree {trial.folder} was left behind"
        yield Finding(problem, "end its processes and delete it", partial(_remove, fleet, repository, trial))


def _remove(fleet: Fleet, repository: Repository, trial: Trial) -> None:
    if stuck := remove_dead_trial(fleet, repository, trial, give_up=True):
        fleet.warn(f"git has forgotten it; only their owner can delete {listed(stuck)}")


def feature_findings(fleet: Fleet, feature: Feature) -> Iterator[Finding]:
    workspace, name = Workspace(fleet, feature), feature.name
    now = standing_of(fleet, feature)
    if now.state in HALF_DONE:
        yield Finding(f"{name} is {now.label}", now.next_command)
    elif feature.phase and not feature.removing:
        has_folder = feature.worktree.is_dir() and not ownership.is_replaced(feature)
        yield from _worktree(workspace) if has_folder else _whereabouts(workspace)
    if feature.trouble:
        yield Finding(
            f"{name}: {feature.trouble}", f"fix that; `{command('stop', name)}` then saves its work"
        )
    if feature.agent and feature.agent.runner and not agent_running(feature):
        yield Finding(f"the agent of {name} is recorded as running, and is not", command("resume", name))


def _whereabouts(workspace: Workspace) -> Iterator[Finding]:
    feature, repository, cwd = workspace.feature, workspace.repository, workspace.fleet.context.cwd
    locked = (place for place, owner in worktrees.locked_for(repository).items() if owner == feature.id)
    admin_dir = next(locked, None) or ownership.own_admin_dir(feature)
    nearby = (
        link.parent
        for folder in (feature.worktree.parent, repository.root, repository.root.parent)
        for link in files.matching(folder, "*/.git")
    )
    places = [admin_dir and worktrees.folder_of(admin_dir), *([cwd, *cwd.parents] if cwd else ()), *nearby]
    for place in filter(None, places):
        if admin_dir and (pointed := pointed_at(place)) and pointed.resolve() == admin_dir.resolve():
            problem = f"the worktree of {feature.name} was moved to {place}"
            yield Finding(problem, "follow it there", partial(_follow, workspace, place.resolve(), admin_dir))
            return
    if ownership.is_replaced(feature):
        refusal = ownership.replaced(feature)
        yield Finding(refusal.message, refusal.hint)
        return
    fix = f"`{command('restore', feature.name)}`; if it was only moved, run `woodlot doctor --fix` in it"
    yield Finding(f"the worktree of {feature.name} is gone from {feature.worktree}", fix)


def _follow(workspace: Workspace, place: Path, admin_dir: Path) -> None:
    require_utf8(str(place), "the worktree's path")
    git_damage.link(workspace.repository, place, admin_dir, workspace.feature.id)
    workspace.update(lambda feature: creation.worktree_moved(feature, str(place)))


def _worktree(workspace: Workspace) -> Iterator[Finding]:
    feature, repository = workspace.feature, workspace.repository
    where = f"in the worktree of {feature.name}"
    if not workspace.exists:
        fix = "link it again, and bring back the files that it lacks"
        yield Finding(
            f"the link to git is lost {where}", fix, _in_turn(workspace, partial(rebuild, workspace))
        )
    elif harm := git_damage.damage(repository, feature.worktree, feature.branch):
        yield Finding(
            f"{harm.value} {where}",
            "make it again; no file of the work changes",
            _in_turn(workspace, partial(_mend, workspace, harm)),
        )
    elif repository.git.tip(feature.branch) is None:
        yield Finding(
            f"the branch {feature.branch} of {feature.name} is gone",
            f"in its worktree, `git branch -m {feature.branch}`",
        )
    elif git_recovery.is_abandoned_lock(lock := workspace.git.path("index.lock")):
        clear = partial(git_recovery.clear_index_lock, lock.parent)
        yield Finding(f"a git that crashed left {lock} {where}", "delete it", clear)


def _in_turn(workspace: Workspace, mend: Callable[[], None]) -> Callable[[], None]:
    def locked() -> None:
        with workspace.fleet.lock_name(workspace.feature.key, workspace.repository, Purpose.MENDING):
            mend()

    return locked


def _mend(workspace: Workspace, harm: Damage) -> None:
    feature = workspace.feature
    saved = [checkpoint.parents[0] for checkpoint in list_checkpoints(workspace)]
    last_known = feature.approval.commit if feature.approval else saved[-1] if saved else feature.base_commit
    git_damage.mend(
        workspace.repository, feature.worktree, feature.branch, harm, owner=feature.id, last_known=last_known
    )
