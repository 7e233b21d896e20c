"""Drafting and storing the record of a created, adopted or restored feature, and checking that its name is free."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from woodlot.model.errors import BadInput, Conflict
from woodlot.model.features import groups, names
from woodlot.model.features.record import Agent, Feature, Revert
from woodlot.model.sessions.pipeline import STAGES, Mode, Stage
from woodlot.model.settings.config import Config
from woodlot.model.text import printable, require_utf8, shortened
from woodlot.model.transitions import creation
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import in_use, unfinished_in
from woodlot.operations.repository.base_branch import Base
from woodlot.store.registry import Contents, Transaction
from woodlot.system import clock, folders, ports, processes, worktrees
from woodlot.system.repository import OUTSIDE_CHECKOUT, Repository

_DESCRIPTION_LENGTH = 2000  # the whole task is kept in the feature's folder


class Order(NamedTuple):
    """What the caller of `new` or `spawn` asked for."""

    name: str
    task: str = ""
    description: str = ""
    base: str = ""
    branch: str = ""
    agent: Agent | None = None
    mode: Mode = Mode.SLFG
    no_cache: bool = False
    after: tuple[str, ...] = ()  # names of the features that must land first
    attempt_of: str = ""  # the name that several attempts at one task share
    issue: str = ""  # the URL of the issue that it is for
    host: str = ""  # a host's name, or `auto`
    controller: str = ""  # on a host, the name of the controller
    queued_as: str = ""  # the id that it had in the queue
    awaited: tuple[str, ...] = ()  # the ids of the features that it waited for there
    reverts: Revert | None = None  # what it is to undo
    land: str = ""  # merge or pr, if not as the settings say
    start: Base | None = None  # what `base` resolves to, if the caller has resolved it already
    also: tuple[str, ...] | None = None  # the paths of its other repositories; None leaves it to the settings
    other_starts: tuple[Base, ...] = ()  # where each of those starts, if the caller has resolved that already


def draft_feature(
    repository: Repository, order: Order, config: Config, base: Base, called_from: Path | None = None
) -> Feature:
    """Return the record that `order` asks for, without storing it. `called_from` is the caller's folder."""
    branch = branch_for(repository, config, order.name, order.branch)
    if branch == base.target:
        raise BadInput(
            f"{branch} cannot be both the feature's branch and its base",
            hint="give the feature another branch, or another base",
        )
    has_custom_status_file = config.status_file_path != Config().status_file_path
    if has_custom_status_file and repository.git.resolve(f"{base.commit}:{config.status_file_path}"):
        raise BadInput(
            f"status_file_path names {config.status_file_path}, which git tracks", hint="choose another path"
        )

    worktree = repository.worktree_folder(config.worktree_dir) / names.file_name(order.name)
    require_utf8(str(repository.git_dir), "the repository's path")
    require_utf8(str(worktree), "the worktree's path")
    require_utf8(branch, "the branch")
    require_utf8(base.name, "the base")
    require_utf8(base.target, "the target")

    now = clock.now()
    feature_id = order.queued_as or names.new_id(order.name)
    return Feature(
        key=order.name,
        id=feature_id,
        compose_project=f"{names.slug(repository.root.name)}-{feature_id}".lower().lstrip("_"),
        folder=path_in_checkout(called_from),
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
        came_after=order.awaited,
        attempt_of=order.attempt_of,
        reverts=order.reverts,
        issue=order.issue,
        controller=order.controller,
        mode=order.mode,
        stage=STAGES[order.mode][0] if order.agent else Stage.WORK,
        agent=order.agent,
        no_cache=order.no_cache,
        creator=processes.myself(),
        status_file=str(Path(config.status_file_path)),
        commits=config.commits,
        land=order.land or config.land,
        started_at=now,
        updated_at=now,
    )


def as_one_feature(drafts: list[Feature], repositories: list[Repository], config: Config) -> list[Feature]:
    """Return the drafts of several repositories as a group, with their worktrees side by side in one folder.

    `config` is the lead's. By default that folder is outside its checkout, where the other repositories' tools would
    find the lead's packages and settings above them.
    """
    folder = repositories[0].worktree_folder(config.worktree_dir or OUTSIDE_CHECKOUT)
    folder /= names.file_name(drafts[0].bare_name)
    require_utf8(str(folder), "the worktree's path")
    members = groups.lay_out([draft.id for draft in drafts], [repository.root for repository in repositories])
    return [creation.in_group(draft, members, folder) for draft in drafts]


def path_in_checkout(folder: Path | None) -> str:
    """Return a folder's path from the top of its checkout. It is "" for the top itself, and outside any checkout."""
    if folder is None:
        return ""
    top = next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), folder)
    if folder == top:
        return ""
    return printable(str(folder.relative_to(top)))


def port_names(config: Config) -> list[str]:
    """Return the names of the ports that each feature gets: the two built-in ones, then the configured ones."""
    return list(dict.fromkeys(["server", "webui", *map(str.lower, config.ports)]))


def branch_for(repository: Repository, config: Config, name: str, chosen: str = "") -> str:
    """Return the branch for a feature: `chosen`, or else `branch_format` with its name. Refuse an invalid one."""
    branch = chosen or config.branch_format.replace("{name}", name)
    if repository.git.is_valid_branch_name(branch):
        return branch
    if chosen:
        raise BadInput(
            f"git refuses {shortened(chosen, 60)!r} as a branch's name", hint="choose another --branch"
        )
    raise names.unusable_name(name)


def save_task_and_environment(fleet: Fleet, draft: Feature, task: str) -> None:
    """Make the feature's own folder, and save its task and the caller's environment."""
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


def remove_outer_folder(members: list[Feature]) -> None:
    """Remove the folder that held a group's worktrees, unless something is still in it."""
    for member in members:
        folders.delete_empty_parents(member.worktree, up_to=member.outer_folder(member.worktree))


def register_feature(
    registry: Transaction, draft: Feature, key: str, config: Config, *, merging: bool = False
) -> Feature:
    """Store a new record under `key`, with free ports, and return it.

    Finished records of the same name are archived. With `merging`, the record is instead written over the one that
    another tool keeps under that key.
    """
    if not merging:
        for other_key, name_and_repo in registry.known().items():
            if other_key == key or name_and_repo == (draft.bare_name, draft.repo):
                require_free_name(registry, other_key)
                registry.archive(other_key)
        require_distinct_name(registry, draft)

    leased = registry.leased_ports()
    kept_ports = {name: port for name, port in draft.ports.items() if port not in leased}
    missing = [name for name in port_names(config) if name not in kept_ports]
    new_ports = ports.free_ports(missing, {*leased, *kept_ports.values()})
    return registry.put(creation.with_key_and_ports(draft, key, kept_ports | new_ports))


def archive_records_with_id(registry: Transaction, feature_id: str) -> None:
    """Archive the finished record of a feature that is about to be stored again."""
    for feature in list(registry.features.values()):
        if feature.id == feature_id:
            registry.archive(feature.key)


def require_distinct_name(contents: Contents, draft: Feature) -> None:
    """Refuse a name that differs from another feature's only by case or encoding.

    An identical name is left for `require_free_name` to refuse.
    """
    for other in contents.unfinished():
        alike = names.folded_name(other.bare_name) == names.folded_name(draft.bare_name)
        if alike and other.repo == draft.repo and other.bare_name != draft.bare_name:
            raise Conflict(
                f"{draft.bare_name} differs from the feature {other.bare_name} only by case or encoding",
                hint="choose another name, as some file systems cannot tell the two apart",
            )


def require_not_queued(fleet: Fleet, repository: Repository, name: str, besides: str = "") -> None:
    """Refuse a name that a queued task of the repository has, unless that task's id is `besides`."""
    for item in fleet.queued_items():
        alike = names.folded_name(item.name) == names.folded_name(name)
        if alike and item.is_in(repository.root, repository.git_dir) and item.id != besides:
            raise Conflict(
                f"the name {item.name} is taken, by a feature that is queued",
                hint=f"choose another name, or see `{names.command('show', item.name)}`",
            )


def require_free_name(contents: Contents, key: str) -> None:
    """Refuse a key that an unfinished or unreadable record has."""
    if not in_use(contents, key):
        return
    contents.require_readable(key)
    feature = contents.features.get(key)
    name = feature.bare_name if feature else key
    raise Conflict(
        f"the name {name} is taken, by a feature in {contents.records[key].get('repo')}",
        hint=f"choose another name, or see `{names.command('show', contents.addresses[key])}`",
    )


class TakenNames:
    """The names that are in use in some repositories, read once so that many new names can be checked or made up."""

    def __init__(self, fleet: Fleet, repositories: Sequence[tuple[Repository, Config]]) -> None:
        """`repositories` are those of the features that are to be made, each with its settings. The lead's is first."""
        lead, lead_config = repositories[0]
        worktree_dir = lead_config.worktree_dir or (OUTSIDE_CHECKOUT if len(repositories) > 1 else None)
        self._folder = lead.worktree_folder(worktree_dir)
        self._names: set[str] = set()
        self._branches: list[tuple[str, set[str]]] = []  # each repository's branch_format, and its branches

        for repository, config in repositories:
            queued = [
                item.name for item in fleet.queued_items() if item.is_in(repository.root, repository.git_dir)
            ]
            started = [feature.bare_name for feature in unfinished_in(fleet, repository)]
            self._names.update(names.folded_name(name) for name in queued + started)

            branches = repository.git.text("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
            self._branches.append((config.branch_format, set(map(names.folded_name, branches.splitlines()))))
        # A user may choose one of these, but none is made up.
        self._avoided = {names.folded_name(name) for name, _ in fleet.registry.read().known().values()}

    def take(self, name: str, *, own_branch: bool = True) -> None:
        """Reserve a name, or refuse it if it is taken. With `own_branch`, its branch and folder must be free too."""
        if names.folded_name(name) in self._names:
            raise Conflict(
                f"the name {name} is taken",
                hint=f"choose another name, or see `{names.command('show', name)}`",
            )
        if own_branch and self._has_branch_or_folder(name):
            raise Conflict(f"the branch or the folder for {name} exists already", hint="choose another name")
        self._names.add(names.folded_name(name))

    def make_free_name(self, like: str) -> str:
        """Return `like`, numbered if necessary, as a name that is free and that will not be made up again.

        The names of finished features and of other repositories' features are avoided too, so that the name means one
        thing from any folder.
        """
        name = next(name for name in names.name_candidates(like) if self._is_unused(name))
        self._avoided.add(names.folded_name(name))
        return name

    def avoid(self, others: list[str]) -> None:
        """Keep `make_free_name` from choosing these names."""
        self._avoided.update(names.folded_name(name) for name in others)

    def _is_unused(self, name: str) -> bool:
        if names.folded_name(name) in self._names or names.folded_name(name) in self._avoided:
            return False
        return not self._has_branch_or_folder(name)

    def _has_branch_or_folder(self, name: str) -> bool:
        for branch_format, branches in self._branches:
            if names.folded_name(branch_format.replace("{name}", name)) in branches:
                return True
        return os.path.lexists(self._folder / names.file_name(name))
