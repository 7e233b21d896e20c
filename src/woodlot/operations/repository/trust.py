"""A repository's commands run only once a person has accepted them."""

from contextlib import suppress

from woodlot.model.errors import NotFound, NotPermitted, WoodlotError
from woodlot.model.guard.covered import ANY_ARGUMENTS
from woodlot.model.results import Result
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation, query
from woodlot.store.repository_state import read_state, write_state
from woodlot.store.settings import CONFIG_FILE, Settings, read_settings, users_config
from woodlot.system.repository import Repository


class Untrusted(NotPermitted):
    """A repository's config has commands, or names a forge's server, that no person has accepted."""

    def __init__(self, repository: Repository, commands: dict[str, str], cause: str = "") -> None:
        super().__init__(
            cause or f"{repository.root / CONFIG_FILE} has commands that nobody has accepted yet",
            output="\n".join(f"{key} = {text}" for key, text in commands.items()),
            hint="a person accepts them with `woodlot trust`, or with --yes on `new`, `spawn` or `init`",
        )
        self.repository = repository
        self.commands = commands


class Accepted(Result, frozen=True):
    """What `trust` did."""

    accepted: dict[str, str]  # the commands that were new or changed, by their key in the config
    allowed: tuple[str, ...] = ()  # the rules that `answer --always` has added


@query
def pending_commands(fleet: Fleet, repository: Repository) -> dict[str, str]:
    """Return the repository's commands, and its forge's server, that nobody has accepted yet, by config key."""
    settings = read_settings(fleet.home, repository)
    server = ""
    if settings.config.forge != "github":
        from woodlot.forges.catalog import server_of  # keeps the forges subsystem out of most commands

        with suppress(WoodlotError):  # there is no remote yet
            server = server_of(repository.git, settings.config)
    return _unaccepted(fleet, repository, settings.commands) | pending_server(fleet, repository, server)


def pending_server(fleet: Fleet, repository: Repository, server: str) -> dict[str, str]:
    """Return `{"forge_url": server}` if a person has yet to accept that server, and otherwise nothing.

    A server that the user's own config names needs no accepting.
    """
    if not server or server == users_config(fleet.home).forge_url.rstrip("/"):
        return {}
    return _unaccepted(fleet, repository, {"forge_url": server})


def _unaccepted(fleet: Fleet, repository: Repository, commands: dict[str, str]) -> dict[str, str]:
    """Return those of `commands` whose text differs from what was last accepted for their key."""
    if not commands:
        return {}
    accepted = read_state(fleet.home, repository.git_dir).accepted
    return {key: text for key, text in commands.items() if accepted.get(key) != text}


def require_trust(fleet: Fleet, repository: Repository, settings: Settings) -> None:
    """Raise `Untrusted` if the settings have commands that nobody has accepted."""
    commands = _unaccepted(fleet, repository, settings.commands)
    if commands:
        raise Untrusted(repository, commands)


@operation("trust")
def trust(fleet: Fleet, repository: Repository, commands: dict[str, str]) -> Accepted:
    """Accept exactly the commands that were shown, whatever the file says by now."""
    with fleet.lock_repository(repository, "worktrees", "accepting commands"):
        state = read_state(fleet.home, repository.git_dir)
        write_state(fleet.home, repository.git_dir, state.accepting(commands))
    return Accepted(commands, state.allowed)


@query
def allowed_rules(fleet: Fleet, repository: Repository) -> tuple[str, ...]:
    """Return the rules that `answer --always` has added for the repository's agents."""
    return read_state(fleet.home, repository.git_dir).allowed


def add_rules(fleet: Fleet, repository: Repository, rules: tuple[str, ...]) -> None:
    with fleet.lock_repository(repository, "worktrees", "adding a rule"):
        state = read_state(fleet.home, repository.git_dir)
        write_state(fleet.home, repository.git_dir, state.with_rules(state.allowed + rules))


@operation("trust")
def remove_rules(fleet: Fleet, repository: Repository, names: tuple[str, ...]) -> Accepted:
    """Remove these rules, all or none. A command's rule may be named without its star."""
    with fleet.lock_repository(repository, "worktrees", "removing a rule"):
        state = read_state(fleet.home, repository.git_dir)
        removed = set()
        for name in names:
            matches = {name, name + ANY_ARGUMENTS}.intersection(state.allowed)
            if not matches:
                raise NotFound(f"there is no rule `{name}`", hint="woodlot trust --list")
            removed |= matches
        state = state.with_rules(rule for rule in state.allowed if rule not in removed)
        write_state(fleet.home, repository.git_dir, state)
    return Accepted({}, state.allowed)
