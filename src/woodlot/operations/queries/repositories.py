"""The repositories that the fleet knows."""

from contextlib import suppress
from pathlib import Path

from woodlot.model.errors import NotFound, WoodlotError
from woodlot.model.sessions.known_clients import BUILT_IN
from woodlot.model.settings.config import Config
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import query
from woodlot.store.settings import read_settings
from woodlot.system import programs
from woodlot.system.repository import Repository


@query
def repositories(fleet: Fleet) -> list[str]:
    """Return the paths of the repositories that have features or queued tasks, and of the caller's own."""
    known = {feature.repo for feature in fleet.registry.read().features.values()}
    known |= {item.repo for item in fleet.queued_items()}
    with suppress(WoodlotError):
        known.add(str(fleet.repository_at(fleet.cwd).root))
    return sorted(root for root in known if Path(root).is_dir())


@query
def known_repository(fleet: Fleet, root: str) -> Repository:
    """Return the known repository whose path or folder name is `root`. An empty `root` means the only one."""
    matches = [known for known in repositories(fleet) if root in ("", known, Path(known).name)]
    if len(matches) == 1:
        return fleet.repository_at(Path(matches[0]))

    message = "this fleet knows several repositories" if matches else "this fleet knows no repository"
    if root:
        message += f" called {root}"
    raise NotFound(
        message, hint="name it by its path; the first feature of a repository is started from a terminal"
    )


@query
def agents_of(fleet: Fleet, root: str) -> list[str]:
    """Return the names of the agents that are installed, or configured for the repository at `root`.

    The default one comes first.
    """
    config = Config()
    with suppress(WoodlotError):  # `spawn` says what is wrong with the settings
        config = read_settings(fleet.home, fleet.repository_at(Path(root))).config
    installed = [name for name in BUILT_IN if programs.find(name, fleet.env)]
    with_command = [name for name, agent in config.agents.items() if agent.command]
    return sorted(dict.fromkeys([*installed, *with_command]), key=lambda name: name != config.agent)
