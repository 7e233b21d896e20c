"""Whether a fleet folder confines by default, and what its owner has been told about that."""

import zlib
from contextlib import suppress

from woodlot.model.places import HOOK_SCRIPT
from woodlot.store.home import Home
from woodlot.system import files

_MARK = "confines-by-default"


def predates_confinement(home: Home) -> bool:
    """Agents that worked in a folder of the first release must not start to fail after an upgrade."""
    in_use = (home.path / "hook" / HOOK_SCRIPT).exists() or (home.path / "features").exists()
    return in_use and not (home.path / _MARK).exists()


def mark_if_new(home: Home) -> None:
    if not predates_confinement(home):
        files.write_if_changed(home.path / _MARK, b"")


def is_news(home: Home, text: str) -> bool:
    """True only the first time."""
    with suppress(OSError):
        return files.write_if_changed(home.path / "told" / f"{zlib.crc32(text.encode()):08x}", text.encode())
    return True
