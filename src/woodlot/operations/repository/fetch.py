"""Fetching, for features that start from a remote or land on one."""

from woodlot.model.errors import WoodlotError
from woodlot.model.features.record import Feature
from woodlot.operations.core.fleet import Fleet
from woodlot.system import remotes
from woodlot.system.git import Git
from woodlot.system.repository import Repository


def fetch(fleet: Fleet, repository: Repository, remote: str, branch: str) -> str | None:
    """Fetch one branch and return its commit, or None if the remote has no such branch."""
    # Two fetches of one ref at once would fail on git's lock.
    with fleet.lock_repository(repository, "fetching", f"fetching {remote}/{branch}"):
        # git runs at the top of the checkout, which is where a relative URL starts.
        git = repository.git.in_folder(repository.root, GIT_DIR=str(repository.git_dir))
        return remotes.fetch_branch(git, remote, branch)


def fetch_or_use_last(fleet: Fleet, repository: Repository, remote: str, branch: str) -> str | None:
    """Fetch one branch as `fetch` does. If that fails, warn and return the commit that was last fetched, if any."""
    try:
        return fetch(fleet, repository, remote, branch)
    except WoodlotError as error:
        last_fetched = repository.git.resolve(f"refs/remotes/{remote}/{branch}")
        if not last_fetched:
            raise
        fleet.warn(f"{error.message}, so {remote}/{branch} is used as it was last fetched")
        return last_fetched


def followed_remote(git: Git, feature: Feature) -> str | None:
    """Return the remote whose copy of the target `update` brings in, or None if it brings in the local branch."""
    if feature.tracked or feature.follows_remote:
        remote = remotes.base_remote(git)
    else:
        remote = feature.base_branch.removesuffix(f"/{feature.target}")  # as in `origin/main`
    if remote != feature.base_branch and git.setting(f"remote.{remote}.url"):
        return remote
    return None
