"""A repository's forge. A token goes only to a server that a person has accepted."""

from woodlot.forges import catalog
from woodlot.forges.forge import Forge
from woodlot.model.settings.config import Config
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.repository.trust import Untrusted, pending_server
from woodlot.system.repository import Repository


def accepted_forge(fleet: Fleet, repository: Repository, config: Config) -> tuple[Forge, str]:
    """Return the repository's forge, logged in, and its server's address. Refuse a server that nobody accepted."""
    server = catalog.server_of(repository.git, config)
    pending = pending_server(fleet, repository, server)
    if pending:
        raise Untrusted(
            repository, pending, f"nobody has accepted {server} as the server that gets your token"
        )
    forge = catalog.forge_at(catalog.project_at(repository.git, server), server, fleet.env)
    forge.require_login()
    return forge, server
