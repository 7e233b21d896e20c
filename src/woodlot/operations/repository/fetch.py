"""Fetching, for features that start from a remote or land on one."""

from woodlot.model.errors import WoodlotError
from woodlot.model.features.record import Feature
from woodlot.operations.core.fleet import Fleet
from woodlot.system import remotes
from woodlot.system.git import Git
from woodlot.system.repository import Repository


def fetch(fleet: Fleet, repository: Repository, remote: str, branch: str) -> str | None:
    """Two fetches of one ref at once would fail on its lock. git runs at the top, where a relative URL starts."""
    with fleet.lock_repository(repository, "fetching", f"fetching {remote}/{branch}"):
        return remotes.fetch_branch(
            repository.git.in_folder(repository.root, GIT_DIR=str(repository.git_dir)), remote, branch
        )


def fetched(fleet: Fleet, repository: Repository, remote: str, branch: str) -> str | None:
    """The same, but when the remote cannot be reached, work goes on from the last fetch."""
    try:
        return fetch(fleet, repository, remote, branch)
    except WoodlotError as problem:
        if known := repository.git.resolve(f"refs/remotes/{remote}/{branch}"):
            fleet.warn(f"{problem.message}, so {remote}/{branch} is used as it was last fetched")
            return known
        raise


def followed_remote(git: Git, feature: Feature) -> str | None:
    """The remote whose copy of the target an `update` goes by, if it does not go by the local one."""
    started_from = feature.base_branch.removesuffix(f"/{feature.target}")
    remote = remotes.base_remote(git) if feature.tracked else started_from
    return remote if remote != feature.base_branch and git.setting(f"remote.{remote}.url") else None
