"""Taking over a worktree that woodlot did not make."""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from woodlot.model import names, transitions
from woodlot.model.feature import Feature
from woodlot.model.lifecycle import Phase
from woodlot.model.problem import Problem
from woodlot.model.text import require_utf8
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.new_record import Order, draft_feature, enrol, require_free_name, save_launch
from woodlot.operations.preparation.steps import prepare
from woodlot.operations.repository.agent_hooks import install
from woodlot.operations.repository.base_branch import resolve_base
from woodlot.operations.repository.trust import require_trust
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.landed import merged_tree, unlanded
from woodlot.store.event_log import Json
from woodlot.store.registry import Contents
from woodlot.store.settings import read_settings
from woodlot.store.status_file import Recorded, read_status
from woodlot.system import clock, worktrees
from woodlot.system.repository import Repository, Worktree, find_repository


def adoptable(fleet: Fleet, repository: Repository) -> list[Path]:
    taken = {feature.worktree for feature in fleet.registry.read().unfinished()}
    return [found.path for found in _linked(repository) if found.branch and found.path not in taken]


def adopt(fleet: Fleet, path: Path, name: str = "") -> Feature:
    """It keeps the phase in its status file. Without one it is set up and validated, as a new feature is."""
    feature, had_status = take_over(fleet, path, name, keep_phase=True)
    return feature if had_status else prepare(fleet, feature)


def take_over(fleet: Fleet, path: Path, name: str, *, keep_phase: bool) -> tuple[Feature, bool]:
    """Returns the feature, and whether its phase came from a status file."""
    fleet.caller.permit("adopt")
    repository = find_repository(path)
    worktree = _worktree_at(repository, path)
    settings = read_settings(fleet.home, repository)
    config = settings.config
    contents = fleet.registry.read()
    if own := next((found for found in contents.unfinished() if found.worktree == worktree.path), None):
        raise Problem(
            f"{worktree.path} is the feature {own.name} already", hint=names.command("show", own.name)
        )
    theirs = _other_tools_name(contents, worktree.path)
    name = theirs or name or worktree.path.name.lstrip("~").replace("~", "/").replace(" ", "-")
    names.check_name(name)
    require_utf8(str(worktree.path), "the worktree's path")
    status = read_status(worktree.path / config.status_file_path) if keep_phase else None
    base = resolve_base(repository, status.base_branch if status else "", config)
    fork = repository.git.merge_base(base.commit, f"refs/heads/{worktree.branch}")
    task = str(contents.records[theirs].get("description", "")) if theirs else ""
    draft = draft_feature(repository, Order(name, task, branch=worktree.branch or ""), config, base)
    draft = replace(
        draft,
        worktree_path=str(worktree.path),
        base_commit=fork or base.commit,
        own_branch=False,
        adopted=True,
    )
    if theirs:
        draft = _with_their_values(draft, contents.records[theirs])
    if status and status.phase() in (Phase.MERGED, Phase.CLEANED) and not _has_landed(fleet, draft):
        fleet.report.warn(f"the status file of {name} says merged, but it has work that {base.target} lacks")
        status = replace(status, current_phase=Phase.IMPLEMENTING, merged_at="")
    require_trust(fleet, repository, settings)
    install(fleet, repository, config)
    with fleet.lock_name(name, repository, "adopting"):
        if not theirs:
            require_free_name(fleet.registry.read(), name)
        save_launch(fleet, draft, task)
        if status is None:
            scripts.before(Workspace(fleet, draft), Phase.CREATED)
        with fleet.registry.transaction() as registry:
            feature = enrol(registry, _at_phase(draft, status), config, merging=bool(theirs))
        if worktree.lock_reason is None:
            repository.git.run(
                "worktree", "lock", "--reason", worktrees.lock_reason(feature.id), str(worktree.path)
            )
        if status is None:
            scripts.after(Workspace(fleet, feature), Phase.CREATED)
        return feature, status is not None


def _has_landed(fleet: Fleet, draft: Feature) -> bool:
    """A status file may have been copied from another worktree, so it is not taken at its word."""
    space = Workspace(fleet, replace(draft, phase=Phase.IMPLEMENTING))
    return not unlanded(space) or merged_tree(space) is not None


def _at_phase(draft: Feature, status: Recorded | None) -> Feature:
    if status is None:
        return transitions.prepare(draft, Phase.CREATED, clock.now())
    kept = (
        "created_at",
        "initialized_at",
        "validated_at",
        "merged_at",
        "validation_passed",
        "validation_summary",
    )
    ports = {
        name: port for name, port in (("server", status.server_port), ("webui", status.webui_port)) if port
    }
    feature = replace(draft, ports=ports, **{key: getattr(status, key) for key in kept})
    return transitions.resume_at(feature, status.phase(), clock.now())


def _linked(repository: Repository) -> list[Worktree]:
    return [
        found for found in repository.worktrees() if found.path != repository.root and found.path.is_dir()
    ]


def _worktree_at(repository: Repository, path: Path) -> Worktree:
    containing = [found for found in _linked(repository) if path.is_relative_to(found.path)]
    if not containing:
        raise Problem(
            f"{path} is the main checkout, not a worktree of its own",
            hint="make one with `woodlot new NAME`, or with `git worktree add PATH -b BRANCH`",
        )
    worktree = max(containing, key=lambda found: len(found.path.parts))
    if worktree.branch is None:
        raise Problem(f"{worktree.path} is not on a branch", hint="run `git switch -c BRANCH` there")
    return worktree


def _other_tools_name(contents: Contents, worktree: Path) -> str:
    for name, record in contents.records.items():
        theirs = name not in contents.features and not contents.is_finished(name)
        if theirs and Path(str(record.get("worktreePath"))).resolve() == worktree:
            return name
    return ""


def _with_their_values(draft: Feature, record: Json) -> Feature:
    for field in msgspec.structs.fields(Feature):
        if field.name in ("started_at", "pr", "artifacts", "finished_stages") and field.encode_name in record:
            with suppress(msgspec.ValidationError):
                draft = replace(draft, **{field.name: msgspec.convert(record[field.encode_name], field.type)})
    return draft
