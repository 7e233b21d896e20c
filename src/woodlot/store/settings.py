"""Reading the user's settings and a repository's."""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from woodlot.model.errors import BadInput
from woodlot.model.settings.config import Config, layered, parse_config
from woodlot.model.settings.user_limits import without_raised_limits
from woodlot.store.home import Home
from woodlot.system import files
from woodlot.system.repository import Repository

CONFIG_FILE = ".agents/.worktree-config.toml"
_PERSONAL = ("notify_urls", "web_url")  # where a person's questions go is not a repository's to say


class Settings(NamedTuple):
    config: Config  # the repository's over the user's, but within the user's limits
    commands: dict[str, str]  # those that the repository supplies, which a person must accept
    text: str | None  # of the repository's file, if it has one


def read_settings(home: Home, repository: Repository, base: str = "HEAD") -> Settings:
    """Never from a feature's worktree, where its agent could rewrite the checks."""
    if (given := files.read_text(source := home.desks_settings(repository.git_dir))) is not None:
        return settings_from(home, given, source)._replace(commands={})
    return settings_from(home, project_file(repository, CONFIG_FILE, base), repository.root / CONFIG_FILE)


def settings_from(home: Home, text: str | None, source: Path) -> Settings:
    user_table, _ = _parse(files.read_text(home.config), home.config)
    table, _ = _parse(text, source)
    if personal := [key for key in _PERSONAL if key in table]:
        raise BadInput(f"{source}: a repository may not set {personal[0]}", hint=f"move it to {home.config}")
    table = without_raised_limits(table, user=user_table)
    commands = parse_config(table, str(source)).commands()
    return Settings(parse_config(layered(user_table, table), CONFIG_FILE), commands, text)


def users_config(home: Home) -> Config:
    return _parse(files.read_text(home.config), home.config)[1]


def project_file(repository: Repository, name: str, base: str) -> str | None:
    """A file of the main checkout or, in a bare repository, of the base branch."""
    text = files.read_text(repository.root / name)
    if text is not None or not repository.git_dir.is_dir() or not repository.bare:
        return text
    blob = repository.git.resolve(f"{base}:{name}")
    if blob is None:
        return None
    if int(repository.git.text("cat-file", "-s", blob)) > files.LONGEST_TEXT:
        raise BadInput(f"{base}:{name} is over the limit of {files.LONGEST_TEXT:,} bytes", hint="shorten it")
    return repository.git.written_text(blob)


def _parse(text: str | None, source: Path) -> tuple[dict[str, Any], Config]:
    try:
        table: dict[str, Any] = msgspec.toml.decode(text) if text else {}  # loads the parser only now
    except msgspec.DecodeError as error:
        raise BadInput(f"{source} is not valid TOML: {error}", hint="correct that line") from None
    except RecursionError:
        raise BadInput(f"{source} has values that are nested too deeply", hint="flatten them") from None
    return table, parse_config(table, str(source))
