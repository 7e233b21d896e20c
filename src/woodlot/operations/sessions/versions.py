"""Whether an agent's client is too old."""

import os
import re
from contextlib import suppress
from pathlib import Path

from woodlot.clients.client import Client
from woodlot.model.errors import WoodlotError
from woodlot.operations.core.fleet import Fleet
from woodlot.store.json_file import JsonFile
from woodlot.system import programs


def too_old(client: Client, version: str | None) -> str:
    """Return a message if this version of the client is older than woodlot supports, or else ""."""
    oldest = client.oldest
    if not (oldest and version and _numbers(version)) or _numbers(version) >= _numbers(oldest.version):
        return ""
    if oldest.lost:
        return f"{client.name} is {version}, and before {oldest.version} {oldest.lost}"
    return f"{client.name} is {version}, and the oldest that woodlot was tested with is {oldest.version}"


def warn_if_old(fleet: Fleet, client: Client) -> None:
    """Warn if the installed client is older than woodlot supports."""
    if client.program != (client.name,):
        return  # a command from the settings may take --version for a task
    path = programs.find(client.name, fleet.env)
    if not path:
        return
    with suppress(WoodlotError, OSError, ValueError):
        warning = too_old(client, _remembered_version(fleet, client.name, path))
        if warning:
            fleet.warn(f"{warning}. To update it, {client.install_hint}")


def _remembered_version(fleet: Fleet, name: str, path: str) -> str | None:
    """Return the program's version, cached until its file changes, as some clients take seconds to print it."""
    stat = os.stat(path)
    program: list[str | int | None] = [os.path.realpath(path), stat.st_ctime_ns, stat.st_size]
    file = JsonFile(fleet.home.versions / f"{name}.json", list[str | int | None], is_cache=True)
    saved = file.read()  # the program, then its version
    if saved and saved[:-1] == program:
        return str(saved[-1])
    version = version_of(fleet, name)
    file.write([*program, version])
    return version


def version_of(fleet: Fleet, program: str, flag: str = "--version") -> str | None:
    """Return the version that a program prints, "unknown" if it prints none, or None if it is not installed."""
    if programs.find(program, fleet.env) is None:
        return None
    output = programs.run(
        [program, flag], cwd=Path("/"), env=fleet.env, accept=programs.ANY_EXIT, timeout=30
    ).out
    match = re.search(r"\d+\.\d+[\w.]*", output)
    return match[0].rstrip(".") if match else "unknown"


def _numbers(version: str) -> list[int]:
    """Return the first three numbers of a version, for comparison."""
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
