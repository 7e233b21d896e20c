"""Where an administrator puts the settings that override a user's own."""

import os
import pwd
from contextlib import suppress
from pathlib import Path

from woodlot.system.platforms.current import IS_MACOS


def managed_folder(*, linux: str, macos: str) -> Path:
    """Return the folder of a program's managed settings, given that folder's name on each system."""
    if IS_MACOS:
        return Path("/Library/Application Support", macos)
    return Path("/etc", linux)


def managed_preferences(domain: str) -> list[Path]:
    """Return the property lists in which device management (MDM) may have put a program's settings."""
    if not IS_MACOS:
        return []
    folders = [Path("/Library/Managed Preferences")]
    with suppress(KeyError):  # a user may have no name
        folders.append(folders[0] / pwd.getpwuid(os.getuid()).pw_name)
    return [folder / f"{domain}.plist" for folder in folders]
