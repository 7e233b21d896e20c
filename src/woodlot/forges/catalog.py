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
from woodlot.system.remotes import Hosted


def server_of(git: Git, config: Config) -> str:
    """The address that woodlot would send a token to. Empty for GitHub, where gh keeps each token to its host."""
    if config.forge == "github":
        return ""
    return config.forge_url.rstrip("/") or remotes.web_address(git, remotes.base_remote(git))


def hosted(git: Git, remote: str, server: str) -> Hosted:
    if server:
        return Hosted(urlsplit(server).netloc, *remotes.owner_and_name(git, remote))
    return remotes.hosted_at(git, remote)


def project_at(git: Git, server: str) -> Hosted:
    """Where pull requests go."""
    found = hosted(git, remotes.base_remote(git), server)
    chosen = "" if server else remotes.default_without_remote(git)
    if chosen and chosen.lower() != f"{found.owner}/{found.name}".lower():
        raise BadInput(
            f"gh's default repository is {chosen}, for which there is no remote",
            hint=f"git remote add upstream https://{found.host}/{chosen}.git",
        )
    return found


def forge_at(repository: Hosted, server: str, env: Environment) -> Forge:
    if not server:
        return GitHub(repository, env)
    from woodlot.forges.gitea import Gitea  # only this loads an HTTP client

    return Gitea(repository, server, env)


def forge_of(pr: PullRequest, env: Environment) -> Forge:
    return forge_at(Hosted.parse(pr.repository), pr.server, env)
