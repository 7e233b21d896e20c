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
_PERSONAL = ("notify_urls", "web_url")  # a repository must not decide where a person's questions go


class Settings(NamedTuple):
    config: Config  # the repository's settings over the user's, but within the user's limits
    commands: dict[str, str]  # the commands that the repository supplies, which a person must accept
    text: str | None  # the text of the repository's file, if it has one


def read_settings(home: Home, repository: Repository, base: str = "HEAD") -> Settings:
    """Return the settings for a repository.

    They are never read from a feature's worktree, where its agent could rewrite the checks.
    """
    controller_file = home.controller_settings(repository.git_dir)
    controller_text = files.read_text(controller_file)
    if controller_text is not None:
        # This is a host, and a person has already accepted the commands on the controller.
        return settings_from(home, controller_text, controller_file)._replace(commands={})

    text = project_file(repository, CONFIG_FILE, base)
    return settings_from(home, text, repository.root / CONFIG_FILE)


def settings_from(home: Home, text: str | None, source: Path) -> Settings:
    """Combine the text of a repository's settings with the user's. `source` names the text's file in errors."""
    user_table, _ = _parse(files.read_text(home.config), home.config)
    table, _ = _parse(text, source)
    for key in _PERSONAL:
        if key in table:
            raise BadInput(f"{source}: a repository may not set {key}", hint=f"move it to {home.config}")
    if "also" in user_table:
        raise BadInput(
            f"{home.config}: `also` would apply to every repository",
            hint=f"move it to a repository's {CONFIG_FILE}",
        )
    table = without_raised_limits(table, user=user_table)
    commands = parse_config(table, str(source)).commands()
    return Settings(parse_config(layered(user_table, table), CONFIG_FILE), commands, text)


def users_config(home: Home) -> Config:
    """Return the user's own settings, without any repository's."""
    _, config = _parse(files.read_text(home.config), home.config)
    return config


def project_file(repository: Repository, name: str, base: str) -> str | None:
    """Return the text of a file in the main checkout or, for a bare repository, in the base branch."""
    text = files.read_text(repository.root / name)
    if text is not None or not repository.git_dir.is_dir() or not repository.bare:
        return text
    blob = repository.git.resolve(f"{base}:{name}")
    if blob is None:
        return None
    if int(repository.git.text("cat-file", "-s", blob)) > files.LONGEST_TEXT:
        raise BadInput(f"{base}:{name} is over the limit of {files.LONGEST_TEXT:,} bytes", hint="shorten it")
    return repository.git.read_text_blob(blob)


def _parse(text: str | None, source: Path) -> tuple[dict[str, Any], Config]:
    """Parse and check a file of settings, and return both its raw table and its Config."""
    try:
        table: dict[str, Any] = msgspec.toml.decode(text) if text else {}  # no text, no parser to load
    except msgspec.DecodeError as error:
        raise BadInput(f"{source} is not valid TOML: {error}", hint="correct that line") from None
    except RecursionError:
        raise BadInput(f"{source} has values that are nested too deeply", hint="flatten them") from None
    return table, parse_config(table, str(source))
