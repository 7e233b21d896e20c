"""Passing the dynamic loader's variables through macOS's own programs, which drop them as they start."""

import re
import shlex
from collections.abc import Mapping

from woodlot.system.platforms.current import IS_MACOS

_DROPPED = re.compile(r"DYLD_\w+|LD_LIBRARY_PATH", re.ASCII)
_EXPORT = "WOODLOT_EXPORT_LOADER"  # holds the shell code that exports them, for woodlot's own nested scripts


def dropped_assignments(env: Mapping[str, str]) -> list[str]:
    """Return NAME=VALUE for each variable of `env` that a system program, such as /bin/sh, would not receive."""
    if not IS_MACOS:
        return []
    return [f"{name}={value}" for name, value in env.items() if _DROPPED.fullmatch(name)]


def with_loader_variables(script: str, env: Mapping[str, str]) -> str:
    """Return a script for /bin/sh that first exports again the variables of `env` that the shell has dropped."""
    assignments = dropped_assignments(env)
    if not assignments:
        return script
    export = f"export {shlex.join(assignments)}"
    # It is all on one line, so errors keep their line numbers.
    return f'export {_EXPORT}={shlex.quote(export)}; eval "${_EXPORT}"; {script}'
