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
from woodlot.operations.core.lookup import holding_name
from woodlot.operations.core.operation import operation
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
    taken = {feature.worktree for feature in fleet.registry.read().unfinished()}
    return [found.path for found in _linked(repository) if found.branch and found.path not in taken]


@operation("adopt")
def adopt(fleet: Fleet, path: Path, name: str = "") -> Done:
    """It keeps the phase in its status file. Without one it is set up and validated, as a new feature is."""
    feature, had_status = _take_over(fleet, path, name, keep_phase=True)
    return _adopted(feature if had_status else prepare(fleet, feature))


@operation("adopt")
def adopt_as_created(fleet: Fleet, path: Path) -> Done:
    """The first step of a walk through the phases. An agent that takes it holds the feature."""
    return _adopted(claim_for_caller(fleet, _take_over(fleet, path, "", keep_phase=False)[0]))


def _adopted(feature: Feature) -> Done:
    return Done(feature, f"Adopted {feature.worktree} as {feature.name}, in {feature.phase}")


def _take_over(fleet: Fleet, path: Path, name: str, *, keep_phase: bool) -> tuple[Feature, bool]:
    """Returns the feature, and whether its phase came from a status file."""
    repository = fleet.repository_at(path)
    worktree = _worktree_at(repository, path)
    settings = read_settings(fleet.home, repository)
    config = settings.config
    contents = fleet.registry.read()
    if own := next((found for found in contents.unfinished() if found.worktree == worktree.path), None):
        if ownership.is_replaced(own):
            raise Conflict(
                f"{worktree.path} is still recorded as the place of {own.name}, whose worktree it has replaced",
                hint=f"`{names.command('abandon', own.name)}` closes that record, and leaves this worktree alone",
            )
        raise Conflict(
            f"{worktree.path} is the feature {own.name} already", hint=names.command("show", own.name)
        )
    theirs = _other_tools_name(contents, worktree.path)
    name = theirs or name or worktree.path.name.lstrip("~").replace("~", "/").replace(" ", "-")
    names.check_name(name)
    require_not_queued(fleet, repository, name)
    require_utf8(str(worktree.path), "the worktree's path")
    status = read_status(worktree.path / config.status_file_path) if keep_phase else None
    base = resolve_base(repository, status.base_branch if status else "", config)
    fork = repository.git.merge_base(base.commit, f"refs/heads/{worktree.branch}")
    task = str(contents.records[theirs].get("description", "")) if theirs else ""
    draft = draft_feature(repository, Order(name, task, branch=worktree.branch or ""), config, base)
    draft = creation.adopted(draft, str(worktree.path), fork)
    if theirs:
        draft = creation.with_values_of(draft, contents.records[theirs])
    phase = status.phase() if status else Phase.CREATED
    if phase in (Phase.MERGED, Phase.CLEANED) and not _has_landed(fleet, draft):
        fleet.warn(f"the status file of {name} says merged, but it has work that {base.target} lacks")
        phase = Phase.IMPLEMENTING
    require_trust(fleet, repository, settings)
    install(fleet, repository, config)
    with holding_name(fleet, repository, name, Purpose.ADOPTING) as key:
        if not theirs:
            require_free_name(fleet.registry.read(), key)
        save_launch(fleet, draft, task)
        mark_worktree(repository, draft)
        draft = creation.worktree_marked(draft)
        if status is None:
            scripts.before(Workspace(fleet, draft), Phase.CREATED)
        now = clock.now()
        draft = creation.with_past(draft, status, phase, now) if status else phases.prepare(draft, phase, now)
        with fleet.registry.transaction() as registry:
            feature = enrol(registry, draft, theirs or key, config, merging=bool(theirs))
            fleet.note(registry, feature, "adopt")
        if worktree.lock_reason is None:
            repository.git.run(
                "worktree", "lock", "--reason", worktrees.lock_reason(feature.id), str(worktree.path)
            )
        if status is None:
            scripts.after(Workspace(fleet, feature), Phase.CREATED)
        return feature, status is not None


def _has_landed(fleet: Fleet, draft: Feature) -> bool:
    """A status file may have been copied from another worktree, so it is not taken at its word."""
    workspace = Workspace(fleet, creation.resume_at(draft, Phase.IMPLEMENTING, clock.now()))
    return not unlanded(workspace) or merged_tree(workspace) is not None


def _linked(repository: Repository) -> list[Worktree]:
    return [
        found for found in repository.worktrees() if found.path != repository.root and found.path.is_dir()
    ]


def _worktree_at(repository: Repository, path: Path) -> Worktree:
    containing = [found for found in _linked(repository) if path.is_relative_to(found.path)]
    if not containing:
        raise BadInput(
            f"{path} is not in a linked worktree, and the main checkout cannot be adopted",
            hint="make one with `woodlot new NAME`, or with `git worktree add PATH -b BRANCH`",
        )
    worktree = max(containing, key=lambda found: len(found.path.parts))
    if worktree.branch is None:
        raise WrongState(f"{worktree.path} is not on a branch", hint="run `git switch -c BRANCH` there")
    return worktree


def _other_tools_name(contents: Contents, worktree: Path) -> str:
    for name, record in contents.records.items():
        theirs = name not in contents.features and not contents.is_finished(name)
        if theirs and Path(str(record.get("worktreePath"))).resolve() == worktree:
            contents.require_readable(name)
            return name
    return ""
