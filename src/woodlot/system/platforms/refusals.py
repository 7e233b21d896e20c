"""How a write fails when this system's sandbox stops it. The hook imports this module, so it stays light."""

import os
import stat

from woodlot.system.platforms.current import IS_MACOS

# A pattern for the error, in words and by its name.
REFUSAL = r"operation not permitted|\bEPERM\b" if IS_MACOS else r"read-only file system|\bEROFS\b"
# Whether ordinary failures have the same error, as `kill` and `chown` do on macOS.
HAS_OTHER_CAUSES = IS_MACOS


def is_setuid(path: str) -> bool:
    """Whether this is a setuid program. macOS starts none in a sandbox, and gives the error of a refused write."""
    try:
        return bool(os.stat(path).st_mode & stat.S_ISUID)
    except OSError:
        return False
