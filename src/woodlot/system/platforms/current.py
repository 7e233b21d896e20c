"""Which operating system this is. The hook imports this module, so it must stay quick to import."""

import sys

# Code for one system is chosen by these and not by `sys.platform`, so that mypy checks it on the other too.
_SYSTEM: str = sys.platform
IS_LINUX = _SYSTEM == "linux"
IS_MACOS = _SYSTEM == "darwin"
