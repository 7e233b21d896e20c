"""Which forge a repository or a pull request is on."""

from urllib.parse import urlsplit

from woodlot.forges.forge import Forge
from woodlot.forges.github import GitHub
from woodlot.model.errors import BadInput
from woodlot.model.features.record import PullRequest
from woodlot.model.settings.config import Config
from woodlot.system import remotes
from woodlot.system.environment import Environment
from woodlot.system.git import Git
from woodlot.system.remotes import ForgeRepository


def server_of(git: Git, config: Config) -> str:
    """Return the address that woodlot would send a token to. It is "" for GitHub, where gh handles the tokens."""
    if config.forge == "github":
        return ""
    return config.forge_url.rstrip("/") or remotes.web_address(git, remotes.base_remote(git))


def repository_of_remote(git: Git, remote: str, server: str) -> ForgeRepository:
    """Return the repository on the forge that a git remote points to. `server` is what `server_of` returned."""
    if server:
        return ForgeRepository(urlsplit(server).netloc, *remotes.owner_and_name(git, remote))
    return remotes.forge_repository_of(git, remote)


def project_at(git: Git, server: str) -> ForgeRepository:
    """Return the repository on the forge that pull requests go to. Refuse if gh has another as its default."""
    project = repository_of_remote(git, remotes.base_remote(git), server)
    gh_default = "" if server else remotes.default_without_remote(git)
    if gh_default and gh_default.lower() != f"{project.owner}/{project.name}".lower():
        raise BadInput(
            f"gh's default repository is {gh_default}, for which there is no remote",
            hint=f"git remote add upstream https://{project.host}/{gh_default}.git",
        )
    return project


def forge_at(repository: ForgeRepository, server: str, env: Environment) -> Forge:
    """Return the forge for a repository: GitHub if `server` is empty, and otherwise the Gitea at that address."""
    if not server:
        return GitHub(repository, env)
    from woodlot.forges.gitea import Gitea  # imported here because it loads an HTTP client, which is slow

    return Gitea(repository, server, env)


def forge_of(pr: PullRequest, env: Environment) -> Forge:
    """Return the forge that has this pull request."""
    return forge_at(ForgeRepository.parse(pr.repository), pr.server, env)
