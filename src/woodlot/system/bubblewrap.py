"""Running a program with parts of the file system read-only."""

import sys
from collections.abc import Iterable
from pathlib import Path

from woodlot.model.problem import External
from woodlot.system import environment, programs
from woodlot.system.environment import Environment

_WITHOUT = "or spawn without --confine"


def confined(args: list[str], *, read_only: Iterable[Path], writable: Iterable[Path]) -> list[str]:
    """Where the two overlap, the deeper folder decides."""
    mounts = dict.fromkeys(read_only, "--ro-bind") | dict.fromkeys(writable, "--bind")
    ordered = sorted(filter(Path.exists, mounts), key=lambda path: len(path.parts))
    binds = [word for path in ordered for word in (mounts[path], str(path), str(path))]
    return ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", *binds, "--", *args]


def require_bubblewrap(env: Environment) -> None:
    """It can be installed and still be unable to run, in a container or under AppArmor."""
    if sys.platform != "linux":
        raise External("--confine needs Linux", hint="spawn without it")
    programs.require("bwrap", f"install it with `sudo apt install bubblewrap`, {_WITHOUT}", env)
    trial = confined(["true"], read_only=[Path("/usr")], writable=[])
    result = programs.run(
        trial, cwd=Path("/"), env=environment.minimal(env), accept=programs.ANY_EXIT, timeout=20
    )
    if result.code != 0:
        hint = f"allow unprivileged user namespaces on this machine, {_WITHOUT}"
        raise External("bubblewrap cannot run here", output=result.err, hint=hint)
