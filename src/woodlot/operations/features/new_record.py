"""A new record, for a feature that is created, adopted or restored."""

import os
from pathlib import Path
from typing import NamedTuple

from woodlot.model.errors import BadInput, Conflict
from woodlot.model.features import names
from woodlot.model.features.record import Agent, Feature
from woodlot.model.sessions.pipeline import STAGES, Mode, Stage
from woodlot.model.settings.config import Config
from woodlot.model.text import printable, require_utf8, shortened
from woodlot.model.transitions import creation
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import in_use, unfinished_in
from woodlot.operations.repository.base_branch import Base
from woodlot.store.registry import Contents, Transaction
from woodlot.system import clock, ports, processes, worktrees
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
    no_cache: bool = False
    after: tuple[str, ...] = ()  # names of the features that must land first
    attempt_of: str = ""
    issue: str = ""  # its address
    host: str = ""  # a name, or `auto`
    desk: str = ""  # on a host, the machine that it comes from
    queued_as: str = ""  # the id that it had in the queue
    start: Base | None = None  # its base, if that has been worked out


def draft_feature(
    repository: Repository, order: Order, config: Config, base: Base, called_from: Path | None = None
) -> Feature:
    branch = branch_for(repository, config, order.name, order.branch)
    if branch == base.target:
        raise BadInput(
            f"{branch} cannot be both the feature's branch and its base",
            hint="give the feature another branch, or another base",
        )
    if config.status_file_path != Config().status_file_path and repository.git.resolve(
        f"{base.commit}:{config.status_file_path}"
    ):
        raise BadInput(
            f"status_file_path names {config.status_file_path}, which git tracks", hint="choose another path"
        )
    worktree = repository.worktree_folder(config.worktree_dir) / names.file_name(order.name)
    require_utf8(str(repository.git_dir), "the repository's path")
    require_utf8(str(worktree), "the worktree's path")
    require_utf8(branch, "the branch")
    require_utf8(base.name, "the base")
    require_utf8(base.target, "the target")
    now, feature_id = clock.now(), order.queued_as or names.new_id(order.name)
    return Feature(
        key=order.name,
        id=feature_id,
        compose_project=f"{names.slug(repository.root.name)}-{feature_id}".lower().lstrip("_"),
        folder=part_of_project(called_from),
        description=shortened(order.description or order.task, _DESCRIPTION_LENGTH),
        repo=str(repository.root),
        git_dir=str(repository.git_dir),
        worktree_path=str(worktree),
        branch=branch,
        base_branch=base.name,
        base_commit=base.commit,
        target=base.target,
        parent=base.parent,
        parent_state=base.parent_state,
        from_queue=bool(order.queued_as),
        attempt_of=order.attempt_of,
        issue=order.issue,
        desk=order.desk,
        mode=order.mode,
        stage=STAGES[order.mode][0] if order.agent else Stage.WORK,
        agent=order.agent,
        no_cache=order.no_cache,
        creator=processes.myself(),
        status_file=str(Path(config.status_file_path)),
        commits=config.commits,
        land=config.land,
        started_at=now,
        updated_at=now,
    )


def part_of_project(folder: Path | None) -> str:
    """The folder's path from the top of its checkout."""
    if folder is None:
        return ""
    top = next((above for above in (folder, *folder.parents) if (above / ".git").exists()), folder)
    return "" if folder == top else printable(str(folder.relative_to(top)))


def port_names(config: Config) -> list[str]:
    return list(dict.fromkeys(["server", "webui", *map(str.lower, config.ports)]))


def branch_for(repository: Repository, config: Config, name: str, chosen: str = "") -> str:
    branch = chosen or config.branch_format.replace("{name}", name)
    if repository.git.valid_branch(branch):
        return branch
    if chosen:
        raise BadInput(
            f"git refuses {shortened(chosen, 60)!r} as a branch's name", hint="choose another --branch"
        )
    raise names.unusable_name(name)


def save_launch(fleet: Fleet, draft: Feature, task: str) -> None:
    files = fleet.files(draft)
    files.create()
    if task:
        files.save_task(task)
    files.save_environment(fleet.env)


def mark_worktree(repository: Repository, feature: Feature) -> None:
    """Record, in the git directory of the worktree at the feature's path, that it is this feature's."""
    admin_dir = repository.admin_dir(feature.worktree)
    if admin_dir is None:
        raise Conflict(f"git has no worktree at {feature.worktree}", hint="git worktree repair")
    worktrees.mark(admin_dir, feature.id)


def enrol(
    registry: Transaction, draft: Feature, key: str, config: Config, *, merging: bool = False
) -> Feature:
    """Give a new record its key and its ports. `merging` builds on another tool's record under that key."""
    if not merging:
        for other, known in registry.known().items():
            if other == key or known == (draft.bare_name, draft.repo):
                require_free_name(registry, other)
                registry.archive(other)
        require_distinct_name(registry, draft)
    leased = registry.leased_ports()
    kept = {name: port for name, port in draft.ports.items() if port not in leased}
    wanted = [name for name in port_names(config) if name not in kept]
    return registry.put(
        creation.enrolled(draft, key, kept | ports.free_ports(wanted, {*leased, *kept.values()}))
    )


def require_distinct_name(contents: Contents, draft: Feature) -> None:
    """The very same name is for `require_free_name` to refuse."""
    for other in contents.unfinished():
        alike = names.folded(other.bare_name) == names.folded(draft.bare_name)
        if alike and other.repo == draft.repo and other.bare_name != draft.bare_name:
            raise Conflict(
                f"{draft.bare_name} differs from the feature {other.bare_name} only by case or encoding",
                hint="choose another name, as some file systems cannot tell the two apart",
            )


def require_not_queued(fleet: Fleet, repository: Repository, name: str, besides: str = "") -> None:
    """`besides` is the id of an item."""
    for item in fleet.queued_items():
        alike = names.folded(item.name) == names.folded(name)
        if alike and item.git_dir == str(repository.git_dir) and item.id != besides:
            raise Conflict(
                f"the name {item.name} is taken, by a feature that is queued",
                hint=f"choose another name, or see `{names.command('show', item.name)}`",
            )


def require_free_name(contents: Contents, key: str) -> None:
    if not in_use(contents, key):
        return
    contents.require_readable(key)
    own, record = contents.features.get(key), contents.records[key]
    raise Conflict(
        f"the name {own.bare_name if own else key} is taken, by a feature in {record.get('repo')}",
        hint=f"choose another name, or see `{names.command('show', contents.addresses[key])}`",
    )


# FOLDED IN: Which names a repository has room for.


class TakenNames:
    def __init__(self, fleet: Fleet, repository: Repository, config: Config) -> None:
        self._config, self._folder = config, repository.worktree_folder(config.worktree_dir)
        queued = (item.name for item in fleet.queued_items() if item.git_dir == str(repository.git_dir))
        self._names = set(
            map(names.folded, [*queued, *(found.bare_name for found in unfinished_in(fleet, repository))])
        )
        branches = repository.git.text("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
        self._branches = set(map(names.folded, branches.splitlines()))
        self._past = {names.folded(name) for name, _ in fleet.registry.read().known().values()}

    def take(self, name: str, *, own_branch: bool = True) -> None:
        if names.folded(name) in self._names:
            raise Conflict(
                f"the name {name} is taken",
                hint=f"choose another name, or see `{names.command('show', name)}`",
            )
        if own_branch and self._is_in_the_way(name):
            raise Conflict(f"the branch or the folder for {name} exists already", hint="choose another name")
        self._names.add(names.folded(name))

    def free_one(self, like: str) -> str:
        """Nor one of another repository, or of the recent past, so that it means one thing from any folder."""
        name = next(
            name
            for name in names.numbered(like)
            if names.folded(name) not in self._names
            and names.folded(name) not in self._past
            and not self._is_in_the_way(name)
        )
        self._past.add(names.folded(name))
        return name

    def avoid(self, others: list[str]) -> None:
        self._past.update(map(names.folded, others))

    def _is_in_the_way(self, name: str) -> bool:
        branch = names.folded(self._config.branch_format.replace("{name}", name))
        return branch in self._branches or os.path.lexists(self._folder / names.file_name(name))
