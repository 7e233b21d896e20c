"""Where this system's programs keep their temporary files, caches and data."""

import os
from contextlib import suppress

from woodlot.system.platforms.current import IS_MACOS

DATA = "~/Library/Application Support" if IS_MACOS else "~/.local/share"
PNPM_HOME = "~/Library/pnpm" if IS_MACOS else "~/.local/share/pnpm"
PNPM_SETTINGS = "~/Library/Preferences/pnpm" if IS_MACOS else "~/.config/pnpm"
CHROMIUM = f"{DATA}/Chromium" if IS_MACOS else "~/.config/chromium"
CHROME = f"{DATA}/Google/Chrome" if IS_MACOS else "~/.config/google-chrome"
CRASH_REPORTS = "Crashpad" if IS_MACOS else "Crash Reports"  # in a browser's folder

_MACOS_CACHES = (
    "~/Library/Caches",
    "~/Library/Logs",
    "~/Library/Developer/Xcode/DerivedData",
)
# Python has no names for _CS_DARWIN_USER_TEMP_DIR and _CS_DARWIN_USER_CACHE_DIR.
_MACOS_USER_FOLDERS = (65537, 65538)


def system_caches() -> list[str]:
    """Return the folders for caches and temporary files that only this system has."""
    if not IS_MACOS:
        return []

    folders = list(_MACOS_CACHES)
    # Apple's own tools, its git and clang among them, ask the system for these and ignore TMPDIR.
    for number in _MACOS_USER_FOLDERS:
        with suppress(OSError):
            folder = os.confstr(number)
            if folder:
                folders.append(folder)
    return folders
