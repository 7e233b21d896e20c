"""What a person has agreed to for one repository."""

from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from woodlot.store.home import Home
from woodlot.store.json_file import JsonFile

_FILE_NAME = "state.json"


class RepositoryState(msgspec.Struct, frozen=True):
    accepted: dict[str, str] = msgspec.field(default_factory=dict)  # commands, by config key
    hooked: bool = False  # woodlot's hooks belong in its settings, and are put back if they go missing
    # The files that `init` made, with their text.
    written: dict[str, str] = msgspec.field(default_factory=dict)
    # What its agents may do without asking, from `answer --always`. The hook reads this key.
    allowed: tuple[str, ...] = ()

    def with_rules(self, rules: Iterable[str]) -> "RepositoryState":
        """Return the state with these as its rules."""
        return replace(self, allowed=tuple(dict.fromkeys(rules)))

    def accepting(self, commands: dict[str, str]) -> "RepositoryState":
        """Return the state with these commands added to the accepted ones."""
        return replace(self, accepted=self.accepted | commands)

    def with_hooks(self) -> "RepositoryState":
        """Return the state, marked so that woodlot's hooks belong in the repository's settings."""
        return replace(self, hooked=True)

    def having_written(self, name: str, text: str) -> "RepositoryState":
        """Return the state with a file added to those that `init` made."""
        return replace(self, written=self.written | {name: text})


def state_file(home: Home, git_dir: Path) -> Path:
    return home.repository(git_dir) / _FILE_NAME


def read_state(home: Home, git_dir: Path) -> RepositoryState:
    return _read(state_file(home, git_dir))


def write_state(home: Home, git_dir: Path, state: RepositoryState) -> None:
    JsonFile(state_file(home, git_dir), RepositoryState).write(state)


def any_hooked(home: Home) -> bool:
    """Whether woodlot's hooks belong in the settings of any repository."""
    return any(_read(path).hooked for path in home.path.glob(f"repos/*/{_FILE_NAME}"))


def _read(path: Path) -> RepositoryState:
    return JsonFile(path, RepositoryState).read() or RepositoryState()
