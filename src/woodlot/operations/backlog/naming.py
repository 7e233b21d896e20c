"""Which names a repository has room for."""

import os

from woodlot.model import names
from woodlot.model.config import Config
from woodlot.model.problem import Conflict
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import unfinished_in
from woodlot.system.repository import Repository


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
