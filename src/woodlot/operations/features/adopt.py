"""Taking over a worktree that woodlot did not make."""

from pathlib import Path

from woodlot.model.errors import BadInput, Conflict, WrongState
from woodlot.model.features import names
from woodlot.model.features.lifecycle import Phase, Purpose
from woodlot.model.features.record import Feature
from woodlot.model.results import Done
from woodlot.model.text import require_utf8
from woodlot.model.transitions import creation, phases
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import holding_names
from woodlot.operations.core.operation import operation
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
from woodlot.operations.repository.base_branch import resolve_base
from woodlot.operations.repository.trust import require_trust
from woodlot.operations.sessions.claim import claim_for_caller
from woodlot.operations.setup.steps import prepare
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.landed import merged_tree, unlanded
from woodlot.store import ownership
from woodlot.store.registry import Contents
from woodlot.store.settings import read_settings
from woodlot.store.status_files import read_status
from woodlot.system import clock, worktrees
from woodlot.system.repository import Repository, Worktree


@operation("adopt")
def adoptable(fleet: Fleet, repository: Repository) -> list[Path]:
    """Return the repository's linked worktrees that are on a branch and belong to no feature."""
    taken = {feature.worktree for feature in fleet.registry.read().unfinished()}
    worktree_list = _linked_worktrees(repository)
    return [worktree.path for worktree in worktree_list if worktree.branch and worktree.path not in taken]


@operation("adopt")
def adopt(fleet: Fleet, path: Path, name: str = "") -> Done:
    """Make the worktree at `path` a feature, in the phase that its status file gives.

    Without a status file, it is set up and validated like a new feature.
    """
    feature, had_status_file = _take_over(fleet, path, name, keep_phase=True)
    if not had_status_file:
        feature = prepare(fleet, feature)
    return _adopted_result(feature)


@operation("adopt")
def adopt_as_created(fleet: Fleet, path: Path) -> Done:
    """Make the worktree at `path` a feature in the first phase, for a caller that takes each later step itself.

    If the caller is an agent, it claims the feature.
    """
    feature, _ = _take_over(fleet, path, "", keep_phase=False)
    return _adopted_result(claim_for_caller(fleet, feature))


def _adopted_result(feature: Feature) -> Done:
    return Done(feature, f"Adopted {feature.worktree} as {feature.name}, in {feature.phase}")


def _take_over(fleet: Fleet, path: Path, name: str, *, keep_phase: bool) -> tuple[Feature, bool]:
    """Record a worktree as a feature. Return the feature, and whether its phase came from a status file."""
    repository = fleet.repository_at(path)
    worktree = _worktree_at(repository, path)
    settings = read_settings(fleet.home, repository)
    config = settings.config
    contents = fleet.registry.read()
    _require_not_a_feature(contents, worktree.path)

    foreign_key = _other_tools_key(contents, worktree.path)
    name = foreign_key or name or _name_from_folder(worktree.path)
    names.check_name(name)
    require_not_queued(fleet, repository, name)
    require_utf8(str(worktree.path), "the worktree's path")

    status = read_status(worktree.path / config.status_file_path) if keep_phase else None
    base = resolve_base(repository, status.base_branch if status else "", config)
    fork_point = repository.git.merge_base(base.commit, f"refs/heads/{worktree.branch}")
    task = str(contents.records[foreign_key].get("description", "")) if foreign_key else ""
    draft = draft_feature(repository, Order(name, task, branch=worktree.branch or ""), config, base)
    draft = creation.adopted(draft, str(worktree.path), fork_point)
    if foreign_key:
        draft = creation.with_imported_fields(draft, contents.records[foreign_key])

    phase = status.phase() if status else Phase.CREATED
    # The status file may have been copied from another worktree, so git has to confirm a merge.
    if phase in (Phase.MERGED, Phase.CLEANED) and not _has_landed(fleet, draft):
        fleet.warn(f"the status file of {name} says merged, but it has work that {base.target} lacks")
        phase = Phase.IMPLEMENTING

    require_trust(fleet, repository, settings)
    install_hooks(fleet, repository, config)
    with holding_names(fleet, [repository], name, Purpose.ADOPTING) as [key]:
        if not foreign_key:
            require_free_name(fleet.registry.read(), key)
        save_task_and_environment(fleet, draft, task)
        mark_worktree(repository, draft)
        draft = creation.worktree_marked(draft)

        if status is None:
            scripts.run_pre_hook(Workspace(fleet, draft), Phase.CREATED)
            draft = phases.prepare(draft, phase, clock.now())
        else:
            draft = creation.with_recorded_status(draft, status, phase, clock.now())
        with fleet.registry.transaction() as registry:
            feature = register_feature(registry, draft, foreign_key or key, config, merging=bool(foreign_key))
            fleet.note(registry, feature, "adopt")

        if worktree.lock_reason is None:
            reason = worktrees.lock_reason(feature.id)
            repository.git.run("worktree", "lock", "--reason", reason, str(worktree.path))
        if status is None:
            scripts.run_post_hook(Workspace(fleet, feature), Phase.CREATED)
        return feature, status is not None


def _require_not_a_feature(contents: Contents, worktree: Path) -> None:
    """Refuse a path that is recorded as the worktree of an unfinished feature."""
    owner = next((feature for feature in contents.unfinished() if feature.worktree == worktree), None)
    if owner is None:
        return
    if ownership.is_replaced(owner):
        raise Conflict(
            f"{worktree} is still recorded as the place of {owner.name}, whose worktree it has replaced",
            hint=f"`{names.command('abandon', owner.name)}` closes that record, and leaves this worktree alone",
        )
    raise Conflict(f"{worktree} is the feature {owner.name} already", hint=names.command("show", owner.name))


def _name_from_folder(worktree: Path) -> str:
    """Return the feature name that a worktree's folder stands for. In a folder's name, `~` stands for `/`."""
    return worktree.name.lstrip("~").replace("~", "/").replace(" ", "-")


def _has_landed(fleet: Fleet, draft: Feature) -> bool:
    """Whether the target branch has all the work in the draft's worktree."""
    workspace = Workspace(fleet, creation.resume_at(draft, Phase.IMPLEMENTING, clock.now()))
    return not unlanded(workspace) or merged_tree(workspace) is not None


def _linked_worktrees(repository: Repository) -> list[Worktree]:
    """Return the worktrees whose folders exist, without the main checkout."""
    return [
        worktree
        for worktree in repository.worktrees()
        if worktree.path != repository.root and worktree.path.is_dir()
    ]


def _worktree_at(repository: Repository, path: Path) -> Worktree:
    """Return the innermost linked worktree that contains `path`. It must be on a branch."""
    containing = [linked for linked in _linked_worktrees(repository) if path.is_relative_to(linked.path)]
    if not containing:
        raise BadInput(
            f"{path} is not in a linked worktree, and the main checkout cannot be adopted",
            hint="make one with `woodlot new NAME`, or with `git worktree add PATH -b BRANCH`",
        )
    worktree = max(containing, key=lambda linked: len(linked.path.parts))
    if worktree.branch is None:
        raise WrongState(f"{worktree.path} is not on a branch", hint="run `git switch -c BRANCH` there")
    return worktree


def _other_tools_key(contents: Contents, worktree: Path) -> str:
    """Return the key of the unfinished record that another tool wrote for this worktree, or ""."""
    for key, record in contents.records.items():
        if key in contents.features or contents.is_finished(key):
            continue
        if Path(str(record.get("worktreePath"))).resolve() == worktree:
            contents.require_readable(key)
            return key
    return ""
