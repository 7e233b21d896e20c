"""Finding the other repositories of a new feature, and refusing those that cannot be one feature."""

import shlex
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

from woodlot.model.errors import BadInput, NotFound, WoodlotError
from woodlot.model.features.groups import MOST_MEMBERS
from woodlot.model.settings.config import Config
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.repository.trust import Untrusted, require_trust
from woodlot.store.settings import CONFIG_FILE, Settings, read_settings
from woodlot.system import environment
from woodlot.system.repository import Repository


def other_repositories(
    fleet: Fleet, repository: Repository, config: Config, also: Sequence[str] | None
) -> list[Repository]:
    """Return the repositories that `also` names from the caller's folder or, if it is None, that the setting does."""
    if also is None:
        names = config.also
        source = f"`also` in {CONFIG_FILE}"
        start = repository.root
    else:
        names = tuple(also)
        source = "--also"
        start = fleet.context.cwd or repository.root
    if not names:
        return []
    if len(names) >= MOST_MEMBERS:
        raise BadInput(f"a feature can have at most {MOST_MEMBERS} repositories", hint=f"give {source} fewer")

    others = [_repository_named(fleet, name, [start, repository.root], source) for name in names]
    for first, second in combinations([repository, *others], 2):
        _require_apart(first, second, source)
    _require_same_way_to_land(fleet, [repository, *others], config)
    return others


def with_settings(
    fleet: Fleet, repository: Repository, config: Config, also: Sequence[str] | None
) -> list[tuple[Repository, Config]]:
    """Return a new feature's own repository and its others, each with its settings."""
    others = other_repositories(fleet, repository, config, also)
    return [(repository, config), *((other, read_settings(fleet.home, other).config) for other in others)]


def _repository_named(fleet: Fleet, name: str, starts: list[Path], source: str) -> Repository:
    """Return the repository whose checkout `name` is, read from the first of `starts` that has such a folder."""
    hint = f"give {source} the top folder of a repository's checkout"
    folders = [start / environment.expanded(name, fleet.env) for start in starts]
    folder = next((folder.resolve() for folder in folders if name and folder.is_dir()), None)
    if folder is None:
        raise NotFound(f"{source}: there is no folder {shlex.quote(name)}", hint=hint)
    try:
        other = fleet.repository_at(folder)
    except NotFound as error:
        raise NotFound(f"{source}: {error.message}", output=error.output, hint=hint) from None

    if any(path.is_symlink() for path in folders):
        fleet.warn(
            f"{name} is a link, so the feature has that repository where {other.root} lies, not at {name}"
        )
    if folder != other.root and not (folder / ".git").exists():
        raise BadInput(f"{source}: {folder} is only a folder in the repository {other.root}", hint=hint)
    if other.git.resolve("HEAD") is None and not other.git.text("for-each-ref", "--count=1", "refs/heads"):
        raise BadInput(f"{source}: {other.root} has no commit yet", hint="make its first commit")
    return other


def _require_apart(first: Repository, second: Repository, source: str) -> None:
    """Refuse the same repository twice, or one that lies inside the other."""
    if first.git_dir == second.git_dir:
        raise BadInput(
            f"{source}: {first.root} would be in the feature twice", hint="name each repository once"
        )
    for outer, inner in ((first, second), (second, first)):
        if inner.root.is_relative_to(outer.root):
            raise BadInput(
                f"{source}: {inner.root} is inside {outer.root}",
                hint="leave one of them out; a submodule is part of its repository's feature already",
            )


def _require_same_way_to_land(fleet: Fleet, repositories: list[Repository], lead_config: Config) -> None:
    """Refuse repositories that could not be checked together, or could not land together."""
    for repository in repositories:
        config = read_settings(fleet.home, repository).config
        if config.check_runner:
            raise runner_in_group_error(repository)
        if config.land != lead_config.land:
            raise BadInput(
                f'{repository.root} has land = "{config.land}", and {repositories[0].root} has "{lead_config.land}"',
                hint=f"a feature lands in one way, so give both the same value in {CONFIG_FILE}",
            )


def host_in_group_error(*, by_setting: bool) -> WoodlotError:
    leave_out = "add --alone" if by_setting else "leave out --also"
    return BadInput(
        "a feature across repositories cannot run on a host", hint=f"leave out --host, or {leave_out}"
    )


def runner_in_group_error(repository: Repository) -> WoodlotError:
    return BadInput(
        f"{repository.root} has a check_runner, which cannot check several repositories together",
        hint="take check_runner out of its settings, or make a feature for each repository",
    )


def require_trust_in_all(fleet: Fleet, repositories: Sequence[tuple[Repository, Settings]]) -> None:
    """Do what `require_trust` does for each of a feature's repositories, of which the caller is in the first."""
    (own, own_settings), *others = repositories
    require_trust(fleet, own, own_settings)
    for other, settings in others:
        try:
            require_trust(fleet, other, settings)
        except Untrusted as error:
            error.hint = f"a person accepts them with `woodlot trust` in {other.root}, or with --yes here"
            raise
