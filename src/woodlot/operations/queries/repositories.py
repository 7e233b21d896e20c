"""The repositories that the fleet knows."""

from contextlib import suppress
from pathlib import Path

from woodlot.model.errors import NotFound, WoodlotError
from woodlot.model.sessions.known_clients import BUILT_IN
from woodlot.model.settings.config import AgentConfig
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import query
from woodlot.store.settings import read_settings
from woodlot.system import programs
from woodlot.system.repository import Repository


@query
def repositories(fleet: Fleet) -> list[str]:
    """Those of its features, finished ones included, and the one that the caller is in."""
    known = {feature.repo for feature in fleet.registry.read().features.values()}
    known |= {item.repo for item in fleet.queued_items()}
    with suppress(WoodlotError):
        known.add(str(fleet.repository_at(fleet.cwd).root))
    return sorted(root for root in known if Path(root).is_dir())


@query
def known_repository(fleet: Fleet, root: str) -> Repository:
    """By its path, or its folder's name. With neither, the only one."""
    meant = [known for known in repositories(fleet) if root in ("", known, Path(known).name)]
    if len(meant) != 1:
        raise NotFound(
            f"this fleet knows {'several repositories' if meant else 'no repository'}"
            + (root and f" called {root}"),
            hint="name it by its path; the first feature of a repository is started from a terminal",
        )
    return fleet.repository_at(Path(meant[0]))


@query
def agents_of(fleet: Fleet, root: str) -> list[str]:
    """Those that are installed or configured."""
    configured: dict[str, AgentConfig] = {}
    with suppress(WoodlotError):  # `spawn` says what is wrong with them
        configured = read_settings(fleet.home, fleet.repository_at(Path(root))).config.agents
    installed = [name for name in BUILT_IN if programs.find(name, fleet.env)]
    return list(dict.fromkeys([*installed, *(name for name, agent in configured.items() if agent.command)]))
