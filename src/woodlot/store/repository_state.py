"""What a person has agreed to for one repository."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from woodlot.store import damage
from woodlot.store.home import Home
from woodlot.system import files


class RepositoryState(msgspec.Struct, frozen=True):
    accepted: dict[str, str] = msgspec.field(default_factory=dict)  # commands, by config key
    hooked: bool = False  # woodlot's hooks belong in its settings, and are put back if they go missing
    # The files that `init` made, with their text.
    written: dict[str, str] = msgspec.field(default_factory=dict)

    def accepting(self, commands: dict[str, str]) -> "RepositoryState":
        return replace(self, accepted=self.accepted | commands)

    def with_hooks(self) -> "RepositoryState":
        return replace(self, hooked=True)

    def having_written(self, name: str, text: str) -> "RepositoryState":
        return replace(self, written=self.written | {name: text})


def _file(home: Home, git_dir: Path) -> Path:
    return home.repository(git_dir) / "state.json"


def read_state(home: Home, git_dir: Path) -> RepositoryState:
    return _read(_file(home, git_dir))


def _read(file: Path) -> RepositoryState:
    return damage.read_json(file, RepositoryState) or RepositoryState()


def write_state(home: Home, git_dir: Path, state: RepositoryState) -> None:
    files.write_if_changed(_file(home, git_dir), msgspec.json.encode(state))


def any_hooked(home: Home) -> bool:
    return any(_read(file).hooked for file in home.path.glob("repos/*/state.json"))
