"""Making a feature: its record, its branch and its worktree."""

import os
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from woodlot.model import names, prompts, transitions
from woodlot.model.config import Config
from woodlot.model.feature import Agent, Feature
from woodlot.model.lifecycle import PREPARING, Phase
from woodlot.model.pipeline import STAGES, Mode, Stage
from woodlot.model.problem import Problem
from woodlot.model.text import shortened
from woodlot.operations import run_scripts
from woodlot.operations.base import Base, remote_base, resolve_base
from woodlot.operations.caller import agent_running
from woodlot.operations.fleet import Fleet, repository_of
from woodlot.operations.install import install
from woodlot.operations.trust import require_trust
from woodlot.operations.workspace import Workspace
from woodlot.store.registry import Contents, Transaction
from woodlot.store.settings import read_settings
from woodlot.system import clock, environment, locks, ports, worktrees
from woodlot.system.repository import Repository

_DESCRIPTION_LENGTH = 2000  # the whole task is kept in the feature's folder


class Order(NamedTuple):
    name: str
    task: str = ""
    description: str = ""
    base: str = ""
    branch: str = ""
    agent: Agent | None = None
    mode: Mode = Mode.SLFG


def create(fleet: Fleet, repository: Repository, order: Order) -> Feature:
    """Returns the feature as created, or as far as an interrupted run of the same command had got."""
    names.check_name(order.name)
    prompts.check_text(order.task, "the task")
    prompts.check_text(order.description, "the description")
    settings = read_settings(fleet.home, repository, order.base or "HEAD")
    earlier = _unfinished_attempt(fleet, fleet.registry.read(), repository, order, locked=False)
    if earlier and earlier.phase is Phase.IMPLEMENTING:
        return earlier
    base = order.base or (
        remote_base(fleet, repository, settings.config) if settings.config.land == "pr" else ""
    )
    draft = draft_feature(repository, order, settings.config, resolve_base(repository, base, settings.config))
    require_trust(fleet, repository, settings)
    if install(fleet, repository, settings.config):
        fleet.report.step("Added woodlot's hooks to .claude/settings.local.json")
    with fleet.lock_name(order.name, repository, "creating"):
        earlier = _unfinished_attempt(fleet, fleet.registry.read(), repository, order, locked=True)
        if earlier and earlier.phase:
            return earlier
        if earlier:
            _take_back(fleet, earlier)
        draft = _claim_place(repository, draft, existing_branch=bool(order.branch))
        try:
            # The record comes first, so that a kill leaves nothing unaccounted for.
            save_launch(fleet, draft, order.task)
            with fleet.registry.transaction() as registry:
                space = Workspace(fleet, enrol(registry, draft, settings.config))
            _make_worktree(space)
        except BaseException:
            _take_back(fleet, draft)
            raise
        run_scripts.after(space, Phase.CREATED)
        return space.feature


def draft_feature(repository: Repository, order: Order, config: Config, base: Base) -> Feature:
    branch = order.branch or config.branch_format.replace("{name}", order.name)
    if not repository.git.valid_branch(branch):
        raise names.unusable_name(order.branch or order.name)
    if branch == base.target:
        raise Problem(
            f"{branch} cannot be both the feature's branch and its base", hint="choose another --base"
        )
    if config.status_file_path != Config().status_file_path and repository.git.resolve(
        f"{base.commit}:{config.status_file_path}"
    ):
        raise Problem(
            f"status_file_path names {config.status_file_path}, which git tracks", hint="choose another path"
        )
    now = clock.now()
    return Feature(
        name=order.name,
        id=f"{names.slug(order.name)}-{os.urandom(4).hex()}",
        description=shortened(order.description or order.task, _DESCRIPTION_LENGTH),
        repo=str(repository.root),
        git_dir=str(repository.git_dir),
        worktree_path=str(repository.worktree_folder(config.worktree_dir) / names.file_name(order.name)),
        branch=branch,
        base_branch=base.name,
        base_commit=base.commit,
        target=base.target,
        mode=order.mode,
        stage=STAGES[order.mode][0] if order.agent else Stage.WORK,
        agent=order.agent,
        status_file=str(Path(config.status_file_path)),
        commits=config.commits,
        land=config.land,
        started_at=now,
        updated_at=now,
    )


def save_launch(fleet: Fleet, draft: Feature, task: str) -> None:
    files = fleet.files(draft)
    files.create()
    files.save_task(task)
    files.save_environment(environment.inherited())


def enrol(registry: Transaction, draft: Feature, config: Config, *, merging: bool = False) -> Feature:
    """Give a new record its name and its ports. `merging` builds on another tool's record of that name."""
    if draft.name in registry.records and not merging:
        registry.archive(draft.name)
    leased = {port for feature in registry.unfinished() for port in feature.ports.values()}
    kept = {name: port for name, port in draft.ports.items() if port not in leased}
    wanted = [
        name for name in dict.fromkeys(["server", "webui", *map(str.lower, config.ports)]) if name not in kept
    ]
    return registry.put(replace(draft, ports=kept | ports.free_ports(wanted, {*leased, *kept.values()})))


def require_free_name(contents: Contents, name: str) -> None:
    if name not in contents.records or contents.is_finished(name):
        return
    own, record = contents.features.get(name), contents.records[name]
    verb = "show" if own is None or own.open else "clean"
    raise Problem(
        f"the name {name} is taken, by a feature in {record.get('repo')}",
        hint=f"choose another name, or see `{names.command(verb, name)}`",
    )


def _unfinished_attempt(
    fleet: Fleet, contents: Contents, repository: Repository, order: Order, *, locked: bool
) -> Feature | None:
    """What an interrupted run of this same command left. Any other use of the name is refused."""
    found = contents.features.get(order.name)
    if found and not found.finished and not found.removing and found.git_dir == str(repository.git_dir):
        unattended = (locked or not locks.holder(fleet.home.feature_lock(order.name))) and not agent_running(
            found
        )
        same = fleet.files(found).task() == order.task and bool(found.agent) == bool(order.agent)
        if (
            same
            and found.phase is Phase.IMPLEMENTING
            and locks.killed_while(fleet.home.feature_lock(order.name)) == "setting up"
        ):
            return found
        if unattended and (found.phase is None or (same and found.phase in PREPARING and not found.block)):
            return found
    require_free_name(contents, order.name)
    return None


def _claim_place(repository: Repository, draft: Feature, *, existing_branch: bool) -> Feature:
    """Make sure that the folder and the branch are ours to make, and so ours to take back."""
    if os.path.lexists(draft.worktree) or repository.admin_dir(draft.worktree):
        raise Problem(
            f"{draft.worktree} is in use already",
            hint="choose another name, or take that worktree over with `woodlot adopt`",
        )
    if repository.git.tip(draft.branch) is None:
        return _from_remote(repository, draft) if existing_branch else draft
    if not existing_branch:
        raise Problem(
            f"the branch {draft.branch} exists already",
            hint=f"choose another name, or work on it with --branch {shlex.quote(draft.branch)}",
        )
    return replace(
        draft,
        own_branch=False,
        base_commit=repository.git.merge_base(draft.base_commit, f"refs/heads/{draft.branch}")
        or draft.base_commit,
    )


def _from_remote(repository: Repository, draft: Feature) -> Feature:
    """As `git switch` does, take a branch that only origin has to mean that one."""
    if repository.git.resolve(remote := f"refs/remotes/origin/{draft.branch}"):
        repository.git.run("branch", "--no-track", draft.branch, remote)
        return _claim_place(repository, draft, existing_branch=True)
    return draft


def _make_worktree(space: Workspace) -> None:
    feature = space.feature
    run_scripts.before(space, Phase.CREATED)
    with space.fleet.lock_repository(space.repository, "worktrees", f"creating {feature.name}"):
        start = feature.base_commit if feature.own_branch else None
        worktrees.register(space.repository, feature.worktree, feature.branch, start, feature.id)
    worktrees.check_out(feature.worktree)  # the slow part, which needs no lock
    space.update(lambda feature: transitions.prepare(feature, Phase.CREATED, clock.now()))


def _take_back(fleet: Fleet, feature: Feature) -> None:
    """Undo a create that never finished. Nobody was given its folder, so it holds no work."""
    recorded = fleet.registry.read().features.get(feature.name)
    if recorded and recorded.id == feature.id:
        if recorded.phase is not None:
            return
        repository = repository_of(feature)
        with fleet.lock_repository(repository, "worktrees", f"taking back {feature.name}"):
            worktrees.delete(repository, feature.worktree, feature.id)
            if feature.own_branch and repository.git.tip(feature.branch) == feature.base_commit:
                repository.git.run("update-ref", "-d", f"refs/heads/{feature.branch}", feature.base_commit)
        with fleet.registry.transaction() as registry:
            registry.drop(feature.name)
    shutil.rmtree(fleet.files(feature).path, ignore_errors=True)
