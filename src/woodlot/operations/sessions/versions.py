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
    """What is wrong with that version, if anything is."""
    oldest = client.oldest
    if not (oldest and version and _numbers(version)) or _numbers(version) >= _numbers(oldest.version):
        return ""
    if oldest.lost:
        return f"{client.name} is {version}, and before {oldest.version} {oldest.lost}"
    return f"{client.name} is {version}, and the oldest that woodlot was tested with is {oldest.version}"


def warn_if_old(fleet: Fleet, client: Client) -> None:
    """A command from the settings is not asked, as it may take the flag for a task."""
    if client.program == (client.name,) and (path := programs.find(client.name, fleet.env)):
        with suppress(WoodlotError, OSError, ValueError):
            if fault := too_old(client, _remembered_version(fleet, client.name, path)):
                fleet.warn(f"{fault}. To update it, {client.install_hint}")


def _remembered_version(fleet: Fleet, name: str, path: str) -> str | None:
    """Some clients take seconds to print their version."""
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
    if programs.find(program, fleet.env) is None:
        return None
    said = programs.run(
        [program, flag], cwd=Path("/"), env=fleet.env, accept=programs.ANY_EXIT, timeout=30
    ).out
    found = re.search(r"\d+\.\d+[\w.]*", said)
    return found[0].rstrip(".") if found else "unknown"


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
