"""A repository's forge. A token goes only to a server that a person has accepted."""

from woodlot.forges import catalog
from woodlot.forges.forge import Forge
from woodlot.model.settings.config import Config
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.repository.trust import Untrusted, pending_server
from woodlot.system.repository import Repository


def accepted_forge(fleet: Fleet, repository: Repository, config: Config) -> tuple[Forge, str]:
    """With its server's address, for `catalog`."""
    server = catalog.server_of(repository.git, config)
    if pending := pending_server(fleet, repository, server):
        raise Untrusted(
            repository, pending, f"nobody has accepted {server} as the server that gets your token"
        )
    forge = catalog.forge_at(catalog.project_at(repository.git, server), server, fleet.env)
    forge.require_login()
    return forge, server
